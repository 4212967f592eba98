#include "backends/cuda/kernels.h"

#include <map>

#include "backends/cuda/device_files.h"
#include "pyflame_vision/cuda/cuda.h"

namespace pyflame_vision::backends::cuda {
namespace {

std::string joined(std::initializer_list<const char*> files) {
  std::string text;
  for (const char* name : files) text += concat("\n// ==== ", name, " ====\n", device_file(name));
  return text;
}

std::string assemble(bool real_is_double, const std::string& settings, const std::string& body) {
  std::string text =
      concat("namespace device {\n\nusing Real = ", real_is_double ? "double" : "float", ";\n",
             settings, joined({"integers", "prelude", "real", "records", "elements"}), body);
  text += "\n}  // namespace device\n";
  for (size_t at; (at = text.find("#pragma GCC unroll")) != std::string::npos;)
    text.erase(at + 8, 4);
  return text;
}

std::string image_source(Variant variant) {
  const bool lean = !variant.wide && !variant.full;
  return assemble(
      false,
      concat("using Value = ", variant.wide ? "double" : "float",
             ";\nconstexpr bool kLean = ", lean ? "true" : "false", ";\n"),
      concat(joined({"formulas", "sampler"}), "\nnamespace precise {\nusing Real = double;\n",
             joined({"real", "formulas", "sampler"}), "\n}  // namespace precise\n",
             joined({"points", "image_kernel"})));
}

std::string band_source(BandVariant variant) {
  return concat("namespace device {\n\nconstexpr int kPixelBytes = ", variant.pixel_bytes,
                ";\nconstexpr int kParts = ", variant.has_wide_weights ? 2 : 1, ";\n",
                joined({"integers", "band_records", "band_sums", "band_kernel"}),
                "\n}  // namespace device\n");
}

const std::map<BandVariant, std::string>& band_sources() {
  static const auto& sources = *[] {
    auto* made = new std::map<BandVariant, std::string>;
    for (const int pixel_bytes : {1, 3, 4})
      for (const bool wide : {false, true})
        (*made)[{pixel_bytes, wide}] = band_source({pixel_bytes, wide});
    return made;
  }();
  return sources;
}

/// Made when it is first asked for, and never destroyed.
template <auto Make>
const std::string& kept() {
  static const std::string& source = *new std::string(Make());
  return source;
}

}  // namespace

const std::string& band_kernel(BandVariant variant) { return band_sources().at(variant); }

const std::string& image_kernel(Variant variant) {
  if (variant.wide) return kept<[] { return image_source({true}); }>();
  return variant.full ? kept<[] { return image_source({.full = true}); }>()
                      : kept<[] { return image_source({}); }>();
}

const std::string& reduce_kernel() {
  return kept<[] { return assemble(false, "", joined({"tone_tables", "reduce_kernel"})); }>();
}

const std::string& pool_kernel(bool in_doubles) {
  static constexpr auto kSource = [](bool doubles) {
    return assemble(doubles, "", joined({"pool_kernel"}));
  };
  return in_doubles ? kept<[] { return kSource(true); }>() : kept<[] { return kSource(false); }>();
}

const std::string& grid_kernel(bool in_doubles) {
  static constexpr auto kSource = [](bool doubles) {
    return assemble(doubles, "", joined({"formulas", "sampler", "grid", "grid_kernel"}));
  };
  return in_doubles ? kept<[] { return kSource(true); }>() : kept<[] { return kSource(false); }>();
}

Planes planes_of(const Tensor& tensor, Home home, int64_t start) {
  const auto side = [&](int axis) { return static_cast<int>(tensor.shape()[axis]); };
  Planes planes{start,
                home,
                tensor.dtype(),
                side(-3),
                side(-2),
                side(-1),
                tensor.ndim() - 3,
                tensor.byte_stride(-3),
                tensor.byte_stride(-2),
                tensor.byte_stride(-1),
                {},
                {},
                0};
  for (int axis = 0; axis < planes.batch_axes; ++axis) {
    planes.batch_shape[axis] = tensor.shape()[axis];
    planes.batch_strides[axis] = tensor.byte_stride(axis);
  }
  return planes;
}

}  // namespace pyflame_vision::backends::cuda

std::vector<std::pair<std::string, std::string>> pyflame_vision::cuda::kernel_sources() {
  using namespace backends::cuda;
  std::vector<std::pair<std::string, std::string>> sources{
      {"image, lean", image_kernel({})},
      {"image", image_kernel({.full = true})},
      {"image, doubles", image_kernel({.wide = true})},
      {"reduce", reduce_kernel()},
      {"pool", pool_kernel(false)},
      {"pool, doubles", pool_kernel(true)},
      {"grid", grid_kernel(false)},
      {"grid, doubles", grid_kernel(true)}};
  for (const auto& [variant, source] : band_sources())
    sources.emplace_back(concat("band, ",
                                variant.pixel_bytes == 1   ? "planar"
                                : variant.pixel_bytes == 3 ? "RGB"
                                                           : "RGBA",
                                variant.has_wide_weights ? ", Pillow's weights" : ""),
                         source);
  return sources;
}
