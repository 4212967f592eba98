#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <variant>

#include "pyflame_vision/core/tensor.h"
#include "pyflame_vision/graph/image_spec.h"

namespace pyflame_vision::graph {

/// Vector kernels may read this many bytes past the end of a row.
inline constexpr size_t kRowSlack = 256;

/// One pass over a region of an encoded image.
class RowDecoder {
 public:
  virtual ~RowDecoder() = default;
  /// Row `y` of the region, with its channels interleaved and kRowSlack readable bytes after it.
  /// It is valid until the next call, and `y` never falls from one call to the next.
  virtual const std::byte* row(int y) = 0;
};

/// An image whose header has been read and whose pixels have not. Threads may share one.
class EncodedImage {
 public:
  virtual ~EncodedImage() = default;
  virtual ImageSpec spec() const = 0;
  /// The format and the file, for `explain`.
  virtual std::string describe() const = 0;
  /// Gives the pixels that a full decode has in `region`. The decoder must not outlive this.
  virtual std::unique_ptr<RowDecoder> decode(Rect region) const = 0;
};

/// Where a graph's pixels come from: a [..., C, H, W] tensor, or one encoded image.
using Source = std::variant<Tensor, std::shared_ptr<const EncodedImage>>;

}  // namespace pyflame_vision::graph
