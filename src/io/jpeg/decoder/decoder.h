#pragma once

#include "io/jpeg/decoder/picture.h"
#include "io/jpeg/outline.h"

namespace pyflame_vision::io::jpeg {

/// Our own decoder, which gives libjpeg-turbo's pixels or none. It judges no file: at any fault it
/// gives up, and libjpeg is to say what that means.
class Decoder {
 public:
  struct Request {
    /// In the picture at 1 / `reduction` of its size.
    Rect region;
    int reduction = 1;
    bool is_gray = false;
    /// Whether to look for a cut below the region.
    bool checks_end = true;
  };

  /// Whether this machine has a vector target.
  static bool is_available() { return pixel_kernels() != nullptr; }

  /// Whether a file of one scan has just the markers that its header calls for.
  static bool has_regular_markers(const Header& header, const JpegOutline& outline);

  /// `header` must outlive it. `outline` is the file's, if the caller has it.
  Decoder(const Header& header, const Request& request, const JpegOutline* outline = nullptr);

  /// Row `y` of the region, which never falls from one call to the next. False from a fault on.
  bool write(int y, const PixelRow& out) {
    if (source_ && !picture_.write(*source_, y, out)) source_.reset();
    return has_no_fault();
  }
  bool has_no_fault() const { return source_ != nullptr; }

 private:
  Picture picture_;
  std::shared_ptr<const Machine> machine_;
  std::unique_ptr<UnitSource> source_;
};

}  // namespace pyflame_vision::io::jpeg
