#include <map>

#include "cerebras/steps.h"
#include "passes/plan.h"
#include "pyflame_vision/core/error.h"
#include "pyflame_vision/core/overloaded.h"

namespace pyflame_vision::cerebras {
namespace {

using graph::ImageSpec;

void check_dtype(DType dtype) {
  if (dtype == DType::int32 || dtype == DType::int64)
    fail<TypeError>(kOp, "a PE computes in float32, which cannot hold ", dtype,
                    " pixels; use uint8, uint16, int16 or a float dtype");
}

bool is_same(const graph::Source& first, const graph::Source& second) {
  using File = std::shared_ptr<const graph::EncodedImage>;
  if (first.index() != second.index()) return false;
  if (graph::is_encoded(first)) return std::get<File>(first) == std::get<File>(second);
  const auto &a = std::get<Tensor>(first), &b = std::get<Tensor>(second);
  return a.address() == b.address() && a.dtype() == b.dtype() && a.shape() == b.shape() &&
         a.strides() == b.strides();
}

class Lowering {
 public:
  explicit Lowering(Job& job) : job_(job) {}

  /// Where the graph's result is. With `stored`, that is a plane of its own.
  View result_of(const graph::Graph& graph, bool stored = false) {
    std::vector<graph::Node> nodes = graph.nodes();
    const Rect region = passes::infer_bounds(nodes, graph.spec().size);
    ImageSpec spec{graph.source_spec().channels, region.size(), graph.source_spec().dtype};
    check_dtype(spec.dtype);
    passes::fold_remaps(nodes, spec);

    Chain chain{view_of_source(graph), spec, graph.batch_shape().product()};
    chain.from.top += region.top;
    chain.from.left += region.left;
    for (const graph::Node& node : nodes) {
      std::visit([&](const auto& kind) { extend(chain, kind, spec); }, node);
      spec = graph::output_of(node, spec);
      check_dtype(spec.dtype);
    }
    if (stored && chain.steps.empty()) extend(chain, graph::Remap::identity(spec.size), spec);
    close(chain);
    return chain.from;
  }

  std::vector<Chain> take_chains() { return std::move(chains_); }

 private:
  View view_of_source(const graph::Graph& graph) {
    const auto* derived = std::get_if<std::shared_ptr<const graph::Derived>>(&graph.source());
    if (derived == nullptr) {
      if (job_.input && is_same(job_.planes[*job_.input].source.value(), graph.source()))
        return {*job_.input};
      const int plane = job_.add(
          {Extent::of(graph.source_spec()), graph.batch_shape().product(), graph.source()});
      // Operands are met only after the source of the graph that reads them.
      if (!job_.input) job_.input = plane;
      return {plane};
    }
    if ((*derived)->barrier)
      fail<TypeError>(kOp, (*derived)->barrier->describe(),
                      " has no wafer kernel; run it before or after the program");
    if (!shared_.contains(derived->get())) {
      const View view = result_of((*derived)->input);
      shared_[derived->get()] = view;
    }
    return shared_[derived->get()];
  }

  /// Ends the chain, and begins another on its result.
  void close(Chain& chain) {
    if (chain.steps.empty()) return;
    const ImageSpec spec = chain.steps.back().output;
    chain.to = {job_.add({Extent::of(spec), chain.images})};
    chains_.push_back(std::exchange(chain, {chain.to, spec, chain.images}));
  }

  void extend(Chain& chain, const graph::Remap& remap, const ImageSpec& input) {
    std::vector<float> fill;
    for (const double value : remap.has_fill() ? remap.fill : std::vector{0.0})
      fill.push_back(static_cast<float>(represent(value, input.dtype)));
    chain.steps.push_back(
        {Kernel::remap, remap.output(input), {}, constants(job_, std::move(fill)), remap});
  }

  static void extend(Chain& chain, const graph::Filter& filter, const ImageSpec& input) {
    chain.steps.push_back({Kernel::filter, filter.output(input), {}, {}, filter});
  }

  void extend(Chain& chain, const graph::Warp& warp, const ImageSpec& input) {
    close(chain);
    chain.steps.push_back(step_of(warp, input, job_));
  }

  void extend(Chain& chain, const graph::Point& point, const ImageSpec& input) {
    View operand;
    if (point.operand.graph) {
      operand = result_of(*point.operand.graph);
      operand.roll = point.operand.roll;
    }
    for (Step& step : steps_of(point, input, operand, job_)) chain.steps.push_back(std::move(step));
  }

  void extend(Chain& chain, const graph::Reduce& reduce, const ImageSpec& input) {
    using enum graph::Reduce::Statistic;
    const auto gather = [&](Kernel kernel, int values, Share share) {
      chain.steps.push_back({kernel, {input.channels, {1, values}, DType::float32}, {}, {}, share});
    };
    if (reduce.statistic == mean || reduce.statistic == rounded_mean)
      gather(Kernel::sum, 1, {Merge::add, 1.0 * input.size.height * input.size.width});
    else if (reduce.statistic == equalizing_table)
      gather(Kernel::histogram, graph::LookupTable::kEntries, {Merge::add});
    else
      gather(Kernel::extremes, 2, {Merge::extremes});
    if (reduce.statistic == mean || reduce.statistic == range) return;

    close(chain);
    const ImageSpec output = reduce.output(input);
    if (reduce.statistic == rounded_mean) {
      extend(chain, graph::Point{graph::Arithmetic{graph::Arithmetic::Operator::add, {0.5}}},
             output);
      extend(chain, graph::Point{graph::Curve{graph::Curve::Function::floor}}, output);
      return;
    }
    const Kernel kernel =
        reduce.statistic == equalizing_table ? Kernel::equalizing_table : Kernel::stretching_table;
    chain.steps.push_back({kernel, output, {}, {}, Whole{}});
  }

  Job& job_;
  std::vector<Chain> chains_;
  std::map<const graph::Derived*, View> shared_;
};

}  // namespace

StepOperand constants(Job& job, std::vector<float> values, int64_t row_length) {
  if (std::equal(values.begin() + row_length, values.end(), values.begin()))
    values.resize(row_length);
  const Extent shape{std::ssize(values) / row_length, 1, row_length};
  return {{job.add({.shape = shape, .table = std::move(values)})}, row_length, shape.channels == 1};
}

std::vector<Chain> lower(const graph::Graph& graph, Job& job) {
  Lowering lowering(job);
  job.output = lowering.result_of(graph, /*stored=*/true).plane;
  job.output_shape = graph.shape();
  job.output_dtype = graph.spec().dtype;
  return lowering.take_chains();
}

}  // namespace pyflame_vision::cerebras
