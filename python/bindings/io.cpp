#include "gil.h"
#include "pyflame_vision/core/limits.h"
#include "pyflame_vision/io/file.h"
#include "pyflame_vision/io/pixels.h"
#include "pyflame_vision/io/unpack.h"
#include "pyflame_vision/io/write.h"
#include "read_options.h"

namespace pyflame_vision::python {

io::ReadOptions read_options(io::ImageReadMode mode, bool apply_exif_orientation,
                             nb::handle fallback) {
  return {
      mode, apply_exif_orientation,
      [fallback](const io::EncodedBytes& encoded, const io::ReadOptions& options) {
        const AcquireGil gil;
        try {
          return nb::cast<Image>(fallback(Tensor(encoded.bytes), Path{encoded.name}, options.mode,
                                          options.apply_exif_orientation, options.allow_truncated));
        } catch (const nb::python_error& error) {
          if (!error.matches(PyExc_Exception)) throw;
          fail<DecodeError>("decode_image", encoded.name, ": ", nb::str(error.value()).c_str());
        }
      }};
}

void bind_io(nb::module_& module) {
  using io::ImageReadMode;
  nb::enum_<ImageReadMode>(module, "ReadMode")
      .value("UNCHANGED", ImageReadMode::unchanged)
      .value("GRAY", ImageReadMode::gray)
      .value("GRAY_ALPHA", ImageReadMode::gray_alpha)
      .value("RGB", ImageReadMode::rgb)
      .value("RGB_ALPHA", ImageReadMode::rgb_alpha);

  nb::enum_<io::ImageFormat>(module, "ImageFormat")
      .value("JPEG", io::ImageFormat::jpeg)
      .value("PNG", io::ImageFormat::png)
      .value("WEBP", io::ImageFormat::webp);

  const auto without_gil = nb::call_guard<ReleaseGil>();
  module.def(
      "read_file", [](const Path& path) { return io::read_file(path.bytes); }, without_gil);
  module.def(
      "write_file",
      [](const Path& path, const Tensor& bytes) { io::write_file(path.bytes, bytes); },
      without_gil);
  module.def("check_header_size",
             [](int64_t height, int64_t width) { check_image_size("header", height, width); });
  module.def("decode_opened", nb::overload_cast<Image>(io::decode_image), without_gil);
  module.def("unpack_gif_frame", io::unpack_gif_frame, without_gil);
  nb::class_<io::TiffStrips>(module, "TiffStrips")
      .def(nb::init<std::vector<int64_t>, std::vector<int64_t>, int64_t, bool, bool>());
  module.def("unpack_tiff_strips", io::unpack_tiff_strips, without_gil);

  module.def("encode_jpeg", io::encode_jpeg, without_gil);
  module.def("encode_png", io::encode_png, without_gil);
  module.def("encode_image", io::encode_image, without_gil);

  module.def("open_image", [](const Tensor& bytes, const Path& name, ImageReadMode mode,
                              bool apply_exif_orientation, bool allow_truncated, int reduce_to,
                              const Fallback& fallback) {
    io::ReadOptions options = read_options(mode, apply_exif_orientation, fallback);
    options.allow_truncated = allow_truncated;
    options.reduce_to = reduce_to;
    return io::open_image({bytes, name.bytes}, options);
  });
  module.def(
      "open_pixels", [](const Tensor& pixels, const std::string& stored_mode,
                        const nb::bytes& palette, int bits, int orientation, ImageReadMode mode) {
        const auto* colours = static_cast<const uint8_t*>(palette.data());
        return io::open_pixels(
            {pixels, stored_mode, {colours, colours + palette.size()}, bits, orientation}, mode);
      });
}

}  // namespace pyflame_vision::python
