#include "io/jpeg/entropy.h"

// Debian and Fedora ship this header of libjpeg's, but its own install leaves it out.
#if __has_include(<jpegint.h>)
#include <jpegint.h>

#include <algorithm>
#include <cstring>

#include "io/jpeg/units.h"

namespace pyflame_vision::io {
namespace {

/// A window on a scan's data up to its next marker, without the zero that follows each 0xFF.
class ScanWindow {
 public:
  explicit ScanWindow(ByteSpan scan) : next_(scan.data()), end_(next_ + scan.size()) {}

  /// False at a bad code, or if the data ends first.
  bool decode(const UnitCoding& coding, const JBLOCKROW* out) {
    if (!at_marker_ && filled_ - position_ / 8 < kMostUnitBytes) slide();
    position_ = coding.decode(bytes_.data(), position_, out);
    return position_ >= 0 && position_ <= 8 * filled_;
  }

  /// Moves past the next marker, and tells whether it was this one.
  bool pass_marker(int marker) {
    while (!at_marker_) take_run(end_ - next_);
    while (next_ != end_ && *next_ == 0xFF) ++next_;
    filled_ = position_ = 0;
    at_marker_ = false;
    return next_ != end_ && *next_++ == marker;
  }

 private:
  static constexpr ptrdiff_t kCapacity = 3 * kMostUnitBytes;

  /// Up to `most` bytes of data that lie together in the file.
  ByteSpan take_run(ptrdiff_t most) {
    const uint8_t* start = next_;
    most = std::min(most, end_ - start);
    const auto* found = static_cast<const uint8_t*>(std::memchr(start, 0xFF, most));
    if (found != nullptr && found + 1 != end_ && found[1] == 0) {
      next_ = found + 2;
      return {start, found + 1};
    }
    next_ = found != nullptr ? found : start + most;
    at_marker_ = found != nullptr || next_ == end_;
    return {start, next_};
  }

  void slide() {
    filled_ -= position_ / 8;
    std::memmove(bytes_.data(), &bytes_[position_ / 8], filled_);
    position_ %= 8;
    while (!at_marker_ && filled_ < kCapacity) {
      const ByteSpan run = take_run(kCapacity - filled_);
      std::memcpy(&bytes_[filled_], run.data(), run.size());
      filled_ += std::ssize(run);
    }
  }

  const uint8_t* next_;
  const uint8_t* end_;
  bool at_marker_ = false;
  ptrdiff_t filled_ = 0;
  int64_t position_ = 0;  // In bits.
  /// A unit that overruns the data is noticed only at its end, so it has room to.
  std::array<uint8_t, kCapacity + kMostUnitBytes> bytes_{};
};

/// libjpeg asks it for each minimum coded unit in turn.
class EntropyDecoder : public jpeg_entropy_decoder {
 public:
  EntropyDecoder(const jpeg_decompress_struct& info, Rect needed)
      : jpeg_entropy_decoder{},
        original_(info.entropy),
        window_({info.src->next_input_byte, info.src->bytes_in_buffer}),
        interval_(info.restart_interval),
        units_per_row_(info.MCUs_per_row),
        coding_(info) {
    decode_mcu = on_unit;
    const bool is_interleaved = info.comps_in_scan > 1;
    const int width = DCTSIZE * (is_interleaved ? info.max_h_samp_factor : 1);
    const int height = DCTSIZE * (is_interleaved ? info.max_v_samp_factor : 1);
    next_needed_ = needed.top / height * units_per_row_ + needed.left / width;
    needed_end_ = next_needed_ + (needed.right() - 1) / width + 1 - needed.left / width;
    interval_end_ = interval_ != 0 ? interval_ : INT64_MAX;
  }

 private:
  static boolean on_unit(j_decompress_ptr info, JBLOCKROW* out) {
    auto& self = *static_cast<EntropyDecoder*>(info->entropy);
    return self.decode_unit(out) ? TRUE : self.hand_back(info, out);
  }

  /// `out` is null in the rows that libjpeg skips.
  bool decode_unit(const JBLOCKROW* out) {
    if (unit_ == interval_end_) {
      if (!window_.pass_marker(JPEG_RST0 + static_cast<int>((unit_ / interval_ - 1) % 8)))
        return false;
      coding_.restart();
      interval_end_ += interval_;
    }
    if (unit_ == needed_end_) {
      next_needed_ += units_per_row_;
      needed_end_ += units_per_row_;
    }
    if (next_needed_ < interval_end_ &&
        !window_.decode(coding_, unit_ >= next_needed_ ? out : nullptr))
      return false;
    ++unit_;
    return true;
  }

  // libjpeg's decoder is still at the start of the scan, so it first catches up.
  boolean hand_back(j_decompress_ptr info, JBLOCKROW* out) const {
    info->entropy = original_;
    for (int64_t unit = 0; unit < unit_; ++unit) original_->decode_mcu(info, nullptr);
    for (int i = 0; out != nullptr && i < coding_.block_count(); ++i)
      std::memset(out[i], 0, sizeof(JBLOCK));
    return original_->decode_mcu(info, out);
  }

  jpeg_entropy_decoder* original_;
  ScanWindow window_;
  int64_t interval_;
  int64_t units_per_row_;
  int64_t unit_ = 0;
  int64_t interval_end_;
  /// The run of needed units that `unit_` is in, or that comes next.
  int64_t next_needed_;
  int64_t needed_end_;
  UnitCoding coding_;
};

}  // namespace

std::shared_ptr<void> replace_entropy_decoder(jpeg_decompress_struct& info, Rect needed) {
  constexpr size_t kFewestBytes = 1024;  // A shorter scan would not repay building the tables.
  // libjpeg has by now read the whole of a file with several scans. A lossless scan ends at 0.
  if (info.arith_code != 0 || info.Se != DCTSIZE2 - 1 || jpeg_has_multiple_scans(&info) != 0 ||
      info.src->bytes_in_buffer < kFewestBytes)
    return nullptr;
  auto decoder = std::make_shared<EntropyDecoder>(info, needed);
  info.entropy = decoder.get();
  return decoder;
}

}  // namespace pyflame_vision::io

#else

std::shared_ptr<void> pyflame_vision::io::replace_entropy_decoder(jpeg_decompress_struct&, Rect) {
  return nullptr;
}

#endif
