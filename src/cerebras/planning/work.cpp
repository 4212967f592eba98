// Counts of the operations in the templates. Tests hold them to what the interpreter counts.

#include "cerebras/planning/work.h"

#include <cmath>

namespace pyflame_vision::cerebras {
namespace {

/// For each value of a strip: DSD operations, calls of `folded_sum`, and scalar operations.
struct StripCost {
  double operations = 0;
  double sums = 0;
  double scalar = 0;

  constexpr StripCost operator+(const StripCost& other) const {
    return {operations + other.operations, sums + other.sums, scalar + other.scalar};
  }
  constexpr StripCost operator*(double times) const {
    return {operations * times, sums * times, scalar * times};
  }
};

constexpr StripCost kInspect{1, 1}, kClamp{4}, kRound{2}, kMask{5}, kFloor{9}, kTruncate{16},
    kFused{18, 1}, kDivideBy{13, 1}, kTakeApart{132, 6, 3}, kPutTogether{106};

StripCost weighted_cost(double rule) {
  return rule == static_cast<double>(graph::Rule::v2) ? kFused : StripCost{2};
}

StripCost gray_cost(double rule, double whole_levels) {
  if (rule == static_cast<double>(graph::Rule::pillow)) return StripCost{5} + kInspect + kFloor;
  return StripCost{1} + weighted_cost(rule) * 2 + (kInspect + kFloor) * whole_levels;
}

/// The arguments are in the order in which each kernel reads them.
StripCost strip_cost(const Instruction& step, double channels) {
  const std::vector<double>& given = step.arguments;
  const auto one_of = [](double index, std::initializer_list<StripCost> costs) {
    return costs.begin()[static_cast<int>(index)];
  };
  const auto blend = [](double rule) { return StripCost{1} + weighted_cost(rule); };
  switch (step.kernel) {
    case Kernel::saturate:
      return kInspect + kClamp +
             one_of(given[2], {given[0] == 0 ? kFloor : kTruncate, kRound, kMask});
    case Kernel::wrap:
      return kInspect + (given[1] == 2 ? StripCost{1} + kMask : kTruncate + kFloor + StripCost{3});
    case Kernel::shorten: return kInspect + StripCost{8};
    case Kernel::arithmetic: return one_of(given[0], {{1}, {1}, {1}, kDivideBy});
    case Kernel::curve:
      return one_of(given[0], {kInspect + kClamp, kInspect + kFloor, kInspect + kTruncate,
                               kInspect + kMask + StripCost{7}, StripCost{1}});
    case Kernel::power: return {325, 2, given[0] <= 0 || given[0] == 1 ? 4.0 : 1.0};
    case Kernel::color_matrix: return (StripCost{1} + kFused * channels) * given[0];
    case Kernel::premultiply: return {8 * (channels - 1), 0, given[0]};
    case Kernel::gray: return gray_cost(given[0], given[1]);
    case Kernel::saturation: return gray_cost(given[0], given[1]) + blend(given[0]) * 3;
    case Kernel::combine:
      return StripCost{1 - given[0]} +
             one_of(
                 given[1],
                 {{1}, {1}, blend(given[2]), StripCost{2} + kRound * given[3] + blend(given[2])});
    case Kernel::stretch:
      return StripCost{1} +
             (given[0] == static_cast<double>(graph::Rule::v1) ? StripCost{1} : kDivideBy);
    case Kernel::hue:
      return (kTakeApart + StripCost{14}) * given[1] +
             (kPutTogether + kInspect * 3 + StripCost{12}) * given[2];
    case Kernel::hue_pillow: return kTakeApart + kPutTogether + kDivideBy * 2 + StripCost{100};
    default: return {};
  }
}

Work work_on_strips(const StripCost& cost, double planes, double length, int64_t lanes) {
  if (length == 0) return {};
  const double strips = planes * std::ceil(length / static_cast<double>(lanes));
  // What takes a sum also prepares a few scalar constants. A sum halves its strip at each start.
  return {cost.scalar * planes * length + strips * cost.sums * 3,
          (cost.operations + cost.sums) * planes * length,
          strips * (cost.operations + cost.sums * std::ceil(std::log2(lanes)))};
}

Work filter_work(const Instruction& step, int64_t lanes) {
  const double outputs = step.arguments[0], digits = step.arguments[5], blocks = step.arguments[6];
  const auto values = static_cast<double>(step.output.count());
  const double sums = std::max(digits, 1.0);
  const StripCost rounding = (StripCost{2} + kRound + kClamp) * std::min(digits, 1.0) +
                             (StripCost{1} + kFloor) * (sums - 1);
  Work work = work_on_strips(rounding, 1, values, lanes);
  return work += {2 * outputs * sums, values * (1 + sums * step.taps),
                  1 + outputs * blocks * sums * step.taps};
}

/// The tile and four edges are moved, a line at a time, and the edges cross the fabric.
Work exchange_work(const Instruction& step, const Extent& input) {
  const int64_t lines = input.channels * (step.arguments[0] == 1 ? input.height : 1);
  return {20, static_cast<double>(step.output.count() + input.count() + 2 * step.scratch_words),
          static_cast<double>(5 + 5 * lines)};
}

}  // namespace

Work work_of(const Instruction& step, const Extent& input, int64_t lanes) {
  const KernelInfo& info = info_of(step.kernel);
  const auto channels = static_cast<double>(input.channels);
  const auto made = static_cast<double>(step.output.count());
  if (step.kernel == Kernel::filter) return filter_work(step, lanes);
  if (step.kernel == Kernel::exchange) return exchange_work(step, input);
  if (step.kernel == Kernel::select_channels)
    return {0, made, static_cast<double>(step.output.channels)};
  // How much of a tile a paste covers differs from tile to tile.
  if (step.kernel == Kernel::paste)
    return {2 * channels * input.height, 1.5 * made, 1 + channels * input.height / 2};
  if (info.scratch_rows > 0)
    return work_on_strips(strip_cost(step, channels), info.mixes_channels ? 1 : channels,
                          static_cast<double>(input.height * input.width), lanes);
  // A step that reads more than it writes works on what it reads, unless it has taps.
  const double values =
      step.kernel > Kernel::warp_pillow ? std::max<double>(input.count(), made) : made;
  return {info.scalar_operations * step.taps * values};
}

}  // namespace pyflame_vision::cerebras
