#include <utility>
#include <vector>

#include "backends/cpu/kernels/kernels.h"
#include "backends/cpu/kernels/weight_pairs.h"
#include "backends/cpu/rows/double_rows.h"
#include "backends/cpu/rows/rows.h"

namespace pyflame_vision::backends::cpu {
namespace {

/// Keeps the latest rows in a ring, so that each is made once.
class HeldRows {
 public:
  HeldRows(RowsPtr input, int count)
      : input_(std::move(input)), ring_(input_->spec(), count), row_in_slot_(count, -1) {}

  Row read(int y) {
    const int slot = y % static_cast<int>(row_in_slot_.size());
    if (row_in_slot_[slot] != y) input_->write(y, ring_[slot]);
    row_in_slot_[slot] = y;
    return ring_[slot];
  }

 private:
  RowsPtr input_;
  RowBuffer ring_;
  std::vector<int> row_in_slot_;
};

/// The rows under a filter, as it moves.
class MovingWindow {
 public:
  MovingWindow(RowsPtr input, int most_rows, passes::RowOrder order)
      : input_(std::move(input), most_rows), order_(order), rows_(most_rows + 2) {}

  /// Two spare rows follow, for kernels that take whole groups.
  Window move_to(graph::Interval next) {
    const auto read = [&](int tap) {
      const Row row = input_.read(next.begin + tap);
      rows_[tap] = row.data;
      channel_stride_ = row.channel_stride;
    };
    if (order_ != passes::RowOrder::up && next.begin >= now_.begin) {
      // The usual way: most rows only change places.
      const int step = next.begin - now_.begin;
      for (int tap = 0; tap < next.size(); ++tap) {
        if (tap + step < now_.size())
          rows_[tap] = rows_[tap + step];
        else
          read(tap);
      }
    } else {
      for_each_row(order_, next.size(), read);
    }
    now_ = next;
    rows_[next.size()] = rows_[next.size() + 1] = rows_[0];
    return {rows_.data(), next.size(), channel_stride_};
  }

 private:
  HeldRows input_;
  passes::RowOrder order_;
  graph::Interval now_;
  std::vector<const std::byte*> rows_;
  ptrdiff_t channel_stride_ = 0;
};

class DownRows final : public ComputedRows {
 public:
  DownRows(RowsPtr input, const graph::Filter& filter, const passes::Stage& stage)
      : ComputedRows(filter.output(input->spec())),
        window_(std::move(input), stage.ring_rows, stage.read_order),
        filter_(filter),
        pairs_(size_t{1} * (stage.ring_rows / 2 + 1) * digits_of(filter)) {}

  void write(int y, const Row& out) override {
    const int count = filter_.count(y);
    const Window window = window_.move_to({filter_.first(y), filter_.first(y) + count});
    const int width = spec().size.width;
    if (filter_.table->is_fixed()) {
      WeightPairs(filter_, y).write(0, (count + 1) / 2, pairs_.data());
      kernels_.down_fixed(window, pairs_.data(), digits_of(filter_), filter_.table->shift, out,
                          spec());
    } else if (spec().dtype == DType::float64) {
      for (int c = 0; c < spec().channels; ++c)
        filter_doubles_down(filter_, y, window.rows, c * window.channel_stride,
                            out.channel<double>(c), width);
    } else {
      const auto order = graph::SumOrder::of(filter_.table->summation, count);
      for (int c = 0; c < spec().channels; ++c)
        kernels_.down_float(window.rows, c * window.channel_stride, filter_.weights(y), count,
                            order, out.channel<float>(c), width);
    }
  }

 private:
  MovingWindow window_;
  const graph::Filter& filter_;
  const FilterKernels& kernels_ = *filter_kernels();
  std::vector<int32_t> pairs_;
};

/// A convolution, made three rows at a time.
class ConvolvedDownRows final : public Rows {
 public:
  ConvolvedDownRows(RowsPtr input, const graph::Filter& filter, const passes::Stage& stage)
      : Rows(filter.output(input->spec())),
        window_(std::move(input), filter.table->stride + 2, stage.read_order),
        filter_(filter),
        made_({spec().channels,
               {3, spec().size.width + int{graph::kRowSlack / sizeof(float)}},
               spec().dtype},
              3) {}

  Row read(int y) override {
    const int group = filter_.first(y) / 3;
    if (std::exchange(group_, group) != group) {
      const int taps = filter_.table->stride;
      const int end = std::max(filter_.first(0), filter_.first(spec().size.height - 1)) + taps;
      Window window = window_.move_to({3 * group, std::min(3 * group + taps + 2, end)});
      window.count = taps + 2;
      kernels_.convolve_down(window, filter_.weights(0), {made_[0], made_[1], made_[2]}, spec());
    }
    return made_[filter_.first(y) % 3];
  }

 private:
  MovingWindow window_;
  const graph::Filter& filter_;
  const FilterKernels& kernels_ = *filter_kernels();
  RowBuffer made_;
  int group_ = -1;
};

}  // namespace

RowsPtr filter_down(RowsPtr input, const graph::Filter& filter, const passes::Stage& stage) {
  if (filter.table->uniform && filter.table->stride > 1 && filter.table->dtype() == DType::float32)
    return std::make_unique<ConvolvedDownRows>(std::move(input), filter, stage);
  return std::make_unique<DownRows>(std::move(input), filter, stage);
}

}  // namespace pyflame_vision::backends::cpu
