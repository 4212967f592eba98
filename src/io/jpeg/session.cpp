#include "io/jpeg/session.h"

#include <jerror.h>

#include "io/jpeg/decoder/header.h"

namespace pyflame_vision::io {
namespace {

// Where a file ends early, libjpeg supplies the end marker. Huffman decoding then tells whether it
// needed more; arithmetic decoding cannot.
bool loses_pixels(int warning, bool is_arithmetic) {
  return (warning == JWRN_JPEG_EOF && is_arithmetic) || warning == JWRN_HIT_MARKER ||
         warning == JWRN_HUFF_BAD_CODE || warning == JWRN_ARITH_BAD_CODE ||
         warning == JWRN_MUST_RESYNC;
}

bool ends_in_last_row(const jpeg_decompress_struct& info, int warning) {
  const bool is_restart = info.unread_marker >= JPEG_RST0 && info.unread_marker < JPEG_RST0 + 8;
  if (is_restart || info.input_iMCU_row + 1 != info.total_iMCU_rows) return false;
  // Where intervals are whole rows, a missing one is a whole row.
  return warning == JWRN_HIT_MARKER ||
         (warning == JWRN_MUST_RESYNC && info.restart_interval % info.MCUs_per_row != 0);
}

}  // namespace

JpegSession::JpegSession(const EncodedBytes& encoded, ByteSpan bytes, JpegTolerance tolerance,
                         bool keep_metadata)
    : encoded_(encoded) {
  state_.tolerance = tolerance;
  state_.info.err = jpeg_std_error(&state_.errors);
  state_.info.client_data = &state_;
  state_.errors.error_exit = on_error;
  state_.errors.emit_message = on_message;
  state_.progress.progress_monitor = on_progress;
  run([&](j_decompress_ptr info) {
    jpeg_create_decompress(info);
    info->progress = &state_.progress;
    jpeg_mem_src(info, bytes.data(), bytes.size());
    if (keep_metadata) jpeg_save_markers(info, JPEG_APP0 + 1, 0xFFFF);
    jpeg_read_header(info, TRUE);
  });
}

void JpegSession::throw_failure() const {
  const int code = state_.errors.msg_code;
  if (code == JERR_OUT_OF_MEMORY) throw std::bad_alloc();
  if (code == JERR_SOF_UNSUPPORTED || code == JERR_BAD_PRECISION)
    fail<UnsupportedVariant>("decode_image", encoded_.name, ": ", state_.message);
  fail_decoding(encoded_, "bad JPEG: ", state_.message);
}

void JpegSession::on_error(j_common_ptr info) {
  auto& state = *static_cast<State*>(info->client_data);
  if (state.ran_out && info->err->msg_code != JERR_OUT_OF_MEMORY)
    info->err->msg_code = JWRN_JPEG_EOF;  // The cause of whatever followed.
  info->err->format_message(info, state.message);
  std::longjmp(state.escape, 1);
}

void JpegSession::on_message(j_common_ptr info, int level) {
  if (level >= 0) return;
  auto& state = *static_cast<State*>(info->client_data);
  const int warning = info->err->msg_code;
  if (warning == JWRN_JPEG_EOF) state.ran_out = true;
  if (state.tolerance == JpegTolerance::any) return;
  if (state.tolerance == JpegTolerance::last_row && ends_in_last_row(state.info, warning)) return;
  if (loses_pixels(warning, state.info.arith_code != 0)) on_error(info);
}

void JpegSession::on_progress(j_common_ptr info) {
  auto& state = *static_cast<State*>(info->client_data);
  if (state.info.input_scan_number <= jpeg::kMostScans) return;
  std::snprintf(state.message, sizeof(state.message), "it has more than %d scans",
                jpeg::kMostScans);
  std::longjmp(state.escape, 1);
}

}  // namespace pyflame_vision::io
