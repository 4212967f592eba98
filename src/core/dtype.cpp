#include "pyflame_vision/core/dtype.h"

#include <bit>
#include <cmath>
#include <cstring>
#include <limits>
#include <ostream>

namespace pyflame_vision {
namespace {

template <class T>
T read_as(const std::byte* address) {
  T value;
  std::memcpy(&value, address, sizeof(T));
  return value;
}

template <class T>
void write_as(T value, std::byte* address) {
  std::memcpy(address, &value, sizeof(T));
}

int64_t truncate(double value) {
  return std::abs(value) < 0x1p63 ? static_cast<int64_t>(value) : 0;
}

uint16_t to_bfloat16(float value) {
  if (std::isnan(value)) return 0x7FC0;
  const auto bits = std::bit_cast<uint32_t>(value);
  return static_cast<uint16_t>((bits + 0x7FFF + ((bits >> 16) & 1)) >> 16);
}

uint16_t to_float16(float value) {
  const auto sign = static_cast<uint16_t>((std::bit_cast<uint32_t>(value) >> 16) & 0x8000);
  const float magnitude = std::abs(value);
  if (std::isnan(value)) return sign | 0x7E00;
  if (magnitude >= 65520.0F) return sign | 0x7C00;
  if (magnitude < 0x1p-14F)
    return sign | static_cast<uint16_t>(std::nearbyint(magnitude * 0x1p24F));
  const uint32_t rebiased = std::bit_cast<uint32_t>(magnitude) - (112U << 23);
  return sign | static_cast<uint16_t>((rebiased + 0xFFF + ((rebiased >> 13) & 1)) >> 13);
}

double from_float16(uint16_t bits) {
  const int exponent = (bits >> 10) & 31;
  const int fraction = bits & 1023;
  double magnitude = std::ldexp(exponent == 0 ? 2 * fraction : 1024 + fraction, exponent - 25);
  if (exponent == 31) magnitude = fraction == 0 ? INFINITY : NAN;
  return (bits & 0x8000) != 0 ? -magnitude : magnitude;
}

}  // namespace

std::string_view name_of(DType dtype) {
  constexpr std::string_view kNames[] = {"bool",     "uint8",   "int8",   "uint16",
                                         "int16",    "int32",   "int64",  "float16",
                                         "bfloat16", "float32", "float64"};
  return kNames[static_cast<int>(dtype)];
}

std::ostream& operator<<(std::ostream& out, DType dtype) { return out << name_of(dtype); }

double white_level(DType dtype) {
  constexpr double kLevels[] = {1, 255, 127, 65535, 32767, 0x1p31 - 1, 0x1p63, 1, 1, 1, 1};
  return kLevels[static_cast<int>(dtype)];
}

double represent(double value, DType dtype) {
  if (dtype == DType::float32) return static_cast<float>(value);
  if (dtype == DType::uint8) return static_cast<uint8_t>(truncate(value));
  std::byte element[8];
  store_value(value, dtype, element);
  return load_value(element, dtype);
}

double load_value(const std::byte* address, DType dtype) {
  switch (dtype) {
    case DType::boolean: return read_as<uint8_t>(address) != 0 ? 1 : 0;
    case DType::uint8: return read_as<uint8_t>(address);
    case DType::int8: return read_as<int8_t>(address);
    case DType::uint16: return read_as<uint16_t>(address);
    case DType::int16: return read_as<int16_t>(address);
    case DType::int32: return read_as<int32_t>(address);
    case DType::int64: return static_cast<double>(read_as<int64_t>(address));
    case DType::float16: return from_float16(read_as<uint16_t>(address));
    case DType::bfloat16: return std::bit_cast<float>(uint32_t{read_as<uint16_t>(address)} << 16);
    case DType::float32: return read_as<float>(address);
    case DType::float64: return read_as<double>(address);
  }
  return 0;
}

void store_value(double value, DType dtype, std::byte* address) {
  switch (dtype) {
    case DType::boolean: return write_as(static_cast<uint8_t>(value != 0), address);
    case DType::uint8:
    case DType::int8: return write_as(static_cast<uint8_t>(truncate(value)), address);
    case DType::uint16:
    case DType::int16: return write_as(static_cast<uint16_t>(truncate(value)), address);
    case DType::int32: return write_as(static_cast<int32_t>(truncate(value)), address);
    case DType::int64: return write_as(truncate(value), address);
    case DType::float16: return write_as(to_float16(static_cast<float>(value)), address);
    case DType::bfloat16: return write_as(to_bfloat16(static_cast<float>(value)), address);
    case DType::float32: return write_as(static_cast<float>(value), address);
    case DType::float64: return write_as(value, address);
  }
}

}  // namespace pyflame_vision
