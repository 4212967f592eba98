#pragma once

#include <memory>
#include <optional>
#include <span>

#include "backends/cpu/row.h"
#include "passes/plan.h"

namespace pyflame_vision::backends::cpu {

/// One link of the row pipeline. It makes a row on demand, from rows that it asks of its input.
/// Rows are asked for in the order that the plan gives, and the same row may be asked for twice.
class Rows {
 public:
  explicit Rows(const ImageSpec& spec) : spec_(spec) {}
  virtual ~Rows() = default;

  const ImageSpec& spec() const { return spec_; }

  /// The row where it already lies, with slack after it. Valid until the next call.
  virtual Row read(int y) = 0;
  /// Puts the row in planar memory of the caller's, which spares a copy.
  virtual void write(int y, const Row& out) { copy_row(read(y), out, spec_); }

  Row read_planar(int y) {
    // Returned in place: a copy of it would wait for every store before it to reach the cache.
    Row row = read(y);
    if (!row.is_planar(spec_)) row = planar_(row, spec_);
    return row;
  }

 private:
  ImageSpec spec_;
  PlanarView planar_;
};

/// Rows that must be computed, and so lie nowhere until they are written.
class ComputedRows : public Rows {
 public:
  using Rows::Rows;

  void write(int y, const Row& out) override = 0;
  Row read(int y) final {
    if (!buffer_) buffer_.emplace(spec());
    if (y != buffered_row_) write(y, (*buffer_)[0]);
    buffered_row_ = y;
    return (*buffer_)[0];
  }

 private:
  std::optional<RowBuffer> buffer_;
  int buffered_row_ = -1;
};

using RowsPtr = std::unique_ptr<Rows>;

/// A horizontal filter on bytes, and the nodes after it that run in the same kernels.
struct ByteResize {
  const graph::Filter& across;
  /// Of the input's rows.
  passes::RowOrder order;
  const graph::Filter* down = nullptr;
  /// None, or one for each channel, to give floats. Then `down` must need no clamp.
  std::span<const graph::AffineForm> forms = {};

  ImageSpec output(const ImageSpec& input) const;
};

/// Reads a [C, H, W] view. Bytes below `readable_end` may be read as slack.
RowsPtr tensor_rows(Tensor image, const std::byte* readable_end);
/// The same view, with its columns as rows.
RowsPtr transposed_rows(const Tensor& image, const std::byte* readable_end);
RowsPtr decoded_rows(const graph::EncodedImage& image, Rect region);
/// The caller has already transposed the input, if the remap asks for that.
RowsPtr remap_rows(RowsPtr input, const graph::Remap& remap);
RowsPtr resized_rows(RowsPtr input, const ByteResize& resize);
/// For floats.
RowsPtr filter_across(RowsPtr input, const graph::Filter& filter);
RowsPtr filter_down(RowsPtr input, const graph::Filter& filter, const passes::Stage& stage);
/// If so, a cast to float32 before the point may be left out.
bool reads_bytes_as_floats(const graph::Point& point, const ImageSpec& input);
RowsPtr point_rows(RowsPtr input, const graph::Point& point, RowsPtr operand);
/// These two read all of their input at once, in `order`.
RowsPtr warp_rows(RowsPtr input, const graph::Warp& warp, passes::RowOrder order);
RowsPtr reduce_rows(RowsPtr input, const graph::Reduce& reduce, passes::RowOrder order);

template <class Visit>
void for_each_row(passes::RowOrder order, int height, Visit visit) {
  for (int i = 0; i < height; ++i) visit(order == passes::RowOrder::up ? height - 1 - i : i);
}

/// Runs the pipeline for the rows `wanted` of a [C, H, W] tensor with any strides, or of one that
/// is split into tiles: [C, H / P, P, W / P, P], or into the groups of `data::Branch`.
void store_rows(Rows& rows, passes::RowOrder order, graph::Interval wanted, const Tensor& out);

}  // namespace pyflame_vision::backends::cpu
