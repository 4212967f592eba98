#include "nn/plan/program.h"

#include <algorithm>
#include <numeric>

#include "nn/kernels/kernels.h"

namespace pyflame_vision::nn {

View View::narrowed(int axis, int64_t start, int64_t length) const {
  View part = *this;
  part.offset += start * strides[axis];
  part.shape[axis] = length;
  return part;
}

View View::permuted(const Dims& axes) const {
  View turned{buffer, offset, {}, {}};
  for (const int64_t axis : axes) {
    turned.shape.push_back(shape[static_cast<int>(axis)]);
    turned.strides.push_back(strides[static_cast<int>(axis)]);
  }
  return turned;
}

// From the last axis on, each new one takes its share of a run of old ones that are evenly spaced.
std::optional<View> View::reshaped(const Dims& to) const {
  View result{buffer, offset, to, Tensor::contiguous_strides(to)};
  if (to.product() == 0) return result;
  int old = shape.size();
  int64_t left = 1, stride = 1;
  for (int axis = to.size() - 1; axis >= 0; --axis) {
    while (left % to[axis] != 0) {
      if (shape[--old] == 1) continue;
      if (left == 1) stride = strides[old];
      if (strides[old] != stride * left) return std::nullopt;
      left *= shape[old];
    }
    result.strides[axis] = stride;
    stride *= to[axis];
    left /= to[axis];
  }
  return result;
}

bool View::is_contiguous() const {
  const std::optional<View> flat = reshaped({shape.product()});
  return flat && flat->strides[0] == 1;
}

Dims View::order() const {
  std::vector<int> axes(shape.size());
  std::iota(axes.begin(), axes.end(), 0);
  std::stable_sort(axes.begin(), axes.end(), [&](int a, int b) { return strides[a] > strides[b]; });
  Dims sorted;
  for (const int axis : axes) sorted.push_back(axis);
  return sorted;
}

View Program::allocate(const Dims& shape, const Dims& order) {
  View view = external(Buffer::Home::arena, 0, shape);
  int64_t stride = 1;
  for (int i = order.size() - 1; i >= 0; --i) {
    const auto axis = static_cast<int>(order[i]);
    view.strides[axis] = stride;
    stride *= shape[axis];
  }
  return view;
}

View Program::allocate(const Dims& shape) { return external(Buffer::Home::arena, 0, shape); }

View Program::external(Buffer::Home home, int64_t place, const Dims& shape) {
  buffers.push_back({home, shape.product(), place});
  return {static_cast<int>(buffers.size() - 1), 0, shape, Tensor::contiguous_strides(shape)};
}

View Program::constant(const Tensor& tensor) {
  constants.push_back(tensor);
  return external(Buffer::Home::constant, std::ssize(constants) - 1, tensor.shape());
}

void Program::add(Step step, std::initializer_list<std::optional<View>> used) {
  for (const std::optional<View>& view : used) {
    if (!view) continue;
    Buffer& buffer = buffers[view->buffer];
    buffer.last_use = std::ssize(steps);
    if (buffer.first_use < 0) buffer.first_use = buffer.last_use;
  }
  steps.push_back(std::move(step));
}

// The largest first, each in the lowest gap. Low places are used again and again, and stay in
// cache.
void Program::lay_out_arena() {
  std::vector<Buffer*> waiting, placed;
  for (Buffer& buffer : buffers)
    if (buffer.home == Buffer::Home::arena && buffer.first_use >= 0) waiting.push_back(&buffer);
  std::stable_sort(waiting.begin(), waiting.end(),
                   [](auto* a, auto* b) { return a->size > b->size; });
  const auto room_for = [](const Buffer* buffer) { return rounded_up(buffer->size + kSlack, 16); };
  for (Buffer* buffer : waiting) {
    for (const Buffer* other : placed) {
      if (other->last_use < buffer->first_use || buffer->last_use < other->first_use) continue;
      if (buffer->place + room_for(buffer) <= other->place) break;
      buffer->place = std::max(buffer->place, other->place + room_for(other));
    }
    const auto is_lower = [](auto* a, auto* b) { return a->place < b->place; };
    placed.insert(std::upper_bound(placed.begin(), placed.end(), buffer, is_lower), buffer);
    arena_size = std::max(arena_size, buffer->place + room_for(buffer));
  }
}

}  // namespace pyflame_vision::nn
