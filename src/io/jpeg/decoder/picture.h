#pragma once

#include "io/jpeg/decoder/kernels.h"
#include "io/jpeg/decoder/source.h"
#include "io/jpeg/decoder/workspace.h"

namespace pyflame_vision::io::jpeg {

/// Makes the pixels of a region from coefficients. It holds the samples of two rows of units.
class Picture {
 public:
  /// `region` is in the picture at 1 / `reduction` of its size. `frame` must outlive this.
  Picture(const Frame& frame, int reduction, Rect region, bool is_gray);

  /// The units that the region needs.
  Rect window() const { return window_; }

  /// Row `y` of the region, which never falls from one call to the next. False at a fault.
  bool write(UnitSource& source, int y, const PixelRow& out);

 private:
  struct Plane {
    const Component* component;
    Transform transform;
    /// The samples along a block's side.
    int side;
    Size size;
    /// Whether it has half as many samples as the picture, and whether they are then interpolated.
    bool is_narrow;
    bool is_low;
    bool is_smooth;
    /// The first column that is held.
    int left;
    ptrdiff_t stride;
    int ring_mask;
    uint8_t* ring;
    uint8_t* full_row;

    uint8_t* row(int y) const { return ring + (y & ring_mask) * stride; }
  };

  bool read_units(UnitSource& source);
  const uint8_t* full_row(const Plane& plane, int y) const;

  const Frame& frame_;
  const PixelKernels& kernels_ = *pixel_kernels();
  Rect region_;
  int height_;
  /// The rows of pixels in a unit.
  int unit_height_;
  /// Whether a row needs the chroma of its neighbours.
  bool looks_down_ = false;
  Rect window_;
  int next_row_;
  int count_;
  std::array<Plane, 3> planes_{};
  Workspace memory_;
};

}  // namespace pyflame_vision::io::jpeg
