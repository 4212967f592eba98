#include <algorithm>
#include <cmath>

#include "cerebras/tables.h"

namespace pyflame_vision::cerebras {
namespace {

constexpr int kDigitBits = 11;

std::vector<double> as_arguments(std::initializer_list<int64_t> values) {
  return {values.begin(), values.end()};
}

/// Whether a float holds each sum of 8-bit pixels, for weights whose sizes add up to less than 2.
bool one_digit_is_exact(const graph::TapTable& table) { return table.shift <= 15; }

void write_weights(const graph::Filter& filter, int i, int digits, std::span<float> to) {
  for (int tap = 0; tap < filter.count(i); ++tap) {
    if (digits == 0) {
      to[tap] = filter.weights(i)[tap];
      continue;
    }
    const int32_t weight = filter.fixed_weights(i)[tap];
    const int32_t high = digits == 1 ? 0 : (weight + (1 << (kDigitBits - 1))) >> kDigitBits;
    to[tap] = static_cast<float>(weight - high * (1 << kDigitBits));
    if (digits == 2) to[filter.table->stride + tap] = static_cast<float>(high);
  }
}

/// The lines of a tile that filter.csl multiplies by one weight each.
struct TapLines {
  int64_t blocks;
  int64_t source_block;
  int64_t target_block;
  int64_t pitch = 1;
  int64_t length = 1;
  int64_t source_stride = 1;
  int64_t target_stride = 1;
};

TapLines tap_lines(Axis axis, const Extent& input, const Extent& output) {
  if (axis == Axis::y)
    return {input.channels, input.height * input.width, output.height * output.width, input.width,
            input.width};
  const int64_t rows = input.channels * input.height;
  // A DSD's stride is an i8, so a wider tile has no columns, and goes a value at a time.
  if (std::max(input.width, output.width) > INT8_MAX) return {rows, input.width, output.width};
  return {1, input.count(), output.count(), 1, rows, input.width, output.width};
}

}  // namespace

Instruction remap_instruction(PassBuilder& pass, const graph::Remap& remap, const Cuts& input,
                              const Cuts& output) {
  const int64_t input_width = pass.shape().width;
  Instruction instruction{Kernel::remap, output.padded(pass.shape().channels)};
  for (const Axis axis : {Axis::y, Axis::x}) {
    const graph::AxisMap& map = axis == Axis::y ? remap.rows : remap.columns;
    const bool reads_rows = (axis == Axis::y) != remap.transpose;
    const Intervals& held = reads_rows ? input.rows : input.columns;
    const int count = longest(output.along(axis));
    const int64_t table = pass.upload_table(output.by(axis), count, [&](int64_t tile, auto to) {
      const Interval made = output.along(axis)[tile];
      for (int i = 0; i < made.size(); ++i) {
        const int position = map[made.begin + i];
        to[i] = position == graph::AxisMap::kFill
                    ? -1
                    : (position - held[tile].begin) * (reads_rows ? input_width : 1);
      }
    });
    instruction.arguments.insert(instruction.arguments.end(), {1.0 * table, 1.0 * count});
  }
  return instruction;
}

Instruction FilterCall::on(const Extent& input) const {
  const bool across = axis == Axis::x;
  const Extent output{input.channels, across ? input.height : outputs,
                      across ? outputs : input.width};
  const TapLines lines = tap_lines(axis, input, output);
  Instruction instruction{
      Kernel::filter, output,
      as_arguments({outputs, spans, weights, weight_stride, most_taps, digits, lines.blocks,
                    lines.source_block, lines.target_block, lines.pitch, lines.length,
                    lines.source_stride, lines.target_stride})};
  instruction.arguments.push_back(scale);
  instruction.taps = most_taps;
  return instruction;
}

Instruction filter_instruction(PassBuilder& pass, const graph::Filter& filter, const Cuts& input,
                               const Cuts& output) {
  const graph::TapTable& table = *filter.table;
  const Intervals& made = output.along(filter.axis);
  const By by = output.by(filter.axis);
  const int64_t outputs = longest(made);
  const int digits = !table.is_fixed() ? 0 : one_digit_is_exact(table) ? 1 : 2;
  const int64_t row = int64_t{table.stride} * std::max(digits, 1);
  const int64_t rows = table.uniform ? 1 : outputs;

  const int64_t spans = pass.upload_table(by, 2 * outputs, [&](int64_t tile, auto to) {
    for (int i = 0; i < made[tile].size(); ++i) {
      to[2 * i] = filter.first(made[tile].begin + i) - input.along(filter.axis)[tile].begin;
      to[2 * i + 1] = filter.count(made[tile].begin + i);
    }
  });
  const int64_t weights = pass.upload_table(by, rows * row, [&](int64_t tile, auto to) {
    for (int i = 0; i < std::min<int64_t>(rows, made[tile].size()); ++i)
      write_weights(filter, made[tile].begin + i, digits, to.subspan(i * row));
  });
  const double scale = std::ldexp(1, (digits == 2 ? kDigitBits : 0) - table.shift);
  return FilterCall{filter.axis,  outputs, spans, weights, table.uniform ? 0 : row,
                    table.stride, digits,  scale}
      .on(pass.shape());
}

Instruction exchange_instruction(PassBuilder& pass, Axis axis, const Halos& halos,
                                 const Cuts& windows) {
  constexpr int kTableWords = 12;
  const Intervals& wanted = windows.along(axis);
  const int64_t table =
      pass.upload_table(windows.by(axis), kTableWords, [&](int64_t tile, auto to) {
        const Interval own = halos.own[tile];
        auto next = to.begin();
        const auto write = [&](Interval part, Interval within) {
          *next++ = part.size() == 0 ? 0 : part.begin - within.begin;
          *next++ = part.size();
        };
        write(own, wanted[tile]);
        for (const Link& link : halos.links[tile]) {
          *next++ = link.exists;
          write(link.sent, own);
          write(link.received, wanted[tile]);
        }
      });

  const Extent& input = pass.shape();
  const bool across = axis == Axis::x;
  const int64_t edge =
      std::max<int64_t>(input.channels * (across ? input.height : input.width) * halos.size, 1);
  PassReport& report = pass.report();
  int& halo = windows.by(axis) == By::column ? report.halo.width : report.halo.height;
  halo = std::max(halo, halos.size);
  return {.kernel = Kernel::exchange,
          .output = windows.padded(input.channels),
          .arguments = as_arguments(
              {across, windows.by(axis) == By::column, longest(wanted), halos.size, edge, table}),
          .scratch_words = 4 * edge};
}

std::vector<double> upload_coverage(PassBuilder& pass, const Cuts& cuts, Rect rect) {
  const auto table = [&](Axis axis, Interval covered) {
    return pass.upload_table(cuts.by(axis), 2, [&](int64_t tile, auto to) {
      const Interval held = cuts.along(axis)[tile];
      const int begin = std::clamp(covered.begin, held.begin, held.end);
      to[0] = begin - held.begin;
      to[1] = std::clamp(covered.end, begin, held.end) - begin;
    });
  };
  return as_arguments(
      {table(Axis::y, {rect.top, rect.bottom()}), table(Axis::x, {rect.left, rect.right()})});
}

}  // namespace pyflame_vision::cerebras
