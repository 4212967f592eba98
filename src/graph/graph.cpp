#include "pyflame_vision/graph/graph.h"

#include <algorithm>

#include "graph/pending_size.h"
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
  } else if (is_encoded(source_)) {
    source_spec_ = std::get<std::shared_ptr<const EncodedImage>>(source_)->spec();
  } else {
    const Graph& input = std::get<std::shared_ptr<const Derived>>(source_)->input;
    check_image_size("graph", input.spec_.size.height, input.spec_.size.width);
    batch_shape_ = input.batch_shape_;
    source_spec_ = input.spec_;
    node_count_ = input.node_count_ + 1;
    limits().max_graph_nodes.check("graph", "the number of pending steps", node_count_);
  }
  spec_ = source_spec_;
}

void Graph::append(Node node) {
  if (const auto* remap = std::get_if<Remap>(&node); remap && remap->is_identity(spec_.size)) {
    ++node_count_;  // It is not kept, but callers see that a step ran, and so copy a picture.
    return;
  }
  limits().max_graph_nodes.check("graph", "the number of pending steps", node_count_ + 1);
  if (!nodes_.empty() && std::holds_alternative<Reduce>(nodes_.back())) share();
  if (const auto* point = std::get_if<Point>(&node); point && point->operand.graph) {
    const Dims& theirs = point->operand.graph->batch_shape();
    if (theirs.product() != 1 && theirs.product() != batch_shape_.product())
      fail("graph", "an operand's batch ", theirs, " does not fit the batch ", batch_shape_);
  }
  const ImageSpec next = output_of(node, spec_);
  check_pending_size("graph", next.size.height, next.size.width);
  constexpr size_t kUsualNodes = 8;
  nodes_.reserve(kUsualNodes);
  nodes_.push_back(std::move(node));
  spec_ = next;
  ++node_count_;
}

Device Graph::device() const {
  if (const auto* derived = std::get_if<std::shared_ptr<const Derived>>(&source_))
    return (*derived)->input.device();
  return is_encoded(source_) ? kCpu : std::get<Tensor>(source_).device();
}

void Graph::share() {
  const bool costs_nothing =
      !is_encoded(source_) && std::all_of(nodes_.begin(), nodes_.end(), [](const Node& node) {
        const auto* remap = std::get_if<Remap>(&node);
        return remap != nullptr && remap->is_crop();
      });
  if (!costs_nothing) append_barrier(nullptr);
}

void Graph::append_barrier(std::shared_ptr<const Barrier> barrier) {
  *this = Graph(std::make_shared<const Derived>(Derived{*this, std::move(barrier)}));
}

}  // namespace pyflame_vision::graph
