#pragma once

#include "pyflame_vision/graph/graph.h"

namespace pyflame_vision::backends::reference {

// Each computes one node from a whole [C, H, W] image to another.
void compute(const graph::Remap& remap, const Tensor& in, const Tensor& out);
void compute(const graph::Filter& filter, const Tensor& in, const Tensor& out);
void compute(const graph::Warp& warp, const Tensor& in, const Tensor& out);
void compute(const graph::Reduce& reduce, const Tensor& in, const Tensor& out);
/// `operand` is read only by ops that have one.
void compute(const graph::Point& point, const Tensor& in, const Tensor& operand, const Tensor& out);

}  // namespace pyflame_vision::backends::reference
