#pragma once

// float64 is rare, so it gets plain loops and no kernels.

#include "backends/cpu/rows/rows.h"

namespace pyflame_vision::backends::cpu {

void filter_doubles_across(const graph::Filter& filter, const double* in, double* out);
/// Output row `y`, from the rows under it. Their channel starts `offset` bytes on.
void filter_doubles_down(const graph::Filter& filter, int y, const std::byte* const* rows,
                         ptrdiff_t offset, double* out, int width);

/// On planar rows of `input`.
void apply_to_doubles(const graph::ColorFormula& op, const ImageSpec& input, const Row& in,
                      const Row& out);
void apply_to_doubles(const graph::ColorMatrix& op, const ImageSpec& input, const Row& in,
                      const Row& out);
void combine_doubles(const graph::Combine& op, const double* in, const double* operand,
                     bool broadcast, double* out, int width);

/// For a float32 or float64 image that is sampled in doubles.
RowsPtr warp_rows_in_doubles(Rows& input, const graph::Warp& warp, passes::RowOrder order);

}  // namespace pyflame_vision::backends::cpu
