#include "pyflame_vision/runtime/evaluate.h"

#include <hwy/targets.h>

#include "backends/backend.h"
#include "passes/plan.h"
#include "pyflame_vision/core/error.h"

namespace pyflame_vision {
namespace {

// Between the shape that users see and the graph's [..., C, H, W].
Tensor as_graph_axes(const Image& image, const Tensor& tensor) {
  if (!image.has_channel_axis && image.channels() == 1) return tensor.unsqueeze(-3);
  return image.channels_last() ? tensor.move_axis(-1, -3) : tensor;
}

Tensor as_user_axes(const Image& image, const Tensor& tensor) {
  if (!image.has_channel_axis) return tensor.select(-3, 0);
  return image.channels_last() ? tensor.move_axis(-3, -1) : tensor;
}

bool share_memory(const Tensor& a, const Tensor& b) {
  return a.begin() < b.end() && b.begin() < a.end();
}

void run(const Image& image, const Tensor& out, Backend backend) {
  const bool vectorised = backend == Backend::cpu && backends::cpu_backend().available();
  (vectorised ? backends::cpu_backend() : backends::reference_backend())
      .run(image.graph, as_graph_axes(image, out));
}

}  // namespace

Tensor evaluate(const Image& image, Backend backend) {
  Tensor out = Tensor::empty(image.shape(), image.dtype());
  run(image, out, backend);
  return out;
}

void evaluate_into(const Image& image, const Tensor& out, Backend backend) {
  if (out.shape() != image.shape() || out.dtype() != image.dtype())
    fail("out", "the result is ", image.shape(), ' ', image.dtype(), ", but out is ", out.shape(),
         ' ', out.dtype());
  if (out.read_only()) fail("out", "out is read-only");
  for (int axis = 0; axis < out.ndim(); ++axis)
    if (out.strides()[axis] == 0 && out.shape()[axis] > 1 && out.numel() > 0)
      fail("out", "axis ", axis, " of out is broadcast, so its elements share memory");
  const auto* source = std::get_if<Tensor>(&image.graph.source());
  if (source == nullptr || !share_memory(*source, out)) return run(image, out, backend);
  Image copy(as_graph_axes(image, evaluate(image, backend)));
  run(copy, as_graph_axes(image, out), backend);
}

std::optional<Tensor> view_of(const Image& image) {
  const auto* source = std::get_if<Tensor>(&image.graph.source());
  if (source == nullptr) return std::nullopt;
  Tensor view = *source;
  for (const graph::Node& node : image.graph.nodes()) {
    const auto* crop = std::get_if<graph::Remap>(&node);
    if (crop == nullptr || crop->transpose || !crop->rows.is_range() || !crop->columns.is_range())
      return std::nullopt;
    view = view.narrow(-2, crop->rows[0], crop->rows.size())
               .narrow(-1, crop->columns[0], crop->columns.size());
  }
  return as_user_axes(image, view);
}

std::string explain(const Image& image) {
  return passes::describe(image.graph, passes::make_plan(image.graph));
}

std::vector<std::string> vector_targets() {
  std::vector<std::string> names;
  for (const int64_t target : backends::cpu_targets()) names.emplace_back(hwy::TargetName(target));
  return names;
}

void use_vector_target(const std::string& name) {
  if (name.empty()) return hwy::SetSupportedTargetsForTest(0);
  for (const int64_t target : backends::cpu_targets())
    if (name == hwy::TargetName(target)) return hwy::SetSupportedTargetsForTest(target);
  fail("use_vector_target", "'", name, "' is not among this machine's targets");
}

}  // namespace pyflame_vision
