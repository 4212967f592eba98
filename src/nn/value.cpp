#include <algorithm>
#include <atomic>

#include "nn/node.h"
#include "pyflame_vision/core/limits.h"

namespace pyflame_vision::nn {
namespace {

Value elementwise(const char* name, op::Binary kind, const Value& a, const Value& b) {
  const Dims shape = broadcast_shape(name, a.shape(), b.shape());
  return make_value(kind, {a.expand(shape), b.expand(shape)}, shape);
}

}  // namespace

Value make_value(Op op, std::vector<Value> inputs, const Dims& shape) {
  static std::atomic<uint64_t> serials = 0;
  if (std::any_of(shape.begin(), shape.end(), [](int64_t side) { return side < 0; }))
    fail("nn", "a shape cannot be negative, got ", shape);
  limits().max_tensor_bytes.check("nn", "the size of a value in bytes",
                                  Dims{shape.product(), sizeof(float)}.product());
  return Value(
      std::make_shared<const Node>(Node{std::move(op), std::move(inputs), shape, ++serials}));
}

Dims broadcast_shape(const char* op, const Dims& a, const Dims& b) {
  Dims shape;
  for (int axis = -std::max(a.size(), b.size()); axis < 0; ++axis) {
    const int64_t first = -axis > a.size() ? 1 : a[axis], second = -axis > b.size() ? 1 : b[axis];
    if (first != second && first != 1 && second != 1)
      fail(op, "the shapes ", a, " and ", b, " do not broadcast");
    shape.push_back(first == 1 ? second : first);
  }
  return shape;
}

Value Value::input(const Dims& shape) { return make_value(op::Input{}, {}, shape); }

const Dims& Value::shape() const { return node_->shape; }

int Value::checked_axis(const char* op, int64_t axis) const {
  if (axis < -ndim() || axis >= ndim()) fail(op, "the shape ", shape(), " has no axis ", axis);
  return static_cast<int>(axis < 0 ? axis + ndim() : axis);
}

Value Value::reshape(Dims to) const {
  const Dims asked = to;
  const auto open = static_cast<int>(std::find(to.begin(), to.end(), -1) - to.begin());
  if (open < to.size()) to[open] = 1;
  const bool valid = std::all_of(to.begin(), to.end(), [](int64_t side) { return side >= 0; });
  if (valid && open < to.size() && to.product() != 0) to[open] = shape().product() / to.product();
  if (!valid || to.product() != shape().product())
    fail("reshape", shape(), " cannot become ", asked);
  return to == shape() ? *this : make_value(op::Reshape{}, {*this}, to);
}

Value Value::flatten(int first, int last) const {
  if (ndim() == 0) return reshape({1});
  first = checked_axis("flatten", first);
  last = checked_axis("flatten", last);
  if (first > last) fail("flatten", "the first axis, ", first, ", comes after the last, ", last);
  return reshape(shape().slice(0, first) + Dims{shape().slice(first, last + 1).product()} +
                 shape().slice(last + 1, ndim()));
}

Value Value::permute(const Dims& axes) const {
  Dims order, to;
  for (const int64_t given : axes) {
    const int axis = checked_axis("permute", given);
    if (std::count(order.begin(), order.end(), axis) == 0) order.push_back(axis);
    to.push_back(shape()[axis]);
  }
  if (order.size() != ndim() || axes.size() != ndim())
    fail("permute", axes, " must name each axis of ", shape(), " once");
  return make_value(op::Permute{order}, {*this}, to);
}

Value Value::transpose(int first, int second) const {
  Dims axes;
  for (int axis = 0; axis < ndim(); ++axis) axes.push_back(axis);
  std::swap(axes[checked_axis("transpose", first)], axes[checked_axis("transpose", second)]);
  return permute(axes);
}

Value Value::expand(Dims to) const {
  for (int axis = -std::min(ndim(), to.size()); axis < 0; ++axis)
    if (to[axis] == -1) to[axis] = shape()[axis];
  if (broadcast_shape("expand", shape(), to) != to) fail("expand", shape(), " cannot become ", to);
  return to == shape() ? *this : make_value(op::Expand{}, {*this}, to);
}

Value Value::narrow(int axis, int64_t start, int64_t length, int64_t step) const {
  axis = checked_axis("narrow", axis);
  const int64_t side = shape()[axis];
  const bool fits = start >= 0 && length >= 0 && step >= 1 &&
                    (length == 0 || (start < side && length - 1 <= (side - 1 - start) / step));
  if (!fits)
    fail("narrow", length, " entries from ", start, " in steps of ", step, " leave axis ", axis,
         " of ", shape());
  Dims to = shape();
  to[axis] = length;
  return make_value(op::Narrow{axis, start, length > 1 ? step : 1}, {*this}, to);
}

Value Value::select(int axis, int64_t index) const {
  axis = checked_axis("select", axis);
  return narrow(axis, index < 0 ? index + shape()[axis] : index, 1)
      .reshape(shape().slice(0, axis) + shape().slice(axis + 1, ndim()));
}

Value Value::unsqueeze(int axis) const {
  if (axis < -ndim() - 1 || axis > ndim())
    fail("unsqueeze", shape(), " cannot gain an axis ", axis);
  if (axis < 0) axis += ndim() + 1;
  return reshape(shape().slice(0, axis) + Dims{1} + shape().slice(axis, ndim()));
}

Value operator+(const Value& a, const Value& b) {
  return elementwise("add", op::Binary::add, a, b);
}
Value operator-(const Value& a, const Value& b) {
  return elementwise("sub", op::Binary::subtract, a, b);
}
Value operator*(const Value& a, const Value& b) {
  return elementwise("mul", op::Binary::multiply, a, b);
}
Value operator/(const Value& a, const Value& b) {
  return elementwise("div", op::Binary::divide, a, b);
}

Value cat(std::span<const Value> values, int axis) {
  if (values.empty()) fail("cat", "there is nothing to join");
  axis = values[0].checked_axis("cat", axis);
  Dims shape = values[0].shape();
  int64_t total = 0;
  for (const Value& value : values) {
    if (value.ndim() == shape.size()) total += shape[axis] = value.shape()[axis];
    if (value.shape() != shape)
      fail("cat", values[0].shape(), " and ", value.shape(), " may differ only in axis ", axis);
  }
  shape[axis] = total;
  return make_value(op::Concat{axis}, {values.begin(), values.end()}, shape);
}

}  // namespace pyflame_vision::nn
