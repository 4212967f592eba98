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

  /// Whether it makes each channel apart, and so has `write_planes`.
  virtual bool has_planes() const { return false; }
  /// In place of `row`: puts each channel in a dense run, and writes nothing else.
  virtual void write_planes(int /*y*/, std::byte* /*out*/, ptrdiff_t /*channel_stride*/) {}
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

/// Work that fits no node kind, and so runs alone on a whole image.
class Barrier {
 public:
  virtual ~Barrier() = default;
  virtual std::string describe() const = 0;
  /// `image` is contiguous [C, H, W].
  virtual void run_in_place(const Tensor& image) const = 0;
};

struct Derived;

/// Where a graph's pixels come from: a [..., C, H, W] tensor, one encoded image, or another graph.
using Source =
    std::variant<Tensor, std::shared_ptr<const EncodedImage>, std::shared_ptr<const Derived>>;

inline bool is_encoded(const Source& source) {
  return std::holds_alternative<std::shared_ptr<const EncodedImage>>(source);
}

}  // namespace pyflame_vision::graph
