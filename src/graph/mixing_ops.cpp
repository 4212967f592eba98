#include "pyflame_vision/graph/mixing_ops.h"

#include "pyflame_vision/core/limits.h"

namespace pyflame_vision::graph {

ImageSpec SelectChannels::output(const ImageSpec& input) const {
  if (sources.empty()) fail("SelectChannels", "no channel is selected");
  limits().max_image_channels.check("SelectChannels", "the channel count", std::ssize(sources));
  for (const int source : sources)
    if (source < 0 || source >= input.channels)
      fail("SelectChannels", input, " has no channel ", source);
  return {static_cast<int>(sources.size()), input.size, input.dtype};
}

ImageSpec ColorFormula::output(const ImageSpec& input) const {
  if (input.dtype != working_dtype(input.dtype) || input.channels < 3)
    fail("ColorFormula", "it needs float R, G and B, got ", input);
  return {function == Function::gray ? 1 : input.channels, input.size, input.dtype};
}

ImageSpec ColorMatrix::output(const ImageSpec& input) const {
  if (input.dtype != working_dtype(input.dtype) || offsets.empty() ||
      weights.size() != offsets.size() * input.channels)
    fail("ColorMatrix", weights.size(), " weights in ", offsets.size(), " rows do not fit ", input);
  return {static_cast<int>(offsets.size()), input.size, input.dtype};
}

ImageSpec Combine::output(const ImageSpec& input, const ImageSpec& operand) const {
  const auto fits = [](int theirs, int ours) { return theirs == ours || theirs == 1; };
  const bool size_fits = function == Function::stretch
                             ? operand.size == Size{1, 2}
                             : operand.size == input.size || operand.size == Size{1, 1};
  if (input.dtype != working_dtype(input.dtype) || operand.dtype != input.dtype || !size_fits ||
      !fits(operand.channels, input.channels))
    fail("Combine", "the operand ", operand, " does not fit ", input);
  return input;
}

ImageSpec LookupInOperand::output(const ImageSpec& input, const ImageSpec& operand) const {
  if (input.dtype != DType::uint8 || operand != ImageSpec{input.channels, {1, 256}, DType::uint8})
    fail("LookupInOperand", "the table ", operand, " does not fit ", input);
  return input;
}

ImageSpec Paste::output(const ImageSpec& input, const ImageSpec& operand) const {
  if (operand != ImageSpec{input.channels, rect.size(), input.dtype} || rect.top < 0 ||
      rect.left < 0 || rect.bottom() > input.size.height || rect.right() > input.size.width)
    fail("Paste", operand, " does not fit ", rect, " of ", input);
  return input;
}

std::ostream& operator<<(std::ostream& out, const SelectChannels& op) {
  out << "select channels";
  for (const int source : op.sources) out << ' ' << source;
  return out;
}

std::ostream& operator<<(std::ostream& out, const ColorFormula& op) {
  using enum ColorFormula::Function;
  constexpr const char* kNames[] = {"gray", "saturation", "hue", "RGB to HSV", "HSV to RGB"};
  out << kNames[static_cast<int>(op.function)];
  return op.function == saturation || op.function == hue ? out << ' ' << op.amount : out;
}

std::ostream& operator<<(std::ostream& out, const ColorMatrix& op) {
  return out << "colour matrix to " << op.offsets.size() << " channels";
}

std::ostream& operator<<(std::ostream& out, const Combine& op) {
  constexpr const char* kNames[] = {"add", "multiply", "blend", "sharpen", "stretch to", "divide"};
  out << kNames[static_cast<int>(op.function)];
  return op.function >= Combine::Function::blend && op.function != Combine::Function::divide
             ? out << ' ' << op.amount
             : out;
}

std::ostream& operator<<(std::ostream& out, const LookupInOperand& /*op*/) {
  return out << "look up";
}

std::ostream& operator<<(std::ostream& out, const Paste& op) { return out << "paste " << op.rect; }

}  // namespace pyflame_vision::graph
