#include "pyflame_vision/nn/plan.h"

#include <hwy/cache_control.h>

#include <atomic>
#include <chrono>
#include <thread>

#include "core/fork_safe_mutex.h"
#include "nn/kernels/kernels.h"
#include "nn/plan/lowering.h"
#include "ops/numbers.h"
#include "pyflame_vision/core/threads.h"

namespace pyflame_vision::nn {
namespace {

/// What one run needs besides its arena. It is kept for the next.
class Workspace {
 public:
  explicit Workspace(const Program& program) : program_(program), counters_(program.steps.size()) {
    frame_.buffers.resize(program.buffers.size());
  }

  void run(std::span<const Tensor> inputs, std::span<const Tensor> outputs, const Tensor& arena) {
    for (size_t i = 0; i < program_.buffers.size(); ++i) {
      const Buffer& buffer = program_.buffers[i];
      const std::array<std::span<const Tensor>, 4> homes{{{}, inputs, outputs, program_.constants}};
      frame_.buffers[i] = buffer.home == Buffer::Home::arena
                              ? arena.data<float>() + buffer.place
                              : homes[static_cast<int>(buffer.home)][buffer.place].data<float>();
    }
    for (Counters& counters : counters_) counters.taken = counters.done = 0;
    failed_ = false;
    constexpr int64_t kFlopsPerThread = 1 << 22;
    parallel_for(std::clamp<int64_t>((program_.flops + 8 * program_.arena_size) / kFlopsPerThread,
                                     1, available_threads()),
                 [this](int64_t) { work(); });
  }

 private:
  struct alignas(64) Counters {
    std::atomic<int64_t> taken;
    std::atomic<int64_t> done;
  };

  // A step can be shorter than waking a thread, so each thread goes through all the steps and spins
  // between them. It waits for tasks, not for threads: one that never comes holds nothing up.
  void work() try {
    for (size_t i = 0; i < counters_.size(); ++i) {
      const Step& step = program_.steps[i];
      Counters& counters = counters_[i];
      int64_t done = 0;
      for (int64_t task; (task = counters.taken++) < step.tasks; ++done) step.run(frame_, task);
      counters.done += done;
      for (int spins = 0; counters.done < step.tasks; spins = std::min(spins + 1, 1000)) {
        if (failed_) return;
        spins < 1000 ? hwy::Pause() : std::this_thread::yield();
      }
    }
  } catch (...) {
    failed_ = true;
    throw;
  }

  const Program& program_;
  Frame frame_;
  std::vector<Counters> counters_;
  std::atomic<bool> failed_ = false;
};

std::vector<Dims> shapes_of(std::span<const Value> values) {
  std::vector<Dims> shapes;
  for (const Value& value : values) shapes.push_back(value.shape());
  return shapes;
}

}  // namespace

struct Arenas::Pool {
  std::vector<Tensor> idle;

  Tensor take(int64_t size) {
    std::optional<Tensor> kept;
    if (const auto lock = ForkSafeMutex<Workspace>::lock(); !idle.empty()) {
      kept = std::move(idle.back());
      idle.pop_back();
    }
    if (kept && kept->numel() >= size) return std::move(*kept);
    kept.reset();  // First, so that the two are never held at once.
    Tensor arena = Tensor::empty({size}, DType::float32);
    std::fill_n(arena.data<float>(), size, 0.0F);
    return arena;
  }
};

Arenas::Arenas() : pool_(std::make_shared<Pool>()) {}

struct Plan::State {
  Program program;
  std::vector<Dims> input_shapes;
  std::vector<Dims> output_shapes;
  Arenas arenas;
  std::vector<std::unique_ptr<Workspace>> idle = {};

  std::unique_ptr<Workspace> take_workspace() {
    if (const auto lock = ForkSafeMutex<Workspace>::lock(); !idle.empty()) {
      auto workspace = std::move(idle.back());
      idle.pop_back();
      return workspace;
    }
    return std::make_unique<Workspace>(program);
  }
};

Plan::Plan(std::span<const Value> inputs, std::span<const Value> outputs, Arenas arenas)
    : state_(std::make_shared<State>(State{lower(inputs, outputs), shapes_of(inputs),
                                           shapes_of(outputs), std::move(arenas)})) {}

std::vector<Tensor> Plan::run(std::span<const Tensor> inputs) const {
  if (inputs.size() != state_->input_shapes.size())
    fail("nn", "the plan takes ", state_->input_shapes.size(), " inputs, got ", inputs.size());
  std::vector<Tensor> dense, outputs;
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (inputs[i].shape() != state_->input_shapes[i])
      fail("nn", "the plan is for an input of ", state_->input_shapes[i], ", got ",
           inputs[i].shape());
    if (!is_floating(inputs[i].dtype()))
      fail<TypeError>("nn", "the input must hold floats, got ", inputs[i].dtype(),
                      "; apply weights.transforms(), or ToTensor and Normalize, first");
    if (inputs[i].device() != kCpu)
      fail("nn", "models run on the CPU, but the input is on ", name_of_device(inputs[i].device()));
    dense.push_back(ops::dense_as(inputs[i], DType::float32));
  }
  outputs.reserve(state_->output_shapes.size());
  for (const Dims& shape : state_->output_shapes)
    outputs.push_back(Tensor::empty(shape, DType::float32));
  auto workspace = state_->take_workspace();
  Arenas::Pool& pool = *state_->arenas.pool_;
  Tensor arena = pool.take(state_->program.arena_size);
  workspace->run(dense, outputs, arena);
  const auto lock = ForkSafeMutex<Workspace>::lock();
  state_->idle.push_back(std::move(workspace));
  pool.idle.push_back(std::move(arena));
  return outputs;
}

std::string Plan::explain() const {
  const Program& program = state_->program;
  std::string text;
  for (const Step& step : program.steps) text += step.label + '\n';
  return concat(text, program.steps.size(), " steps, ", program.flops, " FLOPs, an arena of ",
                program.arena_size * sizeof(float), " bytes");
}

int64_t Plan::flops() const { return state_->program.flops; }

double measure_peak_flops() {
  constexpr int64_t kRounds = 1 << 18;
  const ProductKernels& kernels = product_kernels();
  double best = 0;
  for (int attempt = 0; attempt < 200; ++attempt) {
    const auto start = std::chrono::steady_clock::now();
    kernels.spin(kRounds, 1);
    const std::chrono::duration<double> took = std::chrono::steady_clock::now() - start;
    best = std::max(best, 12.0 * kRounds * kernels.panel_width / took.count());
  }
  return best;
}

}  // namespace pyflame_vision::nn
