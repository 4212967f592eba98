#pragma once

#include "io/jpeg/decoder/kernels.h"
#include "io/jpeg/decoder/workspace.h"

namespace pyflame_vision::io::jpeg {

/// A window on the codes of a scan, without the zero that follows each 0xFF. The restart intervals
/// that are read follow each other in it.
class ScanBytes {
 public:
  static constexpr int kUsualBytes = 128 << 10;

  /// `overrun` bytes past the window's end may be read. What they hold changes no result.
  ScanBytes(ByteSpan scan, int overrun)
      : next_(scan.data()), end_(next_ + scan.size()), overrun_(overrun + kSlack) {
    reserve(std::min<size_t>(scan.size(), kUsualBytes) + overrun_);
  }

  const uint8_t* data() const { return memory_.data<uint8_t>(); }
  int size() const { return size_; }
  /// Whether the latest interval has codes beyond the window.
  bool has_more() const { return has_more_; }

  /// Brings `size` to at least `wanted`, or to the interval's end.
  void fill_to(int wanted) {
    if (!has_more_ || size_ >= wanted) return;
    const ptrdiff_t most = size_ + (end_ - next_);
    reserve(std::min<ptrdiff_t>(wanted + kSlack, most) + overrun_);
    auto* const start = memory_.data<uint8_t>();
    const uint8_t* enough = start + std::min<ptrdiff_t>(wanted, most);
    size_ = static_cast<int>(kernels_.copy_codes(next_, end_, start + size_, enough) - start);
    has_more_ = size_ >= wanted;
  }

  /// Leaves the rest of the interval, and its restart marker.
  void pass_marker() {
    next_ = kernels_.find_marker(next_, end_);
    if (next_ != end_) next_ += 2;
    has_more_ = true;
  }

  void drop_first(int count) {
    size_ -= count;
    std::memmove(memory_.data<uint8_t>(), data() + count, size_);
  }

 private:
  void reserve(size_t bytes) {
    if (bytes <= memory_.size()) return;
    Workspace larger(Workspace::Use::codes, std::max(bytes, 2 * memory_.size()));
    std::copy_n(data(), memory_.size(), larger.data<uint8_t>());
    memory_ = std::move(larger);
  }

  const CodeKernels& kernels_ = code_kernels();
  const uint8_t* next_;
  const uint8_t* end_;
  size_t overrun_;
  Workspace memory_;
  int size_ = 0;
  bool has_more_ = true;
};

}  // namespace pyflame_vision::io::jpeg
