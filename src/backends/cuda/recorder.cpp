#include "backends/cuda/recorder.h"

#include <cmath>

#include "pyflame_vision/core/overloaded.h"

namespace pyflame_vision::backends::cuda {
namespace {

StepRecord blank_step(const graph::ImageSpec& input, const graph::ImageSpec& output) {
  StepRecord step{};
  step.input = input.dtype;
  step.output = output.dtype;
  step.input_channels = input.channels;
  step.output_channels = output.channels;
  return step;
}

template <class Op>
void note_formula(StepRecord& step, StepKind kind, const Op& op) {
  step.kind = kind;
  step.function = static_cast<int>(op.function);
  step.rule = static_cast<int>(op.rule);
  step.a = op.amount;
  step.flag = op.integral;
}

}  // namespace

AxisRecord Recorder::axis(const graph::AxisMap& map) {
  if (map.is_range() || map.is_mirror()) return {map[0], map.is_range() ? 1 : -1, -1};
  std::vector<int> positions(map.size());
  for (int i = 0; i < map.size(); ++i) positions[i] = map[i];
  return {0, 0, upload_.append(positions)};
}

StepRecord Recorder::step(const graph::Remap& remap, const graph::ImageSpec& input) {
  StepRecord step = blank_step(input, input);
  step.kind = StepKind::remap;
  step.flag = remap.transpose;
  step.rows = axis(remap.rows);
  step.columns = axis(remap.columns);
  std::vector<double> fill = remap.fill;
  for (double& value : fill) value = represent(value, input.dtype);
  step.values = upload_.append(fill);
  return step;
}

StepRecord Recorder::step(const graph::Point& point, const graph::ImageSpec& input,
                          const Planes* operand) {
  StepRecord step = blank_step(input, point.output(input));
  if (operand != nullptr) step.operand = upload_.append_one(*operand);
  const auto holds = [&](StepKind kind, Offset values) {
    step.kind = kind;
    step.values = values;
  };
  std::visit(
      Overloaded{
          [&](const graph::Cast& op) {
            step.kind = StepKind::cast;
            step.flag = op.saturate && !is_floating(op.dtype);
            step.second_flag = op.truncate;
            step.a = op.map(-HUGE_VAL, 0, input.dtype);
            step.b = op.map(HUGE_VAL, 0, input.dtype);
          },
          [&](const graph::Arithmetic& op) {
            const bool in_float32 = is_floating(input.dtype) && input.dtype != DType::float64;
            std::vector<double> constants(input.channels);
            for (int c = 0; c < input.channels; ++c)
              constants[c] =
                  represent(op.constant(c), in_float32 ? DType::float32 : DType::float64);
            step.function = static_cast<int>(op.op);
            holds(StepKind::arithmetic, upload_.append(constants));
          },
          [&](const graph::Curve& op) {
            const DType precision = input.dtype == DType::float32 ? DType::float32 : DType::float64;
            step.kind = StepKind::curve;
            step.function = static_cast<int>(op.function);
            step.a = represent(op.a, precision);
            step.b = represent(op.b, precision);
          },
          [&](const graph::Lookup& op) {
            holds(StepKind::lookup, once(op.table, [&] {
                    return std::array<Offset, 3>{upload_.append(op.table->channels)};
                  })[0]);
          },
          [&](const graph::Premultiply& op) {
            step.kind = StepKind::premultiply;
            step.flag = op.undo;
          },
          [&](const graph::SelectChannels& op) {
            holds(StepKind::select_channels, upload_.append(op.sources));
          },
          [&](const graph::ColorFormula& op) { note_formula(step, StepKind::color_formula, op); },
          [&](const graph::ColorMatrix& op) {
            std::vector<double> values = op.weights;
            values.insert(values.end(), op.offsets.begin(), op.offsets.end());
            holds(StepKind::color_matrix, upload_.append(values));
          },
          [&](const graph::Combine& op) {
            note_formula(step, StepKind::combine, op);
            step.second_flag = !point.ignores_position();
          },
          [&](const graph::LookupInOperand&) { step.kind = StepKind::lookup_in_operand; },
          [&](const graph::Paste& op) {
            step.kind = StepKind::paste;
            step.rows = {op.rect.top, op.rect.height, -1};
            step.columns = {op.rect.left, op.rect.width, -1};
          }},
      point.op);
  return step;
}

Offset Recorder::record(const graph::Filter& filter) {
  const graph::TapTable& table = *filter.table;
  const auto [first, count, weights] = once(filter.table, [&] {
    return std::array{upload_.append(table.first), upload_.append(table.count),
                      table.is_fixed()                  ? upload_.append(table.fixed_weights)
                      : table.dtype() == DType::float64 ? upload_.append(table.double_weights)
                                                        : upload_.append(table.weights)};
  });
  return upload_.append_one(
      FilterRecord{filter.axis == graph::Axis::x, table.is_fixed(), table.dtype() == DType::float64,
                   table.summation == graph::Summation::float_in_fours,
                   table.summation == graph::Summation::float_second_first, table.shift,
                   table.uniform ? 0 : table.stride, filter.origin, axis(filter.entries), first,
                   count, weights});
}

Offset Recorder::record(const graph::Warp& warp, const graph::ImageSpec& input,
                        const Planes* displacement) {
  std::vector<double> fill(2 * static_cast<size_t>(input.channels));
  for (int c = 0; c < input.channels; ++c) {
    fill[c] = warp.fill_of(c);
    fill[input.channels + c] = represent(fill[c], input.dtype);
  }
  WarpRecord record{.input = {warp.input.height, warp.input.width},
                    .canvas = {warp.canvas.height, warp.canvas.width},
                    .window = {warp.window.top, warp.window.left},
                    .to_source = {},
                    .projective = warp.projective,
                    .is_displaced = displacement != nullptr,
                    .is_integral = input.dtype == DType::uint8,
                    .in_doubles = warp.in_doubles(input.dtype),
                    .sampling = static_cast<int>(warp.sampling),
                    .rule = static_cast<int>(warp.rule),
                    .has_fill = !warp.fill.empty(),
                    .fill = upload_.append(fill),
                    .displacement = displacement != nullptr ? *displacement : Planes{}};
  std::copy(warp.to_source.begin(), warp.to_source.end(), record.to_source);
  return upload_.append_one(record);
}

}  // namespace pyflame_vision::backends::cuda
