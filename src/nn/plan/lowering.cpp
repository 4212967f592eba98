#include "nn/plan/lowering.h"

#include <algorithm>
#include <unordered_map>

#include "nn/plan/steps.h"
#include "ops/numbers.h"

namespace pyflame_vision::nn {
namespace {

class Lowering {
 public:
  Program run(std::span<const Value> inputs, std::span<const Value> outputs) && {
    for (size_t i = 0; i < inputs.size(); ++i)
      views_.emplace(&inputs[i].node(),
                     program_.external(Buffer::Home::input, i, inputs[i].shape()));
    for (const Node* node : in_order(outputs)) {
      if (views_.contains(node)) continue;
      result_ = node;
      const View view =
          node->shape.product() == 0
              ? program_.allocate(node->shape)
              : std::visit([&](const auto& op) { return lower(op, *node); }, node->op);
      // What was fused has no other reader, so it too may have the result's view.
      for (const Node* fused = node; views_.emplace(fused, view), fused != result_;)
        fused = only_reader(fused);
    }
    for (size_t i = 0; i < outputs.size(); ++i)
      add_copy(program_, program_.external(Buffer::Home::output, i, outputs[i].shape()),
               view_of(outputs[i]));
    program_.lay_out_arena();
    return std::move(program_);
  }

 private:
  /// What the outputs need, in the order in which it was made.
  std::vector<const Node*> in_order(std::span<const Value> outputs) {
    std::vector<const Node*> nodes;
    const auto reach = [&](const Value& value, const Node* reader) {
      auto& readers = readers_[&value.node()];
      if (readers.empty()) nodes.push_back(&value.node());
      readers.push_back(reader);
    };
    for (const Value& output : outputs) reach(output, nullptr);
    for (size_t i = 0; i < nodes.size(); ++i)  // NOLINT(modernize-loop-convert): it grows.
      for (const Value& input : nodes[i]->inputs) reach(input, nodes[i]);
    std::sort(nodes.begin(), nodes.end(), [](auto* a, auto* b) { return a->serial < b->serial; });
    return nodes;
  }

  const Node* only_reader(const Node* node) const {
    const auto& readers = readers_.at(node);
    return readers.size() == 1 ? readers[0] : nullptr;
  }

  template <class T>
  const T* next_if() const {
    const Node* next = only_reader(result_);
    return next != nullptr ? std::get_if<T>(&next->op) : nullptr;
  }

  /// Moves `result_` past the nodes that a layer can take on.
  Tail take_tail(bool has_channels_in_axis_1, bool takes_residual) {
    Tail tail;
    if (const auto* norm = next_if<op::BatchNorm>(); norm != nullptr && has_channels_in_axis_1) {
      tail.norm = norm;
      result_ = only_reader(result_);
    }
    if (const auto* binary = next_if<op::Binary>();
        binary != nullptr && *binary == op::Binary::add && takes_residual) {
      const auto& terms = only_reader(result_)->inputs;
      const auto other = views_.find(&terms[&terms[0].node() == result_ ? 1 : 0].node());
      if (other == views_.end())
        return tail;  // That one comes later, and may take us as its residual.
      tail.residual = other->second;
      result_ = only_reader(result_);
    }
    if (const auto* activation = next_if<Activation>()) {
      tail.activation = *activation;
      result_ = only_reader(result_);
    }
    return tail;
  }

  const View& view_of(const Value& value) const { return views_.at(&value.node()); }
  const View& input_of(const Node& node, size_t index = 0) const {
    return view_of(node.inputs[index]);
  }

  View lower(const op::Input&, const Node& node) {
    fail("nn", "the result depends on a value of shape ", node.shape,
         " that is not among the inputs; was it kept from an earlier call?");
  }
  View lower(const op::Constant& constant, const Node&) {
    return program_.constant(ops::dense_as(constant.tensor(), DType::float32));
  }
  View lower(const op::Conv& conv, const Node& node) {
    return add_conv(program_, input_of(node), conv, node.shape,
                    take_tail(true, !is_depthwise(conv)));
  }
  View lower(const op::Linear& linear, const Node& node) {
    return add_linear(program_, input_of(node), linear, take_tail(node.shape.size() == 2, true));
  }
  View lower(const op::BatchNorm& norm, const Node& node) {
    return add_batch_norm(program_, input_of(node), norm);
  }
  View lower(const op::LayerNorm& norm, const Node& node) {
    return add_layer_norm(program_, input_of(node), norm);
  }
  View lower(const op::Softmax& softmax, const Node& node) {
    return add_softmax(program_, input_of(node), softmax);
  }
  View lower(const op::MatMul&, const Node& node) {
    return add_matmul(program_, input_of(node), input_of(node, 1));
  }
  View lower(const op::Pool& pool, const Node& node) {
    return add_pool(program_, input_of(node), pool);
  }
  View lower(const Activation& activation, const Node& node) {
    return add_activation(program_, input_of(node), activation);
  }

  View lower(op::Binary kind, const Node& node) {
    const View &a = input_of(node), &b = input_of(node, 1);
    const bool a_is_broadcast = std::holds_alternative<op::Expand>(node.inputs[0].node().op);
    const View out = program_.allocate(node.shape, (a_is_broadcast ? b : a).order());
    add_elementwise(program_, kind, out, a, b);
    return out;
  }

  View lower(const op::Concat& concat, const Node& node) {
    const View out = program_.allocate(node.shape, view_of(node.inputs.back()).order());
    int64_t start = 0;
    for (const Value& part : node.inputs) {
      add_copy(program_, out.narrowed(concat.axis, start, part.shape()[concat.axis]),
               view_of(part));
      start += part.shape()[concat.axis];
    }
    return out;
  }

  View lower(const op::Reshape&, const Node& node) {
    const std::optional<View> view = input_of(node).reshaped(node.shape);
    return view ? *view : *contiguous(program_, input_of(node)).reshaped(node.shape);
  }

  View lower(const op::Expand&, const Node& node) {
    const View& in = input_of(node);
    View out{in.buffer, in.offset, node.shape, {}};
    for (int axis = in.shape.size() - node.shape.size(); axis < in.shape.size(); ++axis)
      out.strides.push_back(axis < 0 || in.shape[axis] == 1 ? 0 : in.strides[axis]);
    return out;
  }

  View lower(const op::Permute& permute, const Node& node) {
    return input_of(node).permuted(permute.axes);
  }

  View lower(const op::Narrow& narrow, const Node& node) {
    View out = input_of(node).narrowed(narrow.axis, narrow.start, node.shape[narrow.axis]);
    out.strides[narrow.axis] *= narrow.step;
    return out;
  }

  Program program_;
  /// An output counts as a reader that is null.
  std::unordered_map<const Node*, std::vector<const Node*>> readers_;
  std::unordered_map<const Node*, View> views_;
  /// The last node that the steps being added compute.
  const Node* result_ = nullptr;
};

}  // namespace

Program lower(std::span<const Value> inputs, std::span<const Value> outputs) {
  return Lowering().run(inputs, outputs);
}

}  // namespace pyflame_vision::nn
