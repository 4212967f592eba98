#include "pyflame_vision/graph/warp.h"

#include "pyflame_vision/core/error.h"

namespace pyflame_vision::graph {

ImageSpec Warp::output(const ImageSpec& spec) const {
  const bool dtype_fits = sampling == Sampling::nearest || spec.dtype == DType::uint8 ||
                          spec.dtype == working_dtype(spec.dtype);
  if (spec.size != input || !dtype_fits || (!fill.empty() && std::ssize(fill) != spec.channels))
    fail("Warp", *this, " does not fit ", spec);
  // Gathers take 32-bit indices.
  if (int64_t{input.height} * input.width > INT32_MAX)
    fail("Warp", "an image of ", input, " is too large to warp");
  if (window.top < 0 || window.left < 0 || window.bottom() > canvas.height ||
      window.right() > canvas.width)
    fail("Warp", window, " leaves a canvas of ", canvas);
  if (displacement && (displacement->shape() != Dims{canvas.height, canvas.width, 2} ||
                       displacement->dtype() != DType::float32 || !displacement->is_contiguous()))
    fail("Warp", "a displacement of ", displacement->shape(), " does not fit a canvas of ", canvas);
  return {spec.channels, window.size(), spec.dtype};
}

Warp Warp::narrowed(Rect output) const {
  Warp result = *this;
  result.window = {window.top + output.top, window.left + output.left, output.height, output.width};
  return result;
}

std::ostream& operator<<(std::ostream& out, const Warp& warp) {
  constexpr const char* kNames[] = {"nearest", "bilinear", "bicubic"};
  const char* matrix = warp.projective ? "perspective" : "affine";
  return out << "warp " << warp.input << " to " << warp.window << ", "
             << (warp.displacement ? "elastic" : matrix) << ", "
             << kNames[static_cast<int>(warp.sampling)];
}

}  // namespace pyflame_vision::graph
