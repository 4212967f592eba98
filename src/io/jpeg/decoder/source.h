#pragma once

#include <memory>

#include "io/jpeg/decoder/sequential/machine.h"

namespace pyflame_vision::io::jpeg {

/// The coefficients of a window of units, from left to right and from the top down.
class UnitSource {
 public:
  /// Some neighbouring units of a row, valid until the next call.
  struct Units {
    const Block* blocks = nullptr;
    int count = 0;
  };

  virtual ~UnitSource() = default;
  /// At least one unit from `column` on, but none beyond the window. None at a fault.
  virtual Units take(int row, int column) = 0;
  /// Follows the window's last unit in each row. False at a fault.
  virtual bool end_row(int /*row*/) { return true; }
};

/// For a file of one scan with just the restart markers that its header calls for, and whose end
/// marker stands at `end`. It decodes as units are taken, and holds a few thousand blocks. It jumps
/// over restart intervals that have no unit in the window. `header` must outlive it.
std::unique_ptr<UnitSource> sequential_units(const Header& header, size_t end, Rect window,
                                             const Machine& machine);

/// Reads every scan at once. Null at a fault, or if libjpeg would smooth over missing detail.
std::unique_ptr<UnitSource> progressive_units(const Header& header, Rect window);

}  // namespace pyflame_vision::io::jpeg
