#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <utility>

#include "backends/cpu/rows/rows.h"
#include "pyflame_vision/core/time_spent.h"

namespace pyflame_vision::backends::cpu {
namespace {

ImageSpec spec_of(const Tensor& image) {
  const auto side = [&](int axis) { return static_cast<int>(image.shape()[axis]); };
  return {side(0), {side(1), side(2)}, image.dtype()};
}

class TensorRows final : public Rows {
 public:
  TensorRows(Tensor image, const std::byte* readable_end)
      : Rows(spec_of(image)),
        image_(std::move(image)),
        row_end_(image_.select(1, 0).end() - image_.bytes()),
        readable_end_(readable_end),
        first_(Row::first_of(image_)) {}

  Row read(int y) override {
    const std::byte* end = first_.data + y * first_.row_stride + row_end_;
    if (readable_end_ - end >= ptrdiff_t{graph::kRowSlack}) return first_.below(y);
    return copy_with_slack(first_.below(y));
  }

 private:
  // Keeps the pixel stride, which consumers prepare for once.
  [[gnu::noinline]] Row copy_with_slack(const Row& row) {
    if (row.is_planar(spec())) {
      if (!planar_copy_) planar_copy_.emplace(spec());
      copy_row(row, (*planar_copy_)[0], spec());
      return (*planar_copy_)[0];
    }
    if (!row.is_packed(spec())) return row;  // Only scalar code reads other layouts.
    const std::byte* lowest = row.lowest(spec());
    const size_t bytes = row.data + row_end_ - lowest;
    if (!packed_copy_) packed_copy_ = Scratch(bytes);
    std::memcpy(packed_copy_.data(), lowest, bytes);
    return {packed_copy_.data() + (row.data - lowest), row.channel_stride, row.pixel_stride};
  }

  Tensor image_;
  ptrdiff_t row_end_;
  const std::byte* readable_end_;
  Row first_;
  std::optional<RowBuffer> planar_copy_;
  Scratch packed_copy_;
};

/// Counts a decoder's time by some of its rows, since timing each would cost 3% of a JPEG. The
/// period shares no factor with a block's height, and the count runs on from image to image, so the
/// estimate has no bias.
class RowTimer {
 public:
  template <class Decode>
  auto operator()(Decode decode) {
    constexpr int kPeriod = 7;
    thread_local uint64_t rows = 0;
    const bool first = std::exchange(at_start_, false);
    if (!first && ++rows % kPeriod != 0) return decode();
    const Stopwatch stopwatch(time_spent().decoding, first ? 1 : kPeriod);
    return decode();
  }

 private:
  bool at_start_ = true;
};

class DecodedRows final : public Rows {
 public:
  DecodedRows(const ImageSpec& spec, std::unique_ptr<graph::RowDecoder> decoder)
      : Rows(spec), decoder_(std::move(decoder)) {}

  Row read(int y) override {
    const ptrdiff_t element = size_of(spec().dtype);
    const std::byte* row = timed_([&] { return decoder_->row(y); });
    return {const_cast<std::byte*>(row), element, element * spec().channels};
  }

 private:
  std::unique_ptr<graph::RowDecoder> decoder_;
  RowTimer timed_;
};

class DecodedPlanes final : public ComputedRows {
 public:
  DecodedPlanes(const ImageSpec& spec, std::unique_ptr<graph::RowDecoder> decoder)
      : ComputedRows(spec), decoder_(std::move(decoder)) {}

  void write(int y, const Row& out) override {
    timed_([&] { decoder_->write_planes(y, out.data, out.channel_stride); });
  }

 private:
  std::unique_ptr<graph::RowDecoder> decoder_;
  RowTimer timed_;
};

}  // namespace

RowsPtr tensor_rows(Tensor image, const std::byte* readable_end) {
  return std::make_unique<TensorRows>(std::move(image), readable_end);
}

RowsPtr decoded_rows(const graph::EncodedImage& image, Rect region) {
  const Stopwatch stopwatch(time_spent().decoding);
  const ImageSpec spec{image.spec().channels, region.size(), image.spec().dtype};
  std::unique_ptr<graph::RowDecoder> decoder = image.decode(region);
  if (decoder->has_planes()) return std::make_unique<DecodedPlanes>(spec, std::move(decoder));
  return std::make_unique<DecodedRows>(spec, std::move(decoder));
}

}  // namespace pyflame_vision::backends::cpu
