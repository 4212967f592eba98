#pragma once

#include <vector>

#include "io/jpeg/decoder/kernels.h"

namespace pyflame_vision::io::jpeg {

/// A window on the codes of a scan, without the zero that follows each 0xFF. The restart intervals
/// that are read follow each other in it.
class ScanBytes {
 public:
  /// `overrun` bytes past the window's end may be read.
  ScanBytes(ByteSpan scan, int overrun)
      : next_(scan.data()), end_(next_ + scan.size()), overrun_(overrun + kSlack) {
    bytes_.reserve(std::min<size_t>(scan.size(), kUsualBytes) + overrun_ + kSlack);
    bytes_.resize(overrun_);
  }

  static constexpr int kUsualBytes = 96 << 10;

  const uint8_t* data() const { return bytes_.data(); }
  int size() const { return size_; }
  /// Whether the latest interval has codes beyond the window.
  bool has_more() const { return has_more_; }

  /// Brings `size` to at least `wanted`, or to the interval's end.
  void fill_to(int wanted) {
    if (!has_more_ || size_ >= wanted) return;
    const size_t needed = std::min<ptrdiff_t>(wanted + kSlack, size_ + (end_ - next_)) + overrun_;
    if (bytes_.size() < needed) bytes_.resize(needed);
    uint8_t* const start = bytes_.data();
    const uint8_t* enough = start + std::min<size_t>(wanted, bytes_.size());
    size_ = static_cast<int>(kernels_.copy_codes(next_, end_, start + size_, enough) - start);
    has_more_ = size_ >= wanted;
  }

  /// Leaves the rest of the interval, and its restart marker.
  void pass_marker() {
    next_ = kernels_.find_marker(next_, end_);
    if (next_ != end_) next_ += 2;
    has_more_ = true;
  }

  void drop_first(int count) { std::memmove(bytes_.data(), &bytes_[count], size_ -= count); }

 private:
  const CodeKernels& kernels_ = code_kernels();
  const uint8_t* next_;
  const uint8_t* end_;
  size_t overrun_;
  std::vector<uint8_t> bytes_;
  int size_ = 0;
  bool has_more_ = true;
};

}  // namespace pyflame_vision::io::jpeg
