#include "io/jpeg_session.h"

#include <jerror.h>

namespace pyflame_vision::io {
namespace {

// Each scan is a pass over the whole image, so a small file with thousands would take hours.
constexpr int kMostScans = 500;

// Where a file ends early, libjpeg supplies the end marker. Huffman decoding then tells whether it
// needed more; arithmetic decoding cannot.
bool loses_pixels(int warning, bool is_arithmetic) {
  return (warning == JWRN_JPEG_EOF && is_arithmetic) || warning == JWRN_HIT_MARKER ||
         warning == JWRN_HUFF_BAD_CODE || warning == JWRN_ARITH_BAD_CODE ||
         warning == JWRN_MUST_RESYNC;
}

// libjpeg copes with a scan that is cut short, but not with the tables between two scans.
ByteSpan without_cut_segment(ByteSpan file) {
  for (size_t at = 2; at + 1 < file.size();) {
    const int marker = file[at] == 0xFF ? file[at + 1] : 0;
    if (marker == JPEG_EOI) break;
    if (marker < 0xC0 || marker == 0xFF || (marker >= JPEG_RST0 && marker < JPEG_EOI)) {
      ++at;
      continue;
    }
    if (at + 4 > file.size()) return file.first(at);
    const size_t end = at + 2 + (file[at + 2] << 8 | file[at + 3]);
    if (end > file.size()) return file.first(at);
    at = end;
  }
  return file;
}

}  // namespace

JpegSession::JpegSession(const EncodedBytes& encoded, bool keep_exif, bool allow_truncated)
    : encoded_(encoded) {
  state_.allow_truncated = allow_truncated;
  state_.info.err = jpeg_std_error(&state_.errors);
  state_.info.client_data = &state_;
  state_.errors.error_exit = on_error;
  state_.errors.emit_message = on_message;
  state_.progress.progress_monitor = on_progress;
  const ByteSpan bytes =
      allow_truncated ? without_cut_segment(bytes_of(encoded)) : bytes_of(encoded);
  run([&](j_decompress_ptr info) {
    jpeg_create_decompress(info);
    info->progress = &state_.progress;
    jpeg_mem_src(info, bytes.data(), bytes.size());
    if (keep_exif) jpeg_save_markers(info, JPEG_APP0 + 1, 0xFFFF);
    jpeg_read_header(info, TRUE);
  });
}

void JpegSession::on_error(j_common_ptr info) {
  auto& state = *static_cast<State*>(info->client_data);
  if (state.ran_out) info->err->msg_code = JWRN_JPEG_EOF;  // The cause of whatever followed.
  info->err->format_message(info, state.message);
  std::longjmp(state.escape, 1);
}

void JpegSession::on_message(j_common_ptr info, int level) {
  if (level >= 0) return;
  auto& state = *static_cast<State*>(info->client_data);
  const int warning = info->err->msg_code;
  if (warning == JWRN_JPEG_EOF) state.ran_out = true;
  if (!state.allow_truncated && loses_pixels(warning, state.info.arith_code != 0)) on_error(info);
}

void JpegSession::on_progress(j_common_ptr info) {
  auto& state = *static_cast<State*>(info->client_data);
  if (state.info.input_scan_number <= kMostScans) return;
  std::snprintf(state.message, sizeof(state.message), "it has more than %d scans", kMostScans);
  std::longjmp(state.escape, 1);
}

}  // namespace pyflame_vision::io
