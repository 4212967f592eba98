#include "pyflame_vision/io/build.h"

#include <hwy/highway.h>
#include <libdeflate.h>
#include <png.h>
#include <tiffio.h>
#include <webp/decode.h>

#include "io/jpeg/session.h"

namespace pyflame_vision::io {

BuildFacts build_facts() {
  BuildFacts facts{};
#ifdef __clang__
  facts.compiler = concat("Clang ", __clang_major__, '.', __clang_minor__);
#else
  facts.compiler = concat("GCC ", __GNUC__, '.', __GNUC_MINOR__);
#endif
#ifdef __OPTIMIZE__
  facts.is_optimised = true;
#endif
#ifdef WITH_SIMD
  facts.libjpeg_has_simd = true;
#endif
  constexpr int kJpeg = LIBJPEG_TURBO_VERSION_NUMBER;
  const int webp = WebPGetDecoderVersion();
  const std::string tiff = TIFFGetVersion();  // "LIBTIFF, Version 4.5.0", then more lines.
  const std::string tiff_line = tiff.substr(0, tiff.find('\n'));
  facts.libraries = {
      {"highway", concat(HWY_MAJOR, '.', HWY_MINOR, '.', HWY_PATCH)},
      {"libdeflate", LIBDEFLATE_VERSION_STRING},
      {"libjpeg-turbo", concat(kJpeg / 1'000'000, '.', kJpeg / 1000 % 1000, '.', kJpeg % 1000)},
      {"libpng", png_get_libpng_ver(nullptr)},
      {"libtiff", tiff_line.substr(tiff_line.rfind(' ') + 1)},
      {"libwebp", concat(webp >> 16, '.', webp >> 8 & 255, '.', webp & 255)}};
  return facts;
}

}  // namespace pyflame_vision::io
