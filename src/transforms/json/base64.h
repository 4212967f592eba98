#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>

namespace pyflame_vision::transforms::json {

std::string to_base64(std::span<const std::byte> bytes);

constexpr size_t base64_length(size_t bytes) { return (bytes + 2) / 3 * 4; }

/// False unless `text` is the base64 of exactly as many bytes as `out` holds.
bool from_base64(std::string_view text, std::span<std::byte> out);

}  // namespace pyflame_vision::transforms::json
