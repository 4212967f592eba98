#include <algorithm>
#include <cmath>

#include "nn/plan/packing.h"
#include "nn/plan/steps.h"

namespace pyflame_vision::nn {
namespace {

struct Loop {
  int64_t count;
  std::array<int64_t, 3> strides;
};

/// In the output's order, with neighbours joined where all three views allow; at least two.
std::vector<Loop> loops_over(const std::array<View, 3>& views) {
  std::vector<Loop> loops(2, Loop{1, {}});
  for (const int64_t each : views[0].order()) {
    const auto axis = static_cast<int>(each);
    const Loop loop{views[0].shape[axis],
                    {views[0].strides[axis], views[1].strides[axis], views[2].strides[axis]}};
    if (loop.count == 1) continue;
    bool joins = true;
    for (int i = 0; i < 3; ++i)
      joins = joins && loops.back().strides[i] == loop.strides[i] * loop.count;
    if (joins)
      loops.back() = {loops.back().count * loop.count, loop.strides};
    else
      loops.push_back(loop);
  }
  // Three colours are too few for the inner loop.
  Loop &outer = loops[loops.size() - 2], &inner = loops.back();
  if (inner.count < 8 && outer.count > inner.count) std::swap(outer, inner);
  return loops;
}

/// Calls `row(in, out, count)` on each run of the last axis.
template <class Row>
View add_rows(Program& program, const char* label, const View& given, Row row) {
  const View in = contiguous(program, given);
  const View out = program.allocate(in.shape);
  const int64_t count = in.shape[-1], rows = in.shape.product() / count,
                each = items_per_task(count);
  program.add({label, divided_up(rows, each),
               [=](const Frame& frame, int64_t task) {
                 const Range range = part_of(rows, each, task);
                 for (int64_t i = range.begin; i < range.end; ++i)
                   row(frame[in] + i * count, frame[out] + i * count, count);
               }},
              {in, out});
  return out;
}

}  // namespace

void add_elementwise(Program& program, op::Binary kind, const View& out, const View& a,
                     const View& b) {
  if (out.shape.product() == 0) return;
  const std::array views{out, a, b};
  std::vector<Loop> loops = loops_over(views);
  const Loop inner = loops.back(), outer = loops[loops.size() - 2];
  loops.resize(loops.size() - 2);
  const int64_t columns = std::min(inner.count, items_per_task(std::min<int64_t>(outer.count, 8)));
  const int64_t rows = items_per_task(columns);
  const int64_t across = divided_up(inner.count, columns), down = divided_up(outer.count, rows);
  const auto run = [=, combine = row_kernels().combine](const Frame& frame, int64_t task) {
    const Range xs = part_of(inner.count, columns, task % across);
    const Range ys = part_of(outer.count, rows, task / across % down);
    Walk walk{{}, outer.strides, inner.strides, ys.end - ys.begin, xs.end - xs.begin};
    for (int i = 0; i < 3; ++i) {
      walk.start[i] = frame[views[i]] + ys.begin * outer.strides[i] + xs.begin * inner.strides[i];
      int64_t rest = task / across / down;
      for (auto loop = loops.rbegin(); loop != loops.rend(); rest /= loop++->count)
        walk.start[i] += rest % loop->count * loop->strides[i];
    }
    combine(kind, walk);
  };
  constexpr const char* kNames[] = {"add ", "subtract ", "multiply ", "divide ", "copy "};
  program.add({concat(kNames[static_cast<int>(kind)], out.shape),
               out.shape.product() / inner.count / outer.count * across * down, run},
              {out, a, b});
}

View dense_in(Program& program, const View& view, const Dims& order) {
  if (program.has_slack(view) && view.permuted(order).is_contiguous()) return view;
  const View copy = program.allocate(view.shape, order);
  add_copy(program, copy, view);
  return copy;
}

View contiguous(Program& program, const View& view) {
  Dims order;
  for (int axis = 0; axis < view.shape.size(); ++axis) order.push_back(axis);
  return dense_in(program, view, order);
}

View add_activation(Program& program, const View& given, Activation activation) {
  const View in = dense_in(program, given, given.order());
  const View out = program.allocate(in.shape, given.order());
  const int64_t count = in.shape.product(), each = items_per_task(1);
  program.add({concat("activation ", in.shape), divided_up(count, each),
               [=, activate = row_kernels().activate](const Frame& frame, int64_t task) {
                 const auto [begin, end] = part_of(count, each, task);
                 activate(activation, frame[in] + begin, frame[out] + begin, end - begin);
               }},
              {in, out});
  return out;
}

View add_batch_norm(Program& program, const View& in, const op::BatchNorm& norm) {
  const Affine affine = folded(in.shape[1], std::nullopt, &norm);
  const auto along_channels = [&](const Tensor& values) {
    View view = program.constant(values);
    view.shape = view.strides = in.shape;
    for (int axis = 0; axis < in.shape.size(); ++axis) view.strides[axis] = axis == 1 ? 1 : 0;
    return view;
  };
  const View out = program.allocate(in.shape, in.order());
  add_elementwise(program, op::Binary::multiply, out, in, along_channels(affine.scale));
  add_elementwise(program, op::Binary::add, out, out, along_channels(affine.shift));
  return out;
}

View add_layer_norm(Program& program, const View& in, const op::LayerNorm& norm) {
  return add_rows(
      program, "layer norm", in,
      [weight = with_slack(norm.weight, in.shape[-1], 1),
       bias = with_slack(norm.bias, in.shape[-1], 0), eps = static_cast<float>(norm.eps),
       kernel = row_kernels().layer_norm](const float* from, float* to, int64_t count) {
        kernel(from, weight.data<float>(), bias.data<float>(), eps, to, count);
      });
}

View add_softmax(Program& program, const View& in, const op::Softmax& softmax) {
  return add_rows(
      program, "softmax", in,
      [softmax, kernel = row_kernels().softmax](const float* from, float* to, int64_t count) {
        const auto is_masked = [](float score) { return score == -HUGE_VALF; };
        if (softmax.allows_masked_rows && std::all_of(from, from + count, is_masked))
          std::fill_n(to, count, 0.0F);
        else
          kernel(from, to, count);
      });
}

View add_pool(Program& program, const View& given, const op::Pool& pool) {
  const View in = dense_in(program, given, kChannelsLast);
  const int64_t channels = in.shape[1], height = std::ssize(pool.rows),
                width = std::ssize(pool.columns);
  const View out = program.allocate({in.shape[0], channels, height, width}, kChannelsLast);
  const int64_t image_size = in.shape.slice(1, 4).product();
  program.add(
      {concat(pool.largest ? "max pool " : "average pool ", in.shape), in.shape[0] * height,
       [=, kernel = window_kernels().pool](const Frame& frame, int64_t task) {
         kernel({frame[in] + task / height * image_size, in.shape[3], channels, pool.largest,
                 pool.rows[task % height], pool.columns, frame[out] + task * width * channels});
       }},
      {in, out});
  return out;
}

}  // namespace pyflame_vision::nn
