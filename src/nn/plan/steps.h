#pragma once

// Each of these adds the steps of one kind of layer to a program, and returns its output.

#include "nn/kernels/kernels.h"
#include "nn/plan/program.h"

namespace pyflame_vision::nn {

/// What is fused behind a convolution or a linear layer, in this order.
struct Tail {
  const op::BatchNorm* norm = nullptr;
  std::optional<View> residual = {};
  Activation activation = {};
};

inline const Dims kChannelsLast{0, 2, 3, 1};

void add_elementwise(Program& program, op::Binary kind, const View& out, const View& a,
                     const View& b);
inline void add_copy(Program& program, const View& out, const View& in) {
  add_elementwise(program, op::Binary::first, out, in, in);
}

/// The view, or a copy of it, that is dense in this order of axes and has slack.
View dense_in(Program& program, const View& view, const Dims& order);
View contiguous(Program& program, const View& view);

View add_activation(Program& program, const View& in, Activation activation);
View add_batch_norm(Program& program, const View& in, const op::BatchNorm& norm);
View add_layer_norm(Program& program, const View& in, const op::LayerNorm& norm);
View add_softmax(Program& program, const View& in, const op::Softmax& softmax);
View add_pool(Program& program, const View& in, const op::Pool& pool);

/// A depthwise convolution takes no residual.
bool is_depthwise(const op::Conv& conv);
View add_conv(Program& program, const View& in, const op::Conv& conv, const Dims& shape, Tail tail);
View add_linear(Program& program, const View& in, const op::Linear& linear, Tail tail);
View add_matmul(Program& program, const View& a, const View& b);

/// Items per task, so that a task has about `work` of what an item has `each` of.
inline int64_t items_per_task(int64_t each, int64_t work = 1 << 14) {
  return std::max<int64_t>(work / std::max<int64_t>(each, 1), 1);
}

inline Range part_of(int64_t count, int64_t size, int64_t index) {
  return {index * size, std::min(count, (index + 1) * size)};
}

}  // namespace pyflame_vision::nn
