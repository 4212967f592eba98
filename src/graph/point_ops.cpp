#include "pyflame_vision/graph/point_ops.h"

#include <algorithm>
#include <cmath>

#include "pyflame_vision/core/error.h"

namespace pyflame_vision::graph {

double Cast::map(double value, int /*channel*/, DType /*input*/) const {
  if (saturate && !is_floating(dtype)) {
    const bool is_signed =
        dtype != DType::boolean && dtype != DType::uint8 && dtype != DType::uint16;
    const double highest = std::min(white_level(dtype), std::nextafter(0x1p63, 0.0));
    const double lowest = is_signed ? -white_level(dtype) - 1 : 0;
    value = std::isnan(value) ? 0 : std::clamp(value, lowest, highest);
    if (!truncate) value = std::nearbyint(value);
  }
  return represent(value, dtype);
}

ImageSpec Arithmetic::output(const ImageSpec& input) const {
  if (constants.size() != 1 && std::ssize(constants) != input.channels)
    fail("Arithmetic", constants.size(), " constants do not fit ", input.channels, " channels");
  return input;
}

double Arithmetic::map(double value, int channel, DType input) const {
  const bool in_float32 = is_floating(input) && input != DType::float64;
  const double other =
      in_float32 ? represent(constant(channel), DType::float32) : constant(channel);
  switch (op) {
    case Operator::add: return represent(value + other, input);
    case Operator::subtract: return represent(value - other, input);
    case Operator::multiply: return represent(value * other, input);
    case Operator::divide:
      return represent(is_floating(input) ? value / other : std::floor(value / other), input);
  }
  return value;
}

double Curve::map(double value, int /*channel*/, DType input) const {
  const auto constant = [&](double c) {
    return input == DType::float32 ? static_cast<float>(c) : c;
  };
  switch (function) {
    case Function::clamp: return represent(std::clamp(value, constant(a), constant(b)), input);
    case Function::floor: return std::floor(value);
    case Function::truncate: return std::trunc(value);
    // In double, since float powers differ in the last bit from one library to the next.
    case Function::power: return represent(std::pow(value, constant(a)), input);
    case Function::invert_from: break;
  }
  return value < constant(a) ? value : represent(constant(b) - value, input);
}

float AffineForm::operator()(float value) const {
  const float centred = std::fma(value, scale_high, value * scale_low) + offset;
  return std::fma(centred, gain_high, centred * gain_low);
}

ImageSpec Lookup::output(const ImageSpec& input) const {
  if (input.dtype != DType::uint8 || std::ssize(table->channels) != input.channels)
    fail("Lookup", "a table for ", table->channels.size(), " uint8 channels does not fit ", input);
  if (table->dtype != DType::uint8 && table->dtype != DType::float32)
    fail("Lookup", "a table holds uint8 or float32, not ", table->dtype);
  return {input.channels, input.size, table->dtype};
}

double Lookup::map(double value, int channel, DType /*input*/) const {
  return table->channels[channel][static_cast<int>(value)];
}

void Lookup::identify(CacheKey& key) const {
  key.add(table->dtype);
  for (const auto& entries : table->channels)
    for (const float entry : entries) key.add(entry);
}

ImageSpec Premultiply::output(const ImageSpec& input) const {
  if (input.dtype != DType::uint8 || input.channels < 2)
    fail("Premultiply", "it needs uint8 colours and an alpha channel, got ", input);
  return input;
}

std::ostream& operator<<(std::ostream& out, const Cast& op) {
  return out << (!op.saturate ? "cast to " : op.truncate ? "clamp to " : "round to ") << op.dtype;
}

std::ostream& operator<<(std::ostream& out, const Arithmetic& op) {
  constexpr const char* kVerbs[] = {"add", "subtract", "multiply by", "divide by"};
  out << kVerbs[static_cast<int>(op.op)];
  for (const double constant : op.constants) out << ' ' << constant;
  return out;
}

std::ostream& operator<<(std::ostream& out, const Curve& op) {
  switch (op.function) {
    case Curve::Function::clamp: return out << "clamp to " << op.a << ".." << op.b;
    case Curve::Function::floor: return out << "floor";
    case Curve::Function::truncate: return out << "truncate";
    case Curve::Function::power: return out << "raise to " << op.a;
    case Curve::Function::invert_from: break;
  }
  return out << "invert from " << op.a;
}

std::ostream& operator<<(std::ostream& out, const Lookup& op) {
  return out << "look up (" << op.table->name() << ')';
}

std::ostream& operator<<(std::ostream& out, const Premultiply& op) {
  return out << (op.undo ? "divide by alpha" : "multiply by alpha");
}

}  // namespace pyflame_vision::graph
