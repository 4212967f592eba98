#include "data/cached_image.h"

#include <cstring>

#include "pyflame_vision/core/error.h"
#include "pyflame_vision/core/time_spent.h"

namespace pyflame_vision::data {
namespace {

// Copying this many bytes takes about as long as one more call of the system.
constexpr int64_t kWidestGapToRead = 8192;

class HeldRows final : public graph::RowDecoder {
 public:
  HeldRows(int rows, int64_t stride)
      : stride_(stride),
        bytes_(Tensor::empty({rows * stride + int64_t{graph::kRowSlack}}, DType::uint8)) {}

  const std::byte* row(int y) override { return span(y, 0).data(); }
  std::span<std::byte> span(int y, int64_t bytes) const {
    return {bytes_.bytes() + y * stride_, static_cast<size_t>(bytes)};
  }

 private:
  int64_t stride_;
  Tensor bytes_;
};

class CachedImage final : public graph::EncodedImage {
 public:
  CachedImage(std::shared_ptr<const Descriptor> file, const CacheRecord& record,
              int64_t verified_at, DecodedCache::Decode decode_again)
      : file_(std::move(file)),
        record_(record),
        verified_at_(verified_at),
        decode_again_(std::move(decode_again)) {}

  graph::ImageSpec spec() const override {
    return {static_cast<int>(record_.channels), {record_.height, record_.width}, DType::uint8};
  }
  std::string describe() const override { return "the cache " + file_->path(); }

  std::unique_ptr<graph::RowDecoder> decode(Rect region) const override {
    const int64_t stride = record_.width * record_.channels;
    const int64_t wanted = region.width * record_.channels;
    const int64_t first = region.top * stride + region.left * record_.channels;
    const bool reads_gaps = stride - wanted <= kWidestGapToRead;
    auto rows = std::make_unique<HeldRows>(region.height, reads_gaps ? stride : wanted);

    bool is_whole = true;
    {
      const Stopwatch is_reading(time_spent().reading), is_not_decoding(time_spent().decoding, -1);
      const int64_t piece = reads_gaps ? (region.height - 1) * stride + wanted : wanted;
      for (int y = 0; y < (reads_gaps ? 1 : region.height) && is_whole; ++y)
        is_whole = file_->read_at(record_.offset + first + y * stride, rows->span(y, piece)) ==
                   static_cast<size_t>(piece);
    }
    if (is_whole && file_->stamp().changed == verified_at_) return rows;

    const Tensor pixels = decode_again_();
    if (pixels.shape() != Dims{record_.height, record_.width, record_.channels})
      fail("DecodedCache", "an image's file was replaced while it was being read");
    for (int y = 0; y < region.height; ++y)
      std::memcpy(rows->span(y, wanted).data(), pixels.bytes() + first + y * stride, wanted);
    return rows;
  }

 private:
  std::shared_ptr<const Descriptor> file_;
  CacheRecord record_;
  int64_t verified_at_;
  DecodedCache::Decode decode_again_;
};

}  // namespace

std::shared_ptr<const graph::EncodedImage> cached_image(std::shared_ptr<const Descriptor> file,
                                                        const CacheRecord& record,
                                                        int64_t verified_at,
                                                        DecodedCache::Decode decode_again) {
  return std::make_shared<const CachedImage>(std::move(file), record, verified_at,
                                             std::move(decode_again));
}

}  // namespace pyflame_vision::data
