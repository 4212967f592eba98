#pragma once

#include <forward_list>

#include "backends/cpu/rows/rows.h"
#include "backends/shared/derived_images.h"

namespace pyflame_vision::backends::cpu {

/// Turns plans into chains of Rows, for one thread. It must outlive them.
class PipelineBuilder {
 public:
  /// The rows of image `index`, to be asked for in the plan's order.
  RowsPtr build(const passes::Plan& plan, int64_t index);

 private:
  struct Tail;

  Tail open_source(const passes::Plan& plan, int64_t index);
  /// Rows that may be asked for in any order.
  RowsPtr build_operand(const graph::Operand& operand, int64_t index);

  DerivedImages derived_;
  std::forward_list<passes::Plan> side_plans_;
};

}  // namespace pyflame_vision::backends::cpu
