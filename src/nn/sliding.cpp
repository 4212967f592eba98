#include "nn/sliding.h"

#include <algorithm>

#include "nn/node.h"
#include "pyflame_vision/core/limits.h"

namespace pyflame_vision::nn {
namespace {

void check_planes(const char* op, const Dims& input) {
  if (input.size() != 4) fail(op, "the input must be [N, C, H, W] or [C, H, W], got ", input);
  if (std::min(input[2], input[3]) < 1 || std::max(input[2], input[3]) > Limits::kLargestSide)
    fail(op, "each side of the input must be between 1 and ", Limits::kLargestSide, ", got ",
         input);
}

template <class WindowAt>
Value pooled(const Value& x, bool largest, Size output, WindowAt window_at) {
  op::Pool pool{largest, {}, {}};
  for (int y = 0; y < output.height; ++y) pool.rows.push_back(window_at(0, y));
  for (int i = 0; i < output.width; ++i) pool.columns.push_back(window_at(1, i));
  return make_value(std::move(pool), {x},
                    {x.shape()[0], x.shape()[1], output.height, output.width});
}

Value sliding_pool(const char* op, const Value& x, Size kernel, Sliding sliding, bool largest,
                   bool count_include_pad, std::optional<int> divisor) {
  sliding.stride = sliding.stride_or(kernel);
  if (x.ndim() == 3)
    return sliding_pool(op, x.unsqueeze(0), kernel, sliding, largest, count_include_pad, divisor)
        .select(0, 0);
  const auto axes = slide(op, x.shape(), kernel.height, kernel.width, sliding);
  if (2 * sliding.padding.height > kernel.height || 2 * sliding.padding.width > kernel.width)
    fail(op, "padding ", sliding.padding, " is over half the kernel ", kernel);
  if (divisor == 0) fail(op, "divisor_override cannot be 0");
  return pooled(x, largest, {axes[0].count, axes[1].count}, [&](int axis, int index) {
    const Positions& along = axes[axis];
    const int start = index * along.stride - along.before;
    const int end = start + (along.kernel - 1) * along.dilation + 1;
    op::Window window{start, std::min(end, along.side), along.dilation, 0};
    while (window.begin < 0) window.begin += window.step;
    window.divisor = divisor             ? (axis == 0 ? *divisor : 1)
                     : count_include_pad ? std::min(end, along.side + along.before) - start
                                         : window.end - window.begin;
    return window;
  });
}

Value adaptive_pool(const char* op, const Value& x, Size output, bool largest) {
  if (x.ndim() == 3) return adaptive_pool(op, x.unsqueeze(0), output, largest).select(0, 0);
  check_planes(op, x.shape());
  if (output.height == -1) output.height = static_cast<int>(x.shape()[2]);
  if (output.width == -1) output.width = static_cast<int>(x.shape()[3]);
  check_image_size(op, output.height, output.width);
  return pooled(x, largest, output, [&](int axis, int64_t index) {
    const int64_t side = x.shape()[2 + axis], count = axis == 0 ? output.height : output.width;
    const auto begin = static_cast<int>(index * side / count);
    const auto end = static_cast<int>(((index + 1) * side + count - 1) / count);
    return op::Window{begin, end, 1, end - begin};
  });
}

}  // namespace

std::array<Positions, 2> slide(const char* op, const Dims& input, int64_t kernel_height,
                               int64_t kernel_width, const Sliding& sliding) {
  check_planes(op, input);
  const auto along = [&](int64_t side, int64_t kernel, int Size::*axis) {
    const int64_t stride = sliding.stride.*axis, dilation = sliding.dilation.*axis;
    const int64_t padding = sliding.padding.*axis;
    if (std::min({kernel, stride, dilation, padding + 1}) < 1 ||
        std::max({kernel, stride, dilation, padding}) > 1 << 15)
      fail(op, "kernel ", kernel_height, 'x', kernel_width, ", stride ", sliding.stride,
           ", dilation ", sliding.dilation, " and padding ", sliding.padding,
           " must be from 1 (padding: 0) to 32768");
    const int64_t reach = (kernel - 1) * dilation + 1;
    const int64_t room = side + (sliding.same ? reach - 1 : 2 * padding) - reach +
                         (sliding.ceil_mode ? stride - 1 : 0);
    if (room < 0)
      fail(op, "an input of ", input, " is smaller than the kernel ", kernel_height, 'x',
           kernel_width);
    int64_t count = room / stride + 1;
    if (sliding.ceil_mode && (count - 1) * stride >= side + padding) --count;
    const auto small = [](int64_t value) { return static_cast<int>(value); };
    return Positions{small(side),
                     small(kernel),
                     small(stride),
                     small(dilation),
                     small(sliding.same ? (reach - 1) / 2 : padding),
                     small(count)};
  };
  return {along(input[2], kernel_height, &Size::height),
          along(input[3], kernel_width, &Size::width)};
}

Value max_pool2d(const Value& x, Size kernel, const Sliding& sliding) {
  return sliding_pool("max_pool2d", x, kernel, sliding, /*largest=*/true, false, {});
}

Value avg_pool2d(const Value& x, Size kernel, const Sliding& sliding, bool count_include_pad,
                 std::optional<int> divisor_override) {
  if (sliding.dilation != Size{1, 1})
    fail("avg_pool2d", "it has no dilation, got ", sliding.dilation);
  return sliding_pool("avg_pool2d", x, kernel, sliding, /*largest=*/false, count_include_pad,
                      divisor_override);
}

Value adaptive_avg_pool2d(const Value& x, Size output) {
  return adaptive_pool("adaptive_avg_pool2d", x, output, /*largest=*/false);
}

Value adaptive_max_pool2d(const Value& x, Size output) {
  return adaptive_pool("adaptive_max_pool2d", x, output, /*largest=*/true);
}

}  // namespace pyflame_vision::nn
