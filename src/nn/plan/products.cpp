#include "nn/plan/products.h"

#include <algorithm>

namespace pyflame_vision::nn {
namespace {

constexpr int64_t kCachedFloats = 48 << 10;
constexpr int64_t kMultiplyAddsPerTask = 1 << 21;

/// Where matrix `index` of a batch starts.
int64_t start_of(const View& matrices, int64_t index) {
  int64_t offset = 0;
  for (int axis = matrices.shape.size() - 3; axis >= 0; index /= matrices.shape[axis--])
    offset += index % matrices.shape[axis] * matrices.strides[axis];
  return offset;
}

}  // namespace

Tiling::Tiling(int64_t rows, int64_t columns, int64_t depth, int64_t row_size)
    : rows_(rows), panels_(divided_up(columns, kernels_->panel_width)) {
  const int64_t panel_size = std::max<int64_t>(depth, 1) * kernels_->panel_width;
  if (panels_ * panel_size <= kCachedFloats && rows > 8 * kTileRows) {
    // All the weights stay, and the rows stream past them in order.
    rows_per_block_ = 2 * kTileRows;
    rows_per_task_ =
        rounded_up(items_per_task(panels_ * panel_size, kMultiplyAddsPerTask / 2), rows_per_block_);
    panels_per_task_ = panels_;
  } else {
    // The rows stay, and the weights stream past. Rows too long for that come from the next cache.
    const int64_t fitting = items_per_task(row_size, kCachedFloats * 4 / 3);
    const int64_t most = fitting >= 5 * kTileRows ? std::min<int64_t>(fitting, 400) : 200;
    rows_per_block_ = rows_per_task_ =
        rounded_up(divided_up(rows, divided_up(rows, most)), kTileRows);
    panels_per_task_ =
        std::min(items_per_task(std::min(rows, rows_per_task_) * panel_size, kMultiplyAddsPerTask),
                 divided_up(panels_, 4));
  }
  row_parts_ = divided_up(rows, rows_per_task_);
  panel_parts_ = divided_up(panels_, panels_per_task_);
}

void Tiling::run(const Product& product, int64_t task) const {
  kernels_->multiply(product, part_of(rows_, rows_per_task_, task / panel_parts_),
                     part_of(panels_, panels_per_task_, task % panel_parts_), rows_per_block_);
}

Epilogue epilogue_in(const Frame& frame, const Packed& weights, const Tail& tail) {
  return {weights.bias.data<float>(), tail.residual ? frame[*tail.residual] : nullptr,
          tail.activation};
}

std::string label_of(const Tail& tail) {
  return concat(tail.norm != nullptr ? " + batch norm" : "", tail.residual ? " + residual" : "",
                tail.activation.kind != Activation::Kind::identity ? " + activation" : "");
}

void add_product(Program& program, const std::string& label, const View& in, Gather gather,
                 const std::shared_ptr<const Packed>& weights, const View& out, int64_t columns,
                 const Tail& tail) {
  const int64_t rows = out.shape.product() / columns,
                depth = gather.depth * std::ssize(gather.taps);
  const Tiling tiling(rows, columns, depth, std::min(depth, in.shape.product() / rows));
  program.add({label + label_of(tail), tiling.tasks(),
               [=, gather = std::move(gather)](const Frame& frame, int64_t task) {
                 tiling.run({.a = frame[in],
                             .row_starts = gather.rows.empty() ? nullptr : gather.rows.data(),
                             .a_stride = gather.row_stride,
                             .taps = gather.taps,
                             .depth = gather.depth,
                             .panel_starts = weights->panel_starts.data(),
                             .b = weights->weights.data<float>(),
                             .columns = columns,
                             .out = frame[out],
                             .out_stride = columns,
                             .epilogue = epilogue_in(frame, *weights, tail)},
                            task);
               }},
              {in, out, tail.residual});
}

View add_linear(Program& program, const View& given, const op::Linear& linear, Tail tail) {
  const int64_t columns = linear.weight.shape()[0], depth = linear.weight.shape()[1];
  Dims shape = given.shape;
  shape[-1] = columns;
  const Dims matrix{shape.product() / columns, depth};
  std::optional<View> in = given.reshaped(matrix);
  if (!in || in->strides[1] != 1) in = contiguous(program, given).reshaped(matrix);
  if (tail.residual) tail.residual = contiguous(program, *tail.residual);
  const View out = program.allocate(shape);
  program.flops += 2 * shape.product() * depth;
  add_product(program, concat("linear ", given.shape, " to ", columns), *in,
              {.row_stride = in->strides[0], .depth = depth},
              packed({Packing::as_stored, linear.weight, linear.bias, tail.norm}), out, columns,
              tail);
  return out;
}

View add_matmul(Program& program, const View& given, const View& b) {
  const View a = given.strides[-1] == 1 ? given : contiguous(program, given);
  const int axes = a.shape.size() - 2;
  const int64_t rows = a.shape[-2], depth = a.shape[-1], columns = b.shape[-1];
  const int64_t width = product_kernels().panel_width, panels = divided_up(columns, width);
  const int64_t count = a.shape.slice(0, axes).product();
  const View packed_b = program.allocate({count, panels, depth, width});
  program.add(
      {concat("pack ", b.shape), count,
       [=, combine = row_kernels().combine](const Frame& frame, int64_t matrix) {
         for (int64_t panel = 0; panel < panels; ++panel) {
           float* to = frame[packed_b] + (matrix * panels + panel) * depth * width;
           float* from = frame[b] + start_of(b, matrix) + panel * width * b.strides[-1];
           const int64_t filled = std::min(width, columns - panel * width);
           if (filled < width) std::fill_n(to, depth * width, 0.0F);
           combine(
               op::Binary::first,
               {{to, from, from}, {width, b.strides[-2], 0}, {1, b.strides[-1], 0}, depth, filled});
         }
       }},
      {b, packed_b});

  const View out = program.allocate(a.shape.slice(0, axes) + Dims{rows, columns});
  const Tiling tiling(rows, columns, depth, depth);
  program.flops += 2 * out.shape.product() * depth;
  program.add({concat("matmul ", a.shape, " by ", b.shape), count * tiling.tasks(),
               [=](const Frame& frame, int64_t task) {
                 const int64_t matrix = task / tiling.tasks();
                 tiling.run({.a = frame[a] + start_of(a, matrix),
                             .a_stride = a.strides[-2],
                             .taps = kOneTap,
                             .depth = depth,
                             .b = frame[packed_b] + matrix * panels * depth * width,
                             .columns = columns,
                             .out = frame[out] + matrix * rows * columns,
                             .out_stride = columns},
                            task % tiling.tasks());
               }},
              {a, packed_b, out});
  return out;
}

}  // namespace pyflame_vision::nn
