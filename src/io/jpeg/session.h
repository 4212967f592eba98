#pragma once

// jpeglib.h needs FILE and size_t declared before it.
#include <csetjmp>
#include <cstdio>
// clang-format off
#include <jpeglib.h>
// clang-format on

#include "io/codec.h"

namespace pyflame_vision::io {

/// Which lost pixels are no error.
enum class JpegTolerance : uint8_t {
  none,
  /// Those of a scan that ends within its last row of blocks, as some encoders leave it.
  last_row,
  any
};

/// A libjpeg decompressor with its header read, whose errors become exceptions that name the file.
/// Warnings of lost pixels are errors too, unless they are tolerated; other warnings are dropped.
class JpegSession {
 public:
  /// `bytes` are the part of the file to read. `keep_metadata` saves the APP1 segments in
  /// `marker_list`.
  JpegSession(const EncodedBytes& encoded, ByteSpan bytes, JpegTolerance tolerance,
              bool keep_metadata = false);

  jpeg_decompress_struct* operator->() { return &state_.info; }
  jpeg_decompress_struct& operator*() { return state_.info; }

  /// Runs libjpeg calls. libjpeg leaves them by longjmp, so `calls` may own nothing.
  template <class Calls>
  void run(Calls calls) {
    if (setjmp(state_.escape) != 0) throw_failure();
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
    JpegTolerance tolerance = JpegTolerance::none;
    bool ran_out = false;
  };

  [[noreturn]] void throw_failure() const;
  [[noreturn]] static void on_error(j_common_ptr info);
  static void on_message(j_common_ptr info, int level);
  static void on_progress(j_common_ptr info);

  const EncodedBytes& encoded_;
  State state_;
};

}  // namespace pyflame_vision::io
