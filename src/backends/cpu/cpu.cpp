#include <hwy/targets.h>

#include <algorithm>

#include "backends/backend.h"
#include "backends/cpu/kernels.h"
#include "backends/cpu/rows.h"
#include "pyflame_vision/core/threads.h"

namespace pyflame_vision::backends {
namespace cpu {
namespace {

using passes::Plan;
using passes::RowOrder;
using passes::Stage;

// Waking a thread costs about as much as this many values do.
constexpr int64_t kValuesPerThread = 600'000;

/// Builds the pipeline of one image, from the source down.
class PipelineBuilder {
 public:
  PipelineBuilder(const Plan& plan, int64_t index) {
    if (const auto* batch = std::get_if<Tensor>(plan.source)) {
      const Rect& region = plan.region;
      image_ = batch->select_flat(batch->ndim() - 3, index)
                   .narrow(1, region.top, region.height)
                   .narrow(2, region.left, region.width);
      readable_end_ = batch->end();
    } else {
      rows_ = decoded_rows(*std::get<1>(*plan.source), plan.region);
      order_ = RowOrder::down;
    }
  }

  void add(const Stage& stage) {
    if (stage.buffers_input) buffer();
    if (stage.read) {
      if (stage.read->transpose) image_ = image_->move_axis(1, 2);
      rows_ = remap_rows(take(), *stage.read);
    }
    for (const graph::Filter& filter : stage.filters)
      rows_ = filter.axis == graph::Axis::x ? filter_across(take(), filter)
                                            : filter_down(take(), filter, stage);
    for (const graph::Point& point : stage.points) rows_ = point_rows(take(), point);
    order_ = stage.output_order;
  }

  RowsPtr take() { return rows_ ? std::move(rows_) : tensor_rows(*image_, readable_end_); }

 private:
  void buffer() {
    const RowsPtr rows = take();
    const ImageSpec& spec = rows->spec();
    image_ = Tensor::empty({spec.channels, spec.size.height, spec.size.width}, spec.dtype);
    readable_end_ = image_->end();
    store_rows(*rows, order_, {0, spec.size.height}, *image_);
  }

  // The result so far is `rows_` or, while that is null, `image_`.
  RowsPtr rows_;
  std::optional<Tensor> image_;
  const std::byte* readable_end_ = nullptr;
  RowOrder order_ = RowOrder::any;
};

void run_strip(const Plan& plan, int64_t index, graph::Interval strip, const Tensor& out) {
  PipelineBuilder builder(plan, index);
  for (const Stage& stage : plan.stages) builder.add(stage);
  const auto* batch = std::get_if<Tensor>(plan.source);
  const int batch_axes = batch != nullptr ? batch->ndim() - 3 : 0;
  store_rows(*builder.take(), plan.order, strip, out.select_flat(batch_axes, index));
}

int64_t value_count(const ImageSpec& spec) {
  return int64_t{spec.channels} * spec.size.height * spec.size.width;
}

// Strips share nothing, so each would repeat a decode or a buffered stage.
bool splits_into_strips(const Plan& plan) {
  return std::holds_alternative<Tensor>(*plan.source) &&
         std::none_of(plan.stages.begin(), plan.stages.end(),
                      [](const Stage& stage) { return stage.buffers_input; });
}

class CpuBackend final : public Backend {
 public:
  bool available() const override { return layout_kernels() != nullptr; }
  bool stores_tiles() const override { return true; }

  void run(const graph::Graph& graph, const Tensor& out) const override {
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

const Backend& cpu_backend() {
  static const cpu::CpuBackend backend;
  return backend;
}

}  // namespace pyflame_vision::backends
