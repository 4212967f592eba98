#pragma once

#include <optional>

#include "pyflame_vision/graph/graph.h"

namespace pyflame_vision::backends::cpu {

struct Job {
  graph::Graph graph;
  Tensor out;
};

/// The same work on the same memory, seen as fewer channels or longer rows, where the graph allows.
std::optional<Job> with_simpler_layout(const graph::Graph& graph, const Tensor& out);

}  // namespace pyflame_vision::backends::cpu
