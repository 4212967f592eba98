#include "backends/cuda/kernels.h"

#include <array>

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
             settings, joined({"prelude", "real", "records", "elements"}), body);
  text += "\n}  // namespace device\n";
  for (size_t at; (at = text.find("#pragma GCC unroll")) != std::string::npos;)
    text.erase(at + 8, 4);
  return text;
}

std::string image_source(Variant variant) {
  const bool lean = !variant.wide && !variant.many_channels && !variant.full;
  return assemble(
      false,
      concat("using Value = ", variant.wide ? "double" : "float",
             ";\nconstexpr int kChannels = ", variant.many_channels ? kMostChannels : 4,
             ";\nconstexpr bool kLean = ", lean ? "true" : "false", ";\n"),
      concat(joined({"formulas", "sampler"}), "\nnamespace precise {\nusing Real = double;\n",
             joined({"real", "formulas", "sampler"}), "\n}  // namespace precise\n",
             joined({"points", "image_kernel"})));
}

/// Made when it is first asked for, and never destroyed.
template <auto Make>
const std::string& kept() {
  static const std::string& source = *new std::string(Make());
  return source;
}

}  // namespace

const std::string& image_kernel(Variant variant) {
  if (variant.wide && variant.many_channels)
    return kept<[] { return image_source({true, true}); }>();
  if (variant.many_channels) return kept<[] { return image_source({false, true}); }>();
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
  return {{"image, lean", image_kernel({})},
          {"image", image_kernel({.full = true})},
          {"image, doubles", image_kernel({.wide = true})},
          {"image, 64 channels", image_kernel({.many_channels = true})},
          {"image, 64 doubles", image_kernel({true, true})},
          {"reduce", reduce_kernel()},
          {"pool", pool_kernel(false)},
          {"pool, doubles", pool_kernel(true)},
          {"grid", grid_kernel(false)},
          {"grid, doubles", grid_kernel(true)}};
}
