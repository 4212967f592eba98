#pragma once

// jpeglib.h needs FILE and size_t declared before it.
#include <csetjmp>
#include <cstdio>
// clang-format off
#include <jpeglib.h>
// clang-format on

#include "io/codec.h"

namespace pyflame_vision::io {

/// A libjpeg decompressor with its header read, whose errors become exceptions that name the file.
/// Warnings of lost pixels are errors too, unless truncation is allowed; other warnings are
/// dropped.
class JpegSession {
 public:
  /// `keep_exif` saves the APP1 segments in `marker_list`.
  JpegSession(const EncodedBytes& encoded, bool keep_exif, bool allow_truncated);

  jpeg_decompress_struct* operator->() { return &state_.info; }
  jpeg_decompress_struct& operator*() { return state_.info; }

  /// Runs libjpeg calls. libjpeg leaves them by longjmp, so `calls` may own nothing.
  template <class Calls>
  void run(Calls calls) {
    if (setjmp(state_.escape) != 0) fail_decoding(encoded_, "bad JPEG: ", state_.message);
    calls(&state_.info);
  }

 private:
  struct State {
    State() = default;
    State(const State&) = delete;
    State& operator=(const State&) = delete;
    ~State() { jpeg_destroy_decompress(&info); }

    jpeg_decompress_struct info{};
    jpeg_error_mgr errors{};
    jpeg_progress_mgr progress{};
    std::jmp_buf escape{};
    char message[JMSG_LENGTH_MAX]{};
    bool allow_truncated = false;
    bool ran_out = false;
  };

  [[noreturn]] static void on_error(j_common_ptr info);
  static void on_message(j_common_ptr info, int level);
  static void on_progress(j_common_ptr info);

  const EncodedBytes& encoded_;
  State state_;
};

}  // namespace pyflame_vision::io
