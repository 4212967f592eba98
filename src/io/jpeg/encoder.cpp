#include <vector>

#include "io/encoder.h"
#include "io/jpeg/session.h"

// It needs jpeglib.h before it.
#include <jerror.h>

namespace pyflame_vision::io {
namespace {

/// A libjpeg compressor that writes to a vector of ours.
struct Compressor {
  Compressor() = default;
  Compressor(const Compressor&) = delete;
  Compressor& operator=(const Compressor&) = delete;
  ~Compressor() { jpeg_destroy_compress(&info); }

  static Compressor& of(void* client_data) { return *static_cast<Compressor*>(client_data); }

  [[noreturn]] static void on_error(j_common_ptr common) {
    common->err->format_message(common, of(common->client_data).message);
    std::longjmp(of(common->client_data).escape, 1);
  }

  static boolean grow(j_compress_ptr compress) {
    std::vector<uint8_t>& bytes = *of(compress->client_data).bytes;
    const size_t used = bytes.size();
    bytes.resize(2 * used + (1 << 14));
    compress->dest->next_output_byte = &bytes[used];
    compress->dest->free_in_buffer = bytes.size() - used;
    return TRUE;
  }

  void write(const Tensor& pixels, int quality) {
    info.err = jpeg_std_error(&errors);
    info.client_data = this;
    errors.error_exit = on_error;
    if (setjmp(escape) != 0) {
      if (errors.msg_code == JERR_OUT_OF_MEMORY) throw std::bad_alloc();
      fail("encode_jpeg", message);
    }
    jpeg_create_compress(&info);
    info.dest = &destination;
    info.image_height = pixels.shape()[0];
    info.image_width = pixels.shape()[1];
    info.input_components = static_cast<int>(pixels.shape()[2]);
    info.in_color_space = info.input_components == 1 ? JCS_GRAYSCALE : JCS_RGB;
    jpeg_set_defaults(&info);
    jpeg_set_quality(&info, quality, TRUE);
    jpeg_start_compress(&info, TRUE);
    while (info.next_scanline < info.image_height) {
      uint8_t* row = pixels.data<uint8_t>() + info.next_scanline * pixels.byte_stride(0);
      jpeg_write_scanlines(&info, &row, 1);
    }
    jpeg_finish_compress(&info);
  }

  jpeg_compress_struct info{};
  jpeg_error_mgr errors{};
  jpeg_destination_mgr destination{nullptr, 0, [](j_compress_ptr compress) { grow(compress); },
                                   grow, [](j_compress_ptr) {}};
  std::jmp_buf escape{};
  char message[JMSG_LENGTH_MAX]{};
  std::shared_ptr<std::vector<uint8_t>> bytes = std::make_shared<std::vector<uint8_t>>();
};

}  // namespace

Tensor encode_jpeg(const Tensor& image, int quality) {
  check_quality("encode_jpeg", quality);
  const Tensor pixels = interleaved_for("encode_jpeg", image);
  if (pixels.shape()[2] % 2 == 0)
    fail("encode_jpeg", "a JPEG has 1 or 3 channels and no alpha, got shape ", image.shape());
  Compressor compressor;
  compressor.write(pixels, quality);
  const auto size =
      static_cast<int64_t>(compressor.bytes->size() - compressor.destination.free_in_buffer);
  return {compressor.bytes->data(), DType::uint8, {size}, {1}, compressor.bytes};
}

}  // namespace pyflame_vision::io
