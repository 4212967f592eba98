#pragma once

#include <memory>
#include <string>
#include <variant>

#include "pyflame_vision/data/decoded_cache.h"
#include "pyflame_vision/io/decode.h"
#include "pyflame_vision/io/file.h"

namespace pyflame_vision::data {

/// Where a sample's image is: in a file, in part of one, in memory as uint8 [H, W] or [H, W, 3], or
/// in memory as a file's bytes.
using Input = std::variant<std::string, io::FileRange, Tensor, io::EncodedBytes>;

/// What to call it in errors. Empty for pixels in memory.
std::string name_of(const Input& input);

/// How a dataset opens its images. The default gives RGB pictures, as torchvision's ImageFolder.
struct Reader {
  io::ReadOptions options = {.mode = io::ImageReadMode::rgb};
  /// `picture` or `tensor`: whose rules the transforms then follow.
  Kind kind = Kind::picture;
  /// It serves files, and not what is in memory.
  std::shared_ptr<DecodedCache> cache = {};

  Image open(const Input& input) const;
};

}  // namespace pyflame_vision::data
