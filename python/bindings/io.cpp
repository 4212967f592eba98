#include "gil.h"
#include "pyflame_vision/core/error.h"
#include "pyflame_vision/io/file.h"
#include "read_options.h"

namespace pyflame_vision::python {

io::ReadOptions read_options(io::ImageReadMode mode, bool apply_exif_orientation,
                             nb::handle fallback) {
  return {mode, apply_exif_orientation,
          [fallback](const io::EncodedBytes& encoded, const io::ReadOptions& options) {
            const AcquireGil gil;
            try {
              return nb::cast<Image>(fallback(Tensor(encoded.bytes), Path{encoded.name},
                                              options.mode, options.apply_exif_orientation));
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

  module.def(
      "read_file", [](const Path& path) { return io::read_file(path.bytes); },
      nb::call_guard<ReleaseGil>());
  module.def("open_image", [](const Tensor& bytes, const Path& name, ImageReadMode mode,
                              bool apply_exif_orientation, const Fallback& fallback) {
    return io::open_image({bytes, name.bytes},
                          read_options(mode, apply_exif_orientation, fallback));
  });
}

}  // namespace pyflame_vision::python
