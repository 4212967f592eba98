#pragma once

#include <cstddef>
#include <cstdint>
#include <iosfwd>
#include <string_view>
#include <type_traits>

namespace pyflame_vision {

enum class DType : uint8_t {
  boolean,
  uint8,
  int8,
  uint16,
  int16,
  int32,
  int64,
  float16,
  bfloat16,
  float32,
  float64,
};

constexpr bool is_floating(DType dtype) { return dtype >= DType::float16; }

inline constexpr int kDTypeSizes[] = {1, 1, 1, 2, 2, 4, 8, 2, 2, 4, 8};

constexpr int size_of(DType dtype) { return kDTypeSizes[static_cast<int>(dtype)]; }

/// Whether memory of `dtype` may be read as T. A number must be of its very kind and width. `char`
/// and `std::byte` view any bytes, and a struct, such as a pixel or a half float, whole elements.
template <class T>
constexpr bool is_readable_as(DType dtype) {
  using enum DType;
  if constexpr (std::is_same_v<T, char> || std::is_same_v<T, std::byte> || std::is_void_v<T>)
    return true;
  else if constexpr (std::is_same_v<T, bool>)
    return dtype == boolean;
  else if constexpr (std::is_floating_point_v<T>)
    return dtype >= float32 && sizeof(T) == size_of(dtype);
  else if constexpr (std::is_unsigned_v<T>)
    return (dtype == uint8 || dtype == uint16) && sizeof(T) == size_of(dtype);
  else if constexpr (std::is_signed_v<T>)
    return (dtype == int8 || (dtype >= int16 && dtype <= int64)) && sizeof(T) == size_of(dtype);
  else
    return sizeof(T) % size_of(dtype) == 0;
}

/// The name that NumPy and torch use: "uint8", "bool".
std::string_view name_of(DType dtype);
std::ostream& operator<<(std::ostream& out, DType dtype);

/// The value of full intensity: the largest integer, or 1.
double white_level(DType dtype);

/// `value` as the dtype holds it. Floats round to nearest. Integers are truncated and then wrap,
/// as a C cast does on x86; what is outside int64, and NaN, becomes 0.
double represent(double value, DType dtype);

/// Reads or writes one element at an address of any alignment.
double load_value(const std::byte* address, DType dtype);
void store_value(double value, DType dtype, std::byte* address);

}  // namespace pyflame_vision
