#pragma once

// Samples of more than 8 bits, and how they become 8-bit levels.

#include <optional>
#include <string>

#include "pyflame_vision/core/error.h"
#include "pyflame_vision/io/pixels.h"

namespace pyflame_vision::io {

/// The samples fit no usual range. Whoever knows the file's name adds it.
struct UnknownRange : DecodeError {
  using DecodeError::DecodeError;
};

/// [H, W, C] of any strides as uint8. Any band after the first `colours` is alpha. `bits` reach
/// white in an integer. Unless the range is `stated`, the values decide it.
Tensor to_eight_bits(const Tensor& samples, int colours, int bits,
                     const std::optional<ValueRange>& stated);

/// Pillow's name for [H, W, C] samples, or nothing where it has none.
std::string mode_of_samples(const Tensor& samples);

}  // namespace pyflame_vision::io
