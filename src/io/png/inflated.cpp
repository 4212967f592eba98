#include "io/png/inflated.h"

#include <cstring>
#include <vector>

#include "io/deflate.h"
#include "io/png/chunks.h"

namespace pyflame_vision::io {
namespace {

// A pixel depends on the one before it, so a vector holds one pixel, and its other lanes are noise.
// Baseline instructions are enough for that, which spares a dispatch.
using PixelBytes = uint8_t __attribute__((vector_size(16)));
using PixelLanes = int16_t __attribute__((vector_size(16)));
using PixelWords = uint32_t __attribute__((vector_size(16)));

PixelLanes load_pixel(const uint8_t* from) {
  uint32_t word = 0;
  std::memcpy(&word, from, sizeof(word));
  const auto bytes = reinterpret_cast<PixelBytes>(PixelWords{word});
  return reinterpret_cast<PixelLanes>(__builtin_shufflevector(
      bytes, PixelBytes{}, 0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23));
}

void store_pixel(PixelLanes pixel, uint8_t* to) {
  const auto bytes = reinterpret_cast<PixelBytes>(pixel);
  const PixelBytes packed = __builtin_shufflevector(bytes, bytes, 0, 2, 4, 6, 8, 10, 12, 14, 16, 18,
                                                    20, 22, 24, 26, 28, 30);
  std::memcpy(to, &packed, 4);
}

// Paeth's choice, as two thresholds: fewer steps wait for `left` than with its three distances.
PixelLanes paeth(PixelLanes left, PixelLanes up, PixelLanes corner) {
  const PixelLanes threshold = 3 * corner - up - left;
  const PixelLanes low = left < up ? left : up;
  const PixelLanes high = left > up ? left : up;
  return threshold > low ? (high > threshold ? corner : low) : high;
}

template <class Predict>
void add_predictions(const uint8_t* in, const uint8_t* above, uint8_t* out, ptrdiff_t count,
                     int step, Predict predict) {
  PixelLanes left{};
  PixelLanes corner{};
  for (ptrdiff_t i = 0; i < count; i += step) {
    const PixelLanes up = load_pixel(above + i);
    left = (load_pixel(in + i) + predict(left, up, corner)) & 255;
    store_pixel(left, out + i);
    corner = up;
  }
}

// It may read and write three bytes past each row.
void unfilter(int filter, const uint8_t* __restrict in, const uint8_t* __restrict above,
              uint8_t* __restrict out, ptrdiff_t count, int step) {
  const auto add = [&](auto predict) { add_predictions(in, above, out, count, step, predict); };
  using Lanes = PixelLanes;
  if (filter == PNG_FILTER_VALUE_NONE) std::memcpy(out, in, count);
  if (filter == PNG_FILTER_VALUE_SUB) add([](Lanes left, Lanes, Lanes) { return left; });
  if (filter == PNG_FILTER_VALUE_UP)
    for (ptrdiff_t i = 0; i < count; ++i) out[i] = static_cast<uint8_t>(in[i] + above[i]);
  if (filter == PNG_FILTER_VALUE_AVG)
    add([](Lanes left, Lanes up, Lanes) { return (left + up) >> 1; });
  if (filter == PNG_FILTER_VALUE_PAETH)
    add([](Lanes left, Lanes up, Lanes corner) { return paeth(left, up, corner); });
}

bool inflate_png(ByteSpan file, uint8_t* out, size_t size) {
  const Tensor joined = Tensor::empty({std::ssize(file)}, DType::uint8);
  size_t length = 0;
  for_each_png_chunk(file, [&](PngChunk chunk) {
    if (!chunk.is("IDAT")) return;
    std::memcpy(joined.bytes() + length, chunk.body().data(), chunk.body().size());
    length += chunk.body().size();
  });
  return inflate_exactly({joined.data<uint8_t>(), length}, {out, size});
}

class InflatedRows final : public graph::RowDecoder {
 public:
  InflatedRows(Tensor filtered, int stored, const std::optional<Palette>& palette, int channels,
               Rect region)
      : filtered_(std::move(filtered)),
        stored_(stored),
        palette_(palette),
        channels_(channels),
        region_(region),
        current_(size_t{4} * region.right() + graph::kRowSlack),
        above_(current_),
        converted_(current_) {}

  const std::byte* row(int y) override {
    for (; rows_read_ <= region_.top + y; ++rows_read_) {
      const uint8_t* line = filtered_.data<uint8_t>() + rows_read_ * filtered_.byte_stride(0);
      current_.swap(above_);
      unfilter(line[0], line + 1, above_.data(), current_.data(),
               ptrdiff_t{region_.right()} * stored_, stored_);
    }
    const uint8_t* wanted = current_.data() + ptrdiff_t{region_.left} * stored_;
    if (palette_)
      palette_->expand(wanted, converted_.data(), region_.width);
    else if (stored_ != channels_)
      convert_channels(wanted, stored_, converted_.data(), channels_, region_.width);
    else
      return reinterpret_cast<const std::byte*>(wanted);
    return reinterpret_cast<const std::byte*>(converted_.data());
  }

 private:
  /// A row is the number of its filter, then its bytes.
  Tensor filtered_;
  int stored_;
  std::optional<Palette> palette_;
  int channels_;
  Rect region_;
  std::vector<uint8_t> current_;
  std::vector<uint8_t> above_;
  std::vector<uint8_t> converted_;
  int rows_read_ = 0;
};

}  // namespace

std::unique_ptr<graph::RowDecoder> inflated_png_rows(ByteSpan file, const graph::ImageSpec& stored,
                                                     const std::optional<Palette>& palette,
                                                     int channels, Rect region) {
  const int64_t row_bytes = int64_t{stored.size.width} * stored.channels + 1;
  const int64_t size = row_bytes * stored.size.height;
  // Two spare rows are at least the three bytes that `unfilter` reads past the last.
  Tensor filtered = Tensor::empty({stored.size.height + 2, row_bytes}, DType::uint8);
  auto* bytes = filtered.data<uint8_t>();
  if (!inflate_png(file, bytes, size)) return nullptr;
  for (int64_t at = 0; at < size; at += row_bytes)
    if (bytes[at] >= PNG_FILTER_VALUE_LAST) return nullptr;
  return std::make_unique<InflatedRows>(std::move(filtered), stored.channels, palette, channels,
                                        region);
}

}  // namespace pyflame_vision::io
