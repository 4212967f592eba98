#include <hwy/targets.h>

#include <algorithm>

#include "backends/backend.h"
#include "backends/cpu/block_moves.h"
#include "backends/cpu/kernels/kernels.h"
#include "backends/cpu/pipeline.h"
#include "backends/cpu/simpler_layout.h"
#include "pyflame_vision/core/threads.h"

namespace pyflame_vision::backends {
namespace cpu {
namespace {

using passes::Plan;
using passes::Stage;

// Waking a thread costs about as much as this many values do.
constexpr int64_t kValuesPerThread = 600'000;

void run_strip(const Plan& plan, int64_t index, graph::Interval strip, const Tensor& out) {
  const Tensor image = out.select_flat(plan.batch_axes, index);
  if (try_block_moves(plan, index, strip, image)) return;
  PipelineBuilder builder;
  store_rows(*builder.build(plan, index), plan.order, strip, image);
}

int64_t value_count(const ImageSpec& spec) {
  return int64_t{spec.channels} * spec.size.height * spec.size.width;
}

// Strips share nothing, so each would repeat whatever needs a whole image.
bool splits_into_strips(const Plan& plan) {
  return std::holds_alternative<Tensor>(*plan.source) &&
         std::none_of(plan.stages.begin(), plan.stages.end(), [](const Stage& stage) {
           return stage.buffers_input || stage.warp || stage.reduce ||
                  std::any_of(
                      stage.points.begin(), stage.points.end(),
                      [](const graph::Point& point) { return point.operand.graph != nullptr; });
         });
}

class CpuBackend final : public Engine {
 public:
  bool available() const override { return layout_kernels() != nullptr; }
  bool stores_tiles() const override { return true; }

  void run(const graph::Graph& graph, const Tensor& out) const override {
    if (const std::optional<Job> simpler = with_simpler_layout(graph, out))
      return run_planned(simpler->graph, simpler->out);
    run_planned(graph, out);
  }

 private:
  static void run_planned(const graph::Graph& graph, const Tensor& out) {
    const Plan plan = passes::make_plan(graph);
    const int64_t images = graph.batch_shape().product();
    const int height = plan.output.size.height;
    const int64_t work = images * (value_count(plan.input) + value_count(plan.output));
    const int64_t threads = std::min<int64_t>(available_threads(), work / kValuesPerThread);
    if (threads <= 1) {
      for (int64_t index = 0; index < images; ++index) run_strip(plan, index, {0, height}, out);
      return;
    }
    const int64_t strips =
        splits_into_strips(plan) ? std::min<int64_t>((threads + images - 1) / images, height) : 1;
    parallel_for(images * strips, [&](int64_t task) {
      const auto edge = [&](int64_t strip) { return static_cast<int>(height * strip / strips); };
      run_strip(plan, task / strips, {edge(task % strips), edge(task % strips + 1)}, out);
    });
  }
};

}  // namespace
}  // namespace cpu

const std::vector<int64_t>& cpu_targets() {
  static const std::vector<int64_t> targets = hwy::SupportedAndGeneratedTargets();
  return targets;
}

const Engine& cpu_backend() {
  static const cpu::CpuBackend backend;
  return backend;
}

}  // namespace pyflame_vision::backends
