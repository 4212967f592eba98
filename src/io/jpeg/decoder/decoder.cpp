#include "io/jpeg/decoder/decoder.h"

#include "io/jpeg/decoder/sequential/scan_end.h"

namespace pyflame_vision::io::jpeg {
namespace {

bool has_every_unit(const Header& header, size_t end, const Machine& machine) {
  const Rect all{0, 0, header.frame().units_down, header.frame().units_across};
  const auto source = sequential_units(header, end, all, machine);
  for (int row = 0; row < all.height; ++row)
    for (int column = 0, count = 0; column < all.width; column += count)
      if ((count = source->take(row, column).count) == 0) return false;
  return true;
}

}  // namespace

bool Decoder::has_regular_markers(const Header& header, const JpegOutline& outline) {
  return outline.is_regular(int64_t{header.frame().units_across} * header.frame().units_down,
                            header.scan().restart_interval);
}

Decoder::Decoder(const Header& header, const Request& request, const JpegOutline* outline)
    : picture_(header.frame(), request.reduction, request.region, request.is_gray) {
  const Frame& frame = header.frame();
  if (frame.is_progressive) {
    source_ = progressive_units(header, picture_.window());
    return;
  }
  const JpegOutline markers = outline != nullptr ? *outline : outline_of_jpeg(header.file());
  if (!has_regular_markers(header, markers)) return;
  const size_t end = markers.end_of_codes();
  const size_t bytes = (end - header.scan().start) * picture_.window().bottom() / frame.units_down;
  machine_ = Machine::of(header.scan(), frame, bytes);
  const Machine& machine = *machine_;
  // Repair tools give a cut file an end marker, and decoding that stops above would not notice.
  if (request.checks_end &&
      request.region.bottom() < parts_of(frame.size.height, request.reduction) &&
      !ends_with_whole_unit(machine, markers.last_interval) &&
      !has_every_unit(header, end, machine))
    return;
  source_ = sequential_units(header, end, picture_.window(), machine);
}

}  // namespace pyflame_vision::io::jpeg
