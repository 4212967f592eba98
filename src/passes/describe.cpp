#include <sstream>

#include "passes/plan.h"

namespace pyflame_vision::passes {

std::string describe(const graph::Graph& graph, const Plan& plan) {
  std::ostringstream out;
  const auto* encoded = std::get_if<1>(plan.source);
  out << "source   " << (encoded != nullptr ? (*encoded)->describe() : "memory") << ", "
      << graph.source_spec();
  if (!graph.batch_shape().empty()) out << ", batch " << graph.batch_shape();
  out << "\n         " << (encoded != nullptr ? "decode " : "read ") << plan.region << '\n';

  int number = 0;
  for (const Stage& stage : plan.stages) {
    std::string margin = "stage " + std::to_string(++number);
    const auto line = [&](const auto&... parts) {
      margin.resize(std::max<size_t>(margin.size() + 1, 9), ' ');
      ((out << margin) << ... << parts) << '\n';
      margin.clear();
    };
    if (stage.buffers_input) line("buffer ", stage.input);
    if (stage.read) line(*stage.read);
    for (const graph::Filter& filter : stage.filters) line(filter);
    for (const graph::Point& point : stage.points) line(point);
  }
  out << "output   " << plan.output << "; " << plan.held_bytes << " bytes of rows held";
  return std::move(out).str();
}

}  // namespace pyflame_vision::passes
