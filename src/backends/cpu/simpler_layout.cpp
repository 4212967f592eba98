#include "backends/cpu/simpler_layout.h"

#include <algorithm>

#include "pyflame_vision/core/limits.h"

namespace pyflame_vision::backends::cpu {
namespace {

using graph::Graph;
using graph::Node;

/// `tensor` with other sides and strides for [C, H, W]. `steps` are in units of `dtype`.
Tensor viewed(const Tensor& tensor, DType dtype, const Dims& sides, const Dims& steps) {
  const int axes = tensor.ndim() - 3;
  Dims strides = tensor.strides().slice(0, axes);
  for (int axis = 0; axis < axes; ++axis) strides[axis] = tensor.byte_stride(axis) / size_of(dtype);
  return {tensor.bytes(), dtype, tensor.shape().slice(0, axes) + sides, strides + steps,
          tensor.owner()};
}

bool holds_words(const Tensor& tensor) {
  return tensor.has_spare_channel() && tensor.ndim() == 3 && tensor.shape()[0] == 3 &&
         tensor.strides()[0] == 1 && tensor.strides()[1] % 4 == 0 && tensor.strides()[2] == 4;
}

// Pixels that only move need not be taken apart, if each is a word, as in Pillow's memory.
std::optional<Job> as_words(const Graph& graph, const Tensor& source, const Tensor& out) {
  const auto moves = [](const Node& node) { return std::holds_alternative<graph::Remap>(node); };
  if (!holds_words(source) || !holds_words(out) || !std::ranges::all_of(graph.nodes(), moves))
    return std::nullopt;
  const auto words = [](const Tensor& tensor) {
    return viewed(tensor, DType::int32, {1, tensor.shape()[1], tensor.shape()[2]},
                  {0, tensor.strides()[1] / 4, 1});
  };
  Job job{Graph(words(source)), words(out)};
  for (const Node& node : graph.nodes()) {
    graph::Remap remap = std::get<graph::Remap>(node);
    std::byte fill[4] = {{}, {}, {}, std::byte{255}};
    for (size_t c = 0; c < remap.fill.size(); ++c)
      store_value(remap.fill[c], DType::uint8, &fill[c]);
    if (!remap.fill.empty()) remap.fill = {load_value(fill, DType::int32)};
    job.graph.append(std::move(remap));
  }
  return job;
}

bool treats_channels_alike(const Node& node) {
  const auto& op = std::get<graph::Point>(node).op;
  if (const auto* arithmetic = std::get_if<graph::Arithmetic>(&op))
    return arithmetic->constants.size() == 1;
  return std::holds_alternative<graph::Cast>(op) || std::holds_alternative<graph::Curve>(op);
}

bool is_interleaved(const Tensor& tensor) {
  return tensor.strides()[-3] == 1 && tensor.strides()[-1] == tensor.shape()[-3];
}

bool rows_adjoin(const Tensor& tensor) {
  return tensor.strides()[-2] == tensor.strides()[-1] * tensor.shape()[-1];
}

// Where values do not depend on their position, longer rows spare most of the cost per row.
std::optional<Job> with_longer_rows(const Graph& graph, const Tensor& source, const Tensor& out) {
  const auto is_pointwise = [](const Node& node) {
    const auto* point = std::get_if<graph::Point>(&node);
    return point != nullptr && !point->operand.graph;
  };
  if (!std::ranges::all_of(graph.nodes(), is_pointwise)) return std::nullopt;
  const int64_t widest = limits().max_image_width.get();
  const int64_t height = graph.spec().size.height;
  const int64_t channels = graph.spec().channels;
  int64_t width = graph.spec().size.width;
  const bool joins_channels = channels > 1 && is_interleaved(source) && is_interleaved(out) &&
                              width * channels <= widest &&
                              std::ranges::all_of(graph.nodes(), treats_channels_alike);
  if (joins_channels) width *= channels;

  // Three channels of floats stay in the first-level cache.
  const int64_t longest = std::min<int64_t>(joins_channels ? 3072 : 1024, widest);
  int64_t rows =
      rows_adjoin(source) && rows_adjoin(out) ? std::clamp<int64_t>(longest / width, 1, height) : 1;
  while (height % rows != 0) --rows;
  if (rows == 1 && !joins_channels) return std::nullopt;

  const auto joined = [&](const Tensor& tensor) {
    const Dims& steps = tensor.strides();
    Tensor view = viewed(tensor, tensor.dtype(),
                         {joins_channels ? 1 : tensor.shape()[-3], height / rows, width * rows},
                         {steps[-3], steps[-2] * rows, joins_channels ? 1 : steps[-1]});
    if (tensor.has_spare_channel()) view.declare_spare_channel();
    return view;
  };
  Job job{Graph(joined(source)), joined(out)};
  for (const Node& node : graph.nodes()) job.graph.append(node);
  return job;
}

}  // namespace

std::optional<Job> with_simpler_layout(const Graph& graph, const Tensor& out) {
  const auto* source = std::get_if<Tensor>(&graph.source());
  if (source == nullptr || out.ndim() != source->ndim()) return std::nullopt;
  if (std::optional<Job> job = as_words(graph, *source, out)) return job;
  return with_longer_rows(graph, *source, out);
}

}  // namespace pyflame_vision::backends::cpu
