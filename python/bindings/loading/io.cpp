#include <cerrno>

#include "gil.h"
#include "pyflame_vision/core/limits.h"
#include "pyflame_vision/io/file.h"
#include "pyflame_vision/io/pixels.h"
#include "pyflame_vision/io/sound_jpeg.h"
#include "pyflame_vision/io/write.h"
#include "read_options.h"

namespace pyflame_vision::python {
namespace {

[[noreturn]] void rethrow_for(const io::EncodedBytes& encoded, const nb::python_error& error) {
  if (error.matches(PyExc_MemoryError)) throw std::bad_alloc();
  if (int code = 0; error.matches(PyExc_OSError) &&
                    nb::try_cast(error.value().attr("errno"), code) &&
                    (code == EMFILE || code == ENFILE || code == ENOMEM))
    throw FileError(code, encoded.name);
  fail<DecodeError>("decode_image", encoded.name, ": ", nb::str(error.value()).c_str());
}

std::pair<Image, std::string> open_with_format(const Tensor& bytes, const Path& name,
                                               io::ImageReadMode mode, bool apply_exif_orientation,
                                               bool allow_truncated, int reduce_to,
                                               std::optional<std::vector<std::string>> formats,
                                               std::optional<io::ValueRange> value_range,
                                               const Fallback& fallback) {
  const io::EncodedBytes encoded{bytes, name.bytes};
  std::string format(io::native_format(encoded));
  io::ReadOptions options = read_options(mode, apply_exif_orientation, fallback, &format);
  options.allow_truncated = allow_truncated;
  options.reduce_to = reduce_to;
  options.formats = std::move(formats);
  options.value_range = value_range;
  std::optional<ReleaseGil> released;
  if (format == "TIFF" || format == "PNG") released.emplace();  // These may be decoded here.
  Image image = io::open_image(encoded, options);
  released.reset();
  return {std::move(image), format};
}

}  // namespace

io::ReadOptions read_options(io::ImageReadMode mode, bool apply_exif_orientation,
                             nb::handle fallback, std::string* format) {
  return {mode, apply_exif_orientation,
          [fallback, format](const io::EncodedBytes& encoded, const io::ReadOptions& options) {
            const AcquireGil gil;
            try {
              auto opened = nb::cast<std::pair<Image, std::string>>(
                  fallback(Tensor(encoded.bytes), std::string(io::native_format(encoded)),
                           options.mode, options.apply_exif_orientation, options.allow_truncated,
                           options.formats, options.value_range));
              if (format != nullptr) *format = opened.second;
              return std::move(opened.first);
            } catch (const nb::python_error& error) {
              if (!error.matches(PyExc_Exception)) throw;
              rethrow_for(encoded, error);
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
  module.def("native_format", [](const Tensor& bytes) { return io::native_format({bytes, {}}); });
  module.def("finite_range", io::finite_range, without_gil);

  module.def("encode_jpeg", io::encode_jpeg, without_gil);
  module.def("encode_png", io::encode_png, without_gil);
  module.def("encode_image", io::encode_image, without_gil);

  module.def("open_image", open_with_format, nb::arg("bytes"), nb::arg("name"), nb::arg("mode"),
             nb::arg("apply_exif_orientation"), nb::arg("allow_truncated"), nb::arg("reduce_to"),
             nb::arg("formats").none(), nb::arg("value_range").none(), nb::arg("fallback"));
  module.def(
      "open_sound_jpeg",
      [](const Tensor& bytes, ImageReadMode mode) {
        return io::open_sound_jpeg({bytes, "an image"}, mode);
      },
      without_gil);
  module.def(
      "open_pixels",
      [](const Tensor& pixels, const std::string& stored_mode, const nb::bytes& palette, int bits,
         int orientation, ImageReadMode mode, std::optional<io::ValueRange> value_range) {
        const auto* colours = static_cast<const uint8_t*>(palette.data());
        return io::open_pixels(
            {pixels, stored_mode, {colours, colours + palette.size()}, bits, orientation}, mode,
            value_range);
      },
      nb::arg("pixels"), nb::arg("stored_mode"), nb::arg("palette"), nb::arg("bits"),
      nb::arg("orientation"), nb::arg("mode"), nb::arg("value_range").none());
}

}  // namespace pyflame_vision::python
