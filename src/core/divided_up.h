#pragma once

#include <cstdint>

namespace pyflame_vision {

/// How many parts of that size hold the total, which must not be negative.
constexpr int64_t divided_up(int64_t total, int64_t part) { return (total + part - 1) / part; }

}  // namespace pyflame_vision
