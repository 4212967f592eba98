#include "io/jpeg/outline.h"

#include <algorithm>

#include "io/jpeg/decoder/kernels.h"

namespace pyflame_vision::io {
namespace {

constexpr int kFirstSegment = 0xC0;
constexpr int kFirstRestart = 0xD0;
constexpr int kStartOfImage = 0xD8;
constexpr int kEndOfImage = 0xD9;
constexpr int kStartOfScan = 0xDA;

/// The place of the next marker's 0xFF, or the file's size.
size_t next_marker(ByteSpan file, size_t at) {
  const uint8_t* start = file.data();
  const size_t from = std::min(at, file.size());
  return jpeg::code_kernels().find_marker(start + from, start + file.size()) - start;
}

int coefficients_finished_by(ByteSpan scan_header) {
  if (scan_header.size() < 4) return 0;
  const ByteSpan band = scan_header.last(3);
  const int count =
      std::min<int>(band[1], jpeg::kSmoothedCoefficients) - std::max<int>(band[0], 1) + 1;
  return band[2] % 16 == 0 ? scan_header[0] * std::max(count, 0) : 0;
}

JpegOutline walk_markers(ByteSpan file) {
  JpegOutline outline{file};
  size_t scan_start = 0;
  size_t interval_start = 0;
  for (size_t at = next_marker(file, 2); at < file.size(); at = next_marker(file, at)) {
    const int marker = file[at + 1];
    if (at == scan_start) outline.has_empty_scan = true;
    if (marker == kEndOfImage) {
      outline.has_end = true;
      outline.last_interval = file.subspan(interval_start, at - interval_start);
      break;
    }
    if (scan_start != 0 && marker == kFirstRestart + outline.restarts % 8)
      ++outline.restarts;
    else if (scan_start != 0)
      outline.has_other_markers = true;
    if (marker < kFirstSegment || (marker >= kFirstRestart && marker <= kStartOfImage)) {
      interval_start = at += 2;
      continue;
    }
    const size_t length = at + 4 > file.size() ? 2 : std::max(file[at + 2] << 8 | file[at + 3], 2);
    const size_t end = at + 2 + length;
    if (end > file.size()) {
      // libjpeg copes with a scan that is cut short, but not with the tables between two scans.
      outline.data = file.first(at);
      break;
    }
    if (marker == kStartOfScan) {
      outline.finished_coefficients += coefficients_finished_by(file.subspan(at + 4, length - 2));
      scan_start = end;
    }
    interval_start = at = end;
  }
  return outline;
}

}  // namespace

JpegOutline outline_of_jpeg(ByteSpan file) {
  const JpegOutline outline = walk_markers(file);
  if (outline.has_end) return outline;
  // Zeros decode as pixels. Up to two stand where the end marker would, or end a whole scan.
  const size_t written = without_zero_tail(file).size();
  if (file.size() - written <= 2) return outline;
  const bool ends_in_escape = file[written - 1] == 0xFF;
  return walk_markers(file.first(written + (ends_in_escape ? 1 : 0)));
}

}  // namespace pyflame_vision::io
