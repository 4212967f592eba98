#include <png.h>

#include <bit>
#include <cstdio>
#include <vector>

#include "io/encoder.h"
#include "io/png/memory.h"

namespace pyflame_vision::io {
namespace {

/// A libpng writer that appends to a vector of ours.
struct PngWriter {
  PngWriter() = default;
  PngWriter(const PngWriter&) = delete;
  PngWriter& operator=(const PngWriter&) = delete;
  ~PngWriter() { png_destroy_write_struct(&png, &info); }

  static void on_error(png_structp png, png_const_charp text) {
    auto& writer = *static_cast<PngWriter*>(png_get_error_ptr(png));
    std::snprintf(writer.message, sizeof(writer.message), "%s", text);
    png_longjmp(png, 1);
  }

  static void append(png_structp png, png_bytep data, size_t count) {
    std::vector<uint8_t>& bytes = *static_cast<PngWriter*>(png_get_io_ptr(png))->bytes;
    bytes.insert(bytes.end(), data, data + count);
  }

  void write(const Tensor& pixels, int level) {
    constexpr int kByChannels[] = {PNG_COLOR_TYPE_GRAY, PNG_COLOR_TYPE_GRAY_ALPHA,
                                   PNG_COLOR_TYPE_RGB, PNG_COLOR_TYPE_RGB_ALPHA};
    png = png_create_write_struct_2(
        PNG_LIBPNG_VER_STRING, this, on_error, [](png_structp, png_const_charp) {}, &memory,
        PngMemory::take, PngMemory::release);
    info = png_create_info_struct(png);
    if (info == nullptr) throw std::bad_alloc();
    if (setjmp(png_jmpbuf(png)) != 0) {
      if (memory.ran_out) throw std::bad_alloc();
      fail("encode_png", message);
    }
    png_set_write_fn(png, this, append, [](png_structp) {});
    png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);  // Ours are checked already.
    png_set_IHDR(png, info, pixels.shape()[1], pixels.shape()[0], 8 * size_of(pixels.dtype()),
                 kByChannels[pixels.shape()[2] - 1], PNG_INTERLACE_NONE,
                 PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
    png_set_compression_level(png, level);
    png_write_info(png, info);
    if (std::endian::native == std::endian::little) png_set_swap(png);
    for (int64_t y = 0; y < pixels.shape()[0]; ++y)
      png_write_row(png, reinterpret_cast<png_bytep>(pixels.bytes()) + y * pixels.byte_stride(0));
    png_write_end(png, info);
  }

  PngMemory memory;
  png_structp png = nullptr;
  png_infop info = nullptr;
  char message[256]{};
  std::shared_ptr<std::vector<uint8_t>> bytes = std::make_shared<std::vector<uint8_t>>();
};

}  // namespace

Tensor encode_png(const Tensor& image, int compression_level) {
  if (compression_level < 0 || compression_level > 9)
    fail("encode_png", "compression_level must be between 0 and 9, got ", compression_level);
  PngWriter writer;
  writer.write(interleaved_for("encode_png", image, /*takes_uint16=*/true), compression_level);
  return {writer.bytes->data(), DType::uint8, {std::ssize(*writer.bytes)}, {1}, writer.bytes};
}

}  // namespace pyflame_vision::io
