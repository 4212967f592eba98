#pragma once

// What a graph is lowered to: steps over strided views of buffers.

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "core/divided_up.h"
#include "pyflame_vision/core/tensor.h"

namespace pyflame_vision::nn {

struct View {
  int buffer;
  int64_t offset;
  Dims shape;
  Dims strides;

  View narrowed(int axis, int64_t start, int64_t length) const;
  View permuted(const Dims& axes) const;
  /// Empty if the strides do not allow it.
  std::optional<View> reshaped(const Dims& to) const;
  bool is_contiguous() const;
  /// Its axes, from the slowest to the fastest.
  Dims order() const;
};

/// Where the buffers are in one run.
struct Frame {
  float* operator[](const View& view) const { return buffers[view.buffer] + view.offset; }

  std::vector<float*> buffers;
};

/// Its tasks may run in any order and at once. The next step starts when all have ended.
struct Step {
  std::string label;
  int64_t tasks;
  std::function<void(const Frame&, int64_t)> run;
};

struct Buffer {
  enum class Home : uint8_t { arena, input, output, constant };

  Home home;
  /// In floats.
  int64_t size = 0;
  /// Its offset in the arena, or which input, output or constant it is.
  int64_t place = 0;
  /// The first and the last step that use it.
  int64_t first_use = -1;
  int64_t last_use = -1;
};

struct Program {
  /// A dense view of a new buffer, with its axes in this order from the slowest. Only views of the
  /// arena have the slack that kernels read.
  View allocate(const Dims& shape, const Dims& order);
  View allocate(const Dims& shape);
  View external(Buffer::Home home, int64_t place, const Dims& shape);
  View constant(const Tensor& tensor);
  bool has_slack(const View& view) const {
    return buffers[view.buffer].home == Buffer::Home::arena;
  }

  void add(Step step, std::initializer_list<std::optional<View>> used);

  /// Gives each buffer of the arena a place that no other has while it is in use.
  void lay_out_arena();

  std::vector<Step> steps;
  std::vector<Buffer> buffers;
  std::vector<Tensor> constants;
  int64_t arena_size = 0;
  int64_t flops = 0;
};

constexpr int64_t rounded_up(int64_t count, int64_t size) { return divided_up(count, size) * size; }

}  // namespace pyflame_vision::nn
