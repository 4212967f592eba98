#include "pyflame_vision/graph/graph.h"

#include "pyflame_vision/core/image_tensor.h"
#include "pyflame_vision/core/limits.h"

namespace pyflame_vision::graph {

ImageSpec output_of(const Node& node, const ImageSpec& input) {
  return std::visit([&](const auto& kind) { return kind.output(input); }, node);
}

std::ostream& operator<<(std::ostream& out, const Node& node) {
  std::visit([&](const auto& kind) { out << kind; }, node);
  return out;
}

Graph::Graph(Source source) : source_(std::move(source)) {
  if (auto* tensor = std::get_if<Tensor>(&source_)) {
    ImageTensor::validate(tensor->shape(), "image");
    if (tensor->ndim() == 2) *tensor = tensor->unsqueeze(0);
    const Dims& shape = tensor->shape();
    batch_shape_ = ImageTensor::batch_shape(shape);
    source_spec_ = {ImageTensor::num_channels(shape),
                    {ImageTensor::height(shape), ImageTensor::width(shape)},
                    tensor->dtype()};
  } else {
    source_spec_ = std::get<1>(source_)->spec();
  }
  spec_ = source_spec_;
}

void Graph::append(Node node) {
  if (const auto* remap = std::get_if<Remap>(&node); remap && remap->is_identity(spec_.size))
    return;
  limits().max_graph_nodes.check("graph", "the number of pending steps", std::ssize(nodes_) + 1);
  const ImageSpec next = output_of(node, spec_);
  check_image_size("graph", next.size.height, next.size.width);
  constexpr size_t kUsualNodes = 8;
  nodes_.reserve(kUsualNodes);
  nodes_.push_back(std::move(node));
  spec_ = next;
}

}  // namespace pyflame_vision::graph
