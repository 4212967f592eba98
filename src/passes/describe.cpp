#include <algorithm>
#include <sstream>

#include "passes/plan.h"

namespace pyflame_vision::passes {
namespace {

/// Prints a plan after the plans of the images that it is derived from, each of those once.
class Printer {
 public:
  std::string print(const graph::Graph& graph, const Plan& plan) && {
    out_ << stages_of(graph, plan) << "output   " << plan.output << "; " << held_bytes_
         << " bytes of rows held";
    return std::move(out_).str();
  }

 private:
  std::string stages_of(const graph::Graph& graph, const Plan& plan) {
    held_bytes_ += plan.held_bytes;
    std::ostringstream text;
    text << "source   " << source_name(*plan.source) << ", " << graph.source_spec();
    if (!graph.batch_shape().empty()) text << ", batch " << graph.batch_shape();
    text << "\n         " << (graph::is_encoded(*plan.source) ? "decode " : "read ") << plan.region
         << '\n';
    for (const Stage& stage : plan.stages) {
      std::string margin = "stage " + std::to_string(++stage_count_);
      const auto line = [&](const auto&... parts) {
        margin.resize(std::max<size_t>(margin.size() + 1, 9), ' ');
        ((text << margin) << ... << parts) << '\n';
        margin.clear();
      };
      if (stage.buffers_input) line("buffer ", stage.input);
      if (stage.read) line(*stage.read);
      for (const graph::Filter& filter : stage.filters) line(filter);
      if (stage.warp) line(*stage.warp);
      for (const graph::Point& point : stage.points)
        line(point, point.operand.graph ? " with (" + in_one_line(*point.operand.graph) + ")" : "");
      if (stage.reduce) line(*stage.reduce);
    }
    return std::move(text).str();
  }

  std::string in_one_line(const graph::Graph& graph) {
    std::ostringstream text;
    text << source_name(graph.source());
    for (const graph::Node& node : graph.nodes()) {
      text << ", " << node;
      if (const auto* point = std::get_if<graph::Point>(&node); point && point->operand.graph)
        text << " with (" << in_one_line(*point->operand.graph) << ')';
    }
    return std::move(text).str();
  }

  std::string source_name(const graph::Source& source) {
    if (std::holds_alternative<Tensor>(source)) return "memory";
    if (graph::is_encoded(source))
      return std::get<std::shared_ptr<const graph::EncodedImage>>(source)->describe();
    const graph::Derived* derived = std::get<std::shared_ptr<const graph::Derived>>(source).get();
    if (std::find(kept_.begin(), kept_.end(), derived) == kept_.end()) {
      const std::string stages = stages_of(derived->input, make_plan(derived->input));
      const graph::ImageSpec& spec = derived->input.spec();
      held_bytes_ +=
          int64_t{size_of(spec.dtype)} * spec.channels * spec.size.height * spec.size.width;
      kept_.push_back(derived);
      out_ << stages;
      if (derived->barrier) out_ << "barrier  " << derived->barrier->describe() << " runs alone\n";
      out_ << "keep     as image " << kept_.size() << '\n';
    }
    return "image " +
           std::to_string(std::find(kept_.begin(), kept_.end(), derived) - kept_.begin() + 1);
  }

  std::ostringstream out_;
  std::vector<const graph::Derived*> kept_;
  int stage_count_ = 0;
  int64_t held_bytes_ = 0;
};

}  // namespace

std::string describe(const graph::Graph& graph, const Plan& plan) {
  return Printer().print(graph, plan);
}

}  // namespace pyflame_vision::passes
