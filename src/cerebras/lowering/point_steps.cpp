// Each point op as kernels of cast.csl, point.csl, color.csl and hue.csl.

#include <cmath>

#include "cerebras/steps.h"

namespace pyflame_vision::cerebras {
namespace {

template <class Enum>
double code(Enum value) {
  return static_cast<double>(value);
}

double lowest_level(DType dtype) {
  return dtype == DType::int8 || dtype == DType::int16 ? -white_level(dtype) - 1 : 0;
}

class PointSteps {
 public:
  PointSteps(const graph::Point& point, const graph::ImageSpec& input, const View& operand,
             Job& job)
      : point_(point), input_(input), output_(point.output(input)), operand_(operand), job_(job) {}

  std::vector<Step> take() { return std::move(steps_); }

  void operator()(const graph::Cast& op) {
    if (op.dtype == input_.dtype) return;
    if (!op.saturate || is_floating(op.dtype)) return round_to_dtype();
    const double rounding = !op.truncate ? 1 : op.dtype == DType::boolean ? 2 : 0;
    add(Kernel::saturate, {lowest_level(op.dtype), white_level(op.dtype), rounding});
  }

  void operator()(const graph::Arithmetic& op) {
    add(Kernel::arithmetic, {code(op.op)},
        constants(job_, {op.constants.begin(), op.constants.end()}));
    if (op.op == graph::Arithmetic::Operator::divide && !is_floating(input_.dtype))
      (*this)(graph::Curve{graph::Curve::Function::floor});
    round_to_dtype();
  }

  void operator()(const graph::Curve& op) {
    using enum graph::Curve::Function;
    const double inversion = op.a == -INFINITY ? 4 : 3;
    if (op.function == power)
      add(Kernel::power, {op.a, NAN});
    else
      add(Kernel::curve,
          {op.function == invert_from ? inversion : code(op.function), op.a, op.b, NAN});
    if (op.function != floor && op.function != truncate) round_to_dtype();
  }

  void operator()(const graph::Lookup& op) {
    std::vector<float> entries;
    for (const auto& channel : op.table->channels)
      entries.insert(entries.end(), channel.begin(), channel.end());
    add(Kernel::lookup, {}, constants(job_, std::move(entries), graph::LookupTable::kEntries));
  }

  void operator()(const graph::Premultiply& op) { add(Kernel::premultiply, {code(op.undo)}); }

  void operator()(const graph::SelectChannels& op) {
    std::vector<double> arguments{code(op.sources.size())};
    arguments.insert(arguments.end(), op.sources.begin(), op.sources.end());
    add(Kernel::select_channels, std::move(arguments));
  }

  void operator()(const graph::ColorFormula& op) {
    using enum graph::ColorFormula::Function;
    if (op.function == gray || op.function == saturation)
      return add(op.function == gray ? Kernel::gray : Kernel::saturation,
                 {code(op.rule), code(op.integral), op.amount, 1 - op.amount});
    if (op.function == hue && op.rule == graph::Rule::pillow)
      return add(Kernel::hue_pillow, {code(static_cast<int>(op.amount * 255) & 255)});
    const graph::Rule rule = op.rule == graph::Rule::v1 ? op.rule : graph::Rule::v2;
    add(Kernel::hue, {code(rule), code(op.function != hsv_to_rgb), code(op.function != rgb_to_hsv),
                      op.function == hue ? op.amount : 0});
  }

  void operator()(const graph::ColorMatrix& op) {
    std::vector<double> arguments{code(op.offsets.size())};
    auto weights = op.weights.begin();
    for (const double offset : op.offsets) {
      arguments.push_back(offset);
      arguments.insert(arguments.end(), weights, weights + input_.channels);
      weights += input_.channels;
    }
    add(Kernel::color_matrix, std::move(arguments));
  }

  void operator()(const graph::Combine& op) {
    if (op.function == graph::Combine::Function::divide)
      fail("cerebras", "a mean or a std for each pixel has no wafer kernel; give one per channel");
    if (op.function == graph::Combine::Function::stretch)
      return add(Kernel::stretch, {code(op.rule), op.amount, 1 / op.amount}, other_image(false));
    const bool by_pixel = !point_.ignores_position();
    add(Kernel::combine,
        {code(by_pixel), code(op.function), code(op.rule), code(op.integral), op.amount,
         1 - op.amount},
        other_image(by_pixel));
  }

  void operator()(const graph::LookupInOperand& /*op*/) {
    add(Kernel::lookup, {}, other_image(false));
  }

  void operator()(const graph::Paste& op) {
    StepOperand pasted = other_image(true);
    pasted.view.top -= op.rect.top;
    pasted.view.left -= op.rect.left;
    pasted.covers = op.rect;
    add(Kernel::paste, {}, pasted);
  }

 private:
  void add(Kernel kernel, std::vector<double> arguments, std::optional<StepOperand> operand = {}) {
    Step& step = steps_.emplace_back();
    step.kernel = kernel;
    step.output = output_;
    step.arguments = std::move(arguments);
    step.operand = operand;
  }

  StepOperand other_image(bool by_pixel) const {
    const graph::ImageSpec& spec = point_.operand.graph->spec();
    return {operand_, by_pixel ? 0 : spec.size.width, spec.channels == 1};
  }

  void round_to_dtype() {
    const DType dtype = output_.dtype;
    if (dtype == DType::float16) add(Kernel::shorten, {0x1p10, 0x1p-10, 0x1p-14, 65504, INFINITY});
    if (dtype == DType::bfloat16)
      add(Kernel::shorten, {0x1p7, 0x1p-7, 0x1p-126, 0x1.FEp127, INFINITY});
    if (is_floating(dtype)) return;
    const double levels = white_level(dtype) + 1 - lowest_level(dtype);
    add(Kernel::wrap, {lowest_level(dtype), levels, 1 / levels});
  }

  const graph::Point& point_;
  graph::ImageSpec input_;
  graph::ImageSpec output_;
  View operand_;
  Job& job_;
  std::vector<Step> steps_;
};

}  // namespace

std::vector<Step> steps_of(const graph::Point& point, const graph::ImageSpec& input,
                           const View& operand, Job& job) {
  PointSteps steps(point, input, operand, job);
  std::visit(steps, point.op);
  return steps.take();
}

}  // namespace pyflame_vision::cerebras
