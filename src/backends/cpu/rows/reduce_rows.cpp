#include "backends/cpu/rows/rows.h"
#include "backends/shared/reduction.h"

namespace pyflame_vision::backends::cpu {
namespace {

/// The one row of a statistic.
class ReducedRows final : public Rows {
 public:
  ReducedRows(Rows& input, const graph::Reduce& reduce, passes::RowOrder order)
      : Rows(reduce.output(input.spec())), result_(spec()) {
    std::vector<Reduction> channels(spec().channels, Reduction(reduce, input.spec().dtype));
    for_each_row(order, reduce.input.height, [&](int y) {
      const Row in = input.read_planar(y);
      for (int c = 0; c < spec().channels; ++c) channels[c].add_row(y, in.channel(c));
    });
    for (int c = 0; c < spec().channels; ++c) channels[c].finish(result_[0].channel(c));
  }

  Row read(int /*y*/) override { return result_[0]; }

 private:
  RowBuffer result_;
};

}  // namespace

RowsPtr reduce_rows(RowsPtr input, const graph::Reduce& reduce, passes::RowOrder order) {
  return std::make_unique<ReducedRows>(*input, reduce, order);
}

}  // namespace pyflame_vision::backends::cpu
