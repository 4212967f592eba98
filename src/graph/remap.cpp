#include "pyflame_vision/graph/remap.h"

#include "pyflame_vision/core/error.h"

namespace pyflame_vision::graph {

ImageSpec Remap::output(const ImageSpec& input) const {
  const Size size{rows.size(), columns.size()};
  const Rect needed = required(Rect::covering(size));
  if (needed.top < 0 || needed.left < 0 || needed.bottom() > input.size.height ||
      needed.right() > input.size.width)
    fail("Remap", "it reads ", needed, ", outside an image of ", input.size);
  if (has_fill() && std::ssize(fill) != input.channels)
    fail("Remap", "the fill has ", fill.size(), " values for ", input.channels, " channels");
  return {input.channels, size, input.dtype};
}

Rect Remap::required(Rect output) const {
  Interval down = rows.required({output.top, output.bottom()});
  Interval across = columns.required({output.left, output.right()});
  if (transpose) std::swap(down, across);
  return {down.begin, across.begin, down.size(), across.size()};
}

Remap Remap::narrowed(Rect output) const {
  const Interval down{output.top, output.bottom()};
  const Interval across{output.left, output.right()};
  return {rows.narrowed(down, rows.required(down).begin),
          columns.narrowed(across, columns.required(across).begin), transpose, fill};
}

std::ostream& operator<<(std::ostream& out, const Remap& remap) {
  return out << "remap " << (remap.transpose ? "transposed, " : "") << "rows " << remap.rows
             << ", columns " << remap.columns << (remap.has_fill() ? ", with fill" : "");
}

}  // namespace pyflame_vision::graph
