#pragma once

// The conformance list: seeded random chains that every back end must compute as the reference
// does.

#include "pyflame_vision/runtime/image.h"

namespace pyflame_vision::testing {

inline constexpr int kConformanceCases = 2500;

Image conformance_case(int number);

}  // namespace pyflame_vision::testing
