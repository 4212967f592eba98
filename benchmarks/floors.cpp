// The least that a job could cost. floors.py compiles and calls these.

#include <cstddef>
#include <cstdio>
#include <cstring>
#include <vector>
// clang-format off
#include <jpeglib.h>
// clang-format on

/// Brings each cache line of some rows to the core, and writes the output.
extern "C" void move_bytes(const volatile char* in, long rows, long row_bytes, long stride,
                           char* out, long out_bytes) {
  for (long y = 0; y < rows; ++y, in += stride) {
    for (long x = 0; x < row_bytes; x += 64) {
      __builtin_prefetch(const_cast<const char*>(in) + x + (rows > 1 ? 2 * stride : 4096));
      [[maybe_unused]] const char first = in[x];
    }
  }
  std::memset(out, 1, out_bytes);
}

/// libjpeg-turbo's cropped decode, with every row put in one place.
extern "C" void decode_crop(const unsigned char* file, long size, long top, long left, long height,
                            long width) {
  jpeg_decompress_struct info{};
  jpeg_error_mgr errors{};
  info.err = jpeg_std_error(&errors);
  jpeg_create_decompress(&info);
  jpeg_mem_src(&info, file, size);
  jpeg_read_header(&info, TRUE);
  jpeg_start_decompress(&info);
  auto first = static_cast<JDIMENSION>(left);
  auto count = static_cast<JDIMENSION>(width);
  jpeg_crop_scanline(&info, &first, &count);
  jpeg_skip_scanlines(&info, top);
  std::vector<unsigned char> row(size_t{4} * count + 4);
  unsigned char* to = row.data() + 4;  // An aligned row would be written past the cache.
  for (long y = 0; y < height; ++y) jpeg_read_scanlines(&info, &to, 1);
  jpeg_destroy_decompress(&info);
}
