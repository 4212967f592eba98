#include "io/jpeg/decoder/header.h"

namespace pyflame_vision::io::jpeg {
namespace {

enum Marker : uint8_t {
  baseline_frame = 0xC0,
  extended_frame = 0xC1,
  progressive_frame = 0xC2,
  huffman_tables = 0xC4,
  end_of_image = 0xD9,
  start_of_scan = 0xDA,
  quantiser_tables = 0xDB,
  restart_interval = 0xDD,
  jfif = 0xE0,
  exif_or_xmp = 0xE1,
  adobe = 0xEE,
  last_application = 0xEF,
  comment = 0xFE
};

constexpr int kLongestSide = 65500;  // libjpeg's limit.
constexpr int kHighestBit = 13;

int word_at(ByteSpan bytes, size_t at) { return bytes[at] << 8 | bytes[at + 1]; }

}  // namespace

std::optional<Header> Header::of(ByteSpan file) {
  std::optional<Header> header(std::in_place);
  header->file_ = file;
  if (!has_tag(file, 0, "\xFF\xD8") || header->read_from(2) != Found::scan ||
      !header->has_usual_colours())
    header.reset();
  return header;
}

Header::Found Header::read_from(size_t at) {
  for (;;) {
    while (has_tag(file_, at, "\xFF\xFF")) ++at;
    if (at + 2 > file_.size() || file_[at] != 0xFF) return Found::oddity;
    const int marker = file_[at + 1];
    if (marker == end_of_image) return Found::end;
    if (at + 4 > file_.size()) return Found::oddity;
    const size_t length = word_at(file_, at + 2);
    if (length < 2 || at + 2 + length > file_.size() ||
        !read_segment(marker, file_.subspan(at + 4, length - 2)))
      return Found::oddity;
    at += 2 + length;
    if (marker == start_of_scan) {
      scan_.start = at;
      return Found::scan;
    }
  }
}

bool Header::read_segment(int marker, ByteSpan segment) {
  using namespace std::string_view_literals;
  switch (marker) {
    case progressive_frame: frame_.is_progressive = true; [[fallthrough]];
    case baseline_frame:
    case extended_frame: return frame_.count == 0 && read_frame(segment);
    case huffman_tables: return read_code_lists(segment);
    case quantiser_tables: return scan_.start == 0 && read_quantisers(segment);
    case start_of_scan: return frame_.count != 0 && read_scan(segment);
    case restart_interval:
      if (segment.size() == 2) scan_.restart_interval = word_at(segment, 0);
      return segment.size() == 2;
    case jfif: has_jfif_ |= segment.size() >= 14 && has_tag(segment, 0, "JFIF\0"sv); return true;
    case exif_or_xmp:
      if (scan_.start == 0) metadata_.push_back(segment);
      return true;
    case adobe:
      if (segment.size() >= 12 && has_tag(segment, 0, "Adobe")) adobe_transform_ = segment[11];
      return true;
    default: return marker == comment || (marker > jfif && marker <= last_application);
  }
}

bool Header::read_frame(ByteSpan segment) {
  if ((segment.size() != 9 && segment.size() != 15) || segment[0] != 8) return false;
  frame_.size = {word_at(segment, 1), word_at(segment, 3)};
  frame_.count = segment[5];
  const auto [shorter, longer] = std::minmax(frame_.size.height, frame_.size.width);
  if (std::ssize(segment) != 6 + 3 * frame_.count || shorter == 0 || longer > kLongestSide)
    return false;
  const Component& luma = frame_.components[0];
  for (int c = 0; c < frame_.count; ++c) {
    const ByteSpan entry = segment.subspan(6 + 3 * c, 3);
    Component& component = frame_.components[c];
    component = {entry[0], entry[1] >> 4, entry[1] & 15, frame_.unit_blocks, entry[2]};
    const auto [least, most] = std::minmax(component.across, component.down);
    if (least == 0 || most > (frame_.count == 1 ? 4 : 2) || component.quantiser > 3) return false;
    if (frame_.count == 1) component.across = component.down = 1;
    if (component.across > luma.across || component.down > luma.down) return false;
    for (int earlier = 0; earlier < c; ++earlier)
      if (frame_.components[earlier].id == component.id) return false;
    frame_.unit_blocks += component.across * component.down;
  }
  frame_.units_across = parts_of(frame_.size.width, kBlockSide * luma.across);
  frame_.units_down = parts_of(frame_.size.height, kBlockSide * luma.down);
  return frame_.unit_blocks <= kMostUnitBlocks;
}

bool Header::read_quantisers(ByteSpan segment) {
  while (!segment.empty()) {
    const size_t slot = segment[0] & 15;
    const size_t width = 1 + (segment[0] >> 4);
    if (slot > 3 || width > 2 || segment.size() < 1 + width * kBlockSize) return false;
    for (size_t k = 0; k < kBlockSize; ++k)
      frame_.quantisers[slot].at[k] =
          static_cast<int16_t>(width == 1 ? segment[1 + k] : word_at(segment, 1 + 2 * k));
    has_quantiser_[slot] = true;
    segment = segment.subspan(1 + width * kBlockSize);
  }
  return true;
}

bool Header::read_code_lists(ByteSpan segment) {
  constexpr size_t kFirstSymbol = 17;
  while (!segment.empty()) {
    if (segment.size() < kFirstSymbol || (segment[0] & 0xEC) != 0) return false;
    size_t count = 0;
    int share = 0;  // Of all strings of 16 bits. The one of ones alone is never a code.
    for (int length = 1; length <= 16; ++length) {
      count += segment[length];
      share += segment[length] << (16 - length);
    }
    if (count > 256 || share > 0xFFFF || segment.size() < kFirstSymbol + count) return false;
    const ByteSpan symbols = segment.subspan(kFirstSymbol, count);
    const bool is_dc = segment[0] < 16;
    if (is_dc && std::ranges::any_of(symbols, [](int size) { return size > 15; })) return false;
    (is_dc ? dc_ : ac_)[segment[0] & 3] = {&segment[1], symbols.data()};
    segment = segment.subspan(kFirstSymbol + count);
  }
  return true;
}

bool Header::read_scan(ByteSpan segment) {
  if (segment.empty() || segment.size() != 4U + 2 * segment[0]) return false;
  scan_.count = segment[0];
  const ByteSpan band = segment.last(3);
  scan_.first = band[0];
  scan_.last = band[1];
  scan_.earlier_bit = band[2] >> 4;
  scan_.bit = band[2] & 15;
  if (scan_.count == 0 || scan_.first > scan_.last || scan_.last >= kBlockSize) return false;
  if (frame_.is_progressive) {
    if ((scan_.first == 0 ? scan_.last != 0 : scan_.count != 1) || scan_.bit > kHighestBit ||
        (scan_.earlier_bit != 0 && scan_.earlier_bit != scan_.bit + 1))
      return false;
  } else if (scan_.count != frame_.count || scan_.last - scan_.first != 63 || band[2] != 0) {
    return false;
  }
  for (int i = 0, c = 0; i < scan_.count; ++i, ++c) {
    while (c < frame_.count && frame_.components[c].id != segment[1 + 2 * i]) ++c;
    const int slots = segment[2 + 2 * i];
    if (c == frame_.count || (slots & 0xCC) != 0 || !has_quantiser_[frame_.components[c].quantiser])
      return false;
    const Scan::Member& member = scan_.members[i] = {c, dc_[slots >> 4], ac_[slots & 3]};
    if ((scan_.first == 0 && scan_.earlier_bit == 0 && member.dc.counts == nullptr) ||
        (scan_.last != 0 && member.ac.counts == nullptr))
      return false;
  }
  return true;
}

bool Header::has_usual_colours() const {
  if (frame_.count == 1 || has_jfif_) return true;
  if (adobe_transform_) return *adobe_transform_ == 1;
  return frame_.components[0].id != 'R';
}

}  // namespace pyflame_vision::io::jpeg
