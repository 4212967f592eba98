#include "io/jpeg/verdict.h"

#include <algorithm>
#include <vector>

#include "io/jpeg/decoder/sequential/scan_end.h"

namespace pyflame_vision::io {
namespace {

// A progressive file need not send every bit. Without its end marker, it was cut between two scans.
bool lacks_scans(const jpeg_decompress_struct& info, bool has_end) {
  const auto is_unfinished = [](int missing_bits) { return missing_bits != 0; };
  for (int c = 0; c < info.num_components; ++c) {
    if (info.comp_info[c].quant_table == nullptr) return true;
    if (info.progressive_mode == 0) continue;
    if (has_end ? info.coef_bits[c][0] < 0 : std::ranges::any_of(info.coef_bits[c], is_unfinished))
      return true;
  }
  return false;
}

// Repair tools give a cut file an end marker, and decoding that stops at `bottom` would not notice.
bool hides_odd_end(const jpeg_decompress_struct& info, const JpegOutline& outline, int bottom) {
  if (info.arith_code != 0 || bottom >= static_cast<int>(info.output_height)) return false;
  const auto list_of = [](const JHUFF_TBL* table) {
    return jpeg::CodeList{table->bits + 1, table->huffval};
  };
  std::vector<jpeg::Machine::BlockCodes> blocks;
  for (const int member : std::span(info.MCU_membership, info.blocks_in_MCU))
    blocks.push_back({list_of(info.dc_huff_tbl_ptrs[info.cur_comp_info[member]->dc_tbl_no]),
                      list_of(info.ac_huff_tbl_ptrs[info.cur_comp_info[member]->ac_tbl_no])});
  return !jpeg::ends_with_whole_unit(jpeg::Machine(blocks, 0), outline.last_interval);
}

void read_every_block(const EncodedBytes& encoded, const JpegOutline& outline) {
  JpegSession session(encoded, outline.data, tolerance_for(outline, /*allow_truncated=*/false));
  session->scale_num = 1;
  session->scale_denom = DCTSIZE;
  session.run(jpeg_start_decompress);
  std::vector<uint8_t> row(size_t{4} * session->output_width);
  session.run([&](j_decompress_ptr info) {
    uint8_t* to = row.data();
    while (info->output_scanline < info->output_height) jpeg_read_scanlines(info, &to, 1);
  });
}

}  // namespace

JpegTolerance tolerance_for(const JpegOutline& outline, bool allow_truncated) {
  if (allow_truncated) return JpegTolerance::any;
  return outline.has_end && !outline.has_empty_scan ? JpegTolerance::last_row : JpegTolerance::none;
}

bool has_regular_markers(const jpeg_decompress_struct& info, const JpegOutline& outline) {
  return outline.is_regular(int64_t{info.MCUs_per_row} * info.MCU_rows_in_scan,
                            info.restart_interval);
}

bool is_smoothed(const jpeg_decompress_struct& info, const JpegOutline& outline) {
  return info.progressive_mode != 0 && outline.omits_detail(info.num_components);
}

void check_whole_jpeg(const EncodedBytes& encoded, const JpegOutline& outline,
                      jpeg_decompress_struct& started, int bottom) {
  if (lacks_scans(started, outline.has_end))
    fail_decoding(encoded, "bad JPEG: it is truncated: its last scans are missing");
  // libjpeg has by now read the whole of a file with several scans.
  if (jpeg_has_multiple_scans(&started) != 0) return;
  if (!has_regular_markers(started, outline) || hides_odd_end(started, outline, bottom))
    read_every_block(encoded, outline);
}

}  // namespace pyflame_vision::io
