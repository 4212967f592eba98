#include <vector>

#include "backends/cpu/kernels.h"
#include "backends/cpu/rows.h"
#include "backends/cpu/weight_pairs.h"

namespace pyflame_vision::backends::cpu {
namespace {

/// Keeps the rows under the filter's window in a ring, so that each is made once.
class DownRows final : public ComputedRows {
 public:
  DownRows(RowsPtr input, const graph::Filter& filter, const passes::Stage& stage)
      : ComputedRows(filter.output(input->spec())),
        input_(std::move(input)),
        filter_(filter),
        upwards_(stage.read_order == passes::RowOrder::up),
        ring_(input_->spec(), stage.ring_rows),
        row_in_slot_(stage.ring_rows, -1),
        window_(stage.ring_rows + 1),
        pairs_(stage.ring_rows / 2 + 1) {}

  void write(int y, const Row& out) override {
    const int count = filter_.count(y);
    load_window(filter_.first(y), count);
    const int width = spec().size.width;
    const ptrdiff_t plane = ring_[0].channel_stride;
    if (filter_.table->summation == graph::Summation::fixed32) {
      for (int c = 0; c < spec().channels; ++c)
        kernels_.down_wide(window_.data(), c * plane, filter_.fixed_weights(y), count,
                           filter_.table->shift, out.channel<uint8_t>(c), width);
    } else if (filter_.table->is_fixed()) {
      const int pairs = (count + 1) / 2;
      window_[count] = window_[0];  // An odd count's last partner, which weighs nothing.
      for (int pair = 0; pair < pairs; ++pair) pairs_[pair] = weight_pair(filter_, y, 2 * pair);
      for (int c = 0; c < spec().channels; ++c)
        kernels_.down_fixed(window_.data(), c * plane, pairs_.data(), pairs, filter_.table->shift,
                            out.channel(c), width);
    } else {
      const auto order = graph::SumOrder::of(filter_.table->summation, count);
      for (int c = 0; c < spec().channels; ++c)
        kernels_.down_float(window_.data(), c * plane, filter_.weights(y), count, order,
                            out.channel<float>(c), width);
    }
  }

 private:
  void load_window(int first, int count) {
    const auto slots = static_cast<int>(row_in_slot_.size());
    const int first_slot = first % slots;
    for (int i = 0; i < count; ++i) {
      const int tap = upwards_ ? count - 1 - i : i;
      const int slot = first_slot + tap - (first_slot + tap >= slots ? slots : 0);
      if (row_in_slot_[slot] != first + tap) input_->write(first + tap, ring_[slot]);
      row_in_slot_[slot] = first + tap;
      window_[tap] = ring_[slot].data;
    }
  }

  RowsPtr input_;
  const graph::Filter& filter_;
  const FilterKernels& kernels_ = *filter_kernels();
  bool upwards_;
  RowBuffer ring_;
  std::vector<int> row_in_slot_;
  std::vector<const std::byte*> window_;
  std::vector<int32_t> pairs_;
};

}  // namespace

RowsPtr filter_down(RowsPtr input, const graph::Filter& filter, const passes::Stage& stage) {
  return std::make_unique<DownRows>(std::move(input), filter, stage);
}

}  // namespace pyflame_vision::backends::cpu
