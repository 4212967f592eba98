#include "transforms/json/base64.h"

#include <array>
#include <cstdint>

namespace pyflame_vision::transforms::json {
namespace {

constexpr std::string_view kDigits =
    "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

constexpr auto kDigitValues = [] {
  std::array<int, 256> values{};
  values.fill(-1);
  for (int value = 0; value < 64; ++value) values[static_cast<uint8_t>(kDigits[value])] = value;
  return values;
}();

}  // namespace

std::string to_base64(std::span<const std::byte> bytes) {
  std::string text;
  text.reserve(base64_length(bytes.size()));
  uint32_t pending = 0;
  int bits = 0;
  for (const std::byte byte : bytes) {
    pending = pending << 8 | std::to_integer<uint32_t>(byte);
    for (bits += 8; bits >= 6; bits -= 6) text += kDigits[pending >> (bits - 6) & 63];
  }
  if (bits > 0) text += kDigits[pending << (6 - bits) & 63];
  text.resize(base64_length(bytes.size()), '=');
  return text;
}

bool from_base64(std::string_view text, std::span<std::byte> out) {
  if (text.size() != base64_length(out.size())) return false;
  size_t next = 0;
  uint32_t pending = 0;
  int bits = 0;
  for (std::byte& byte : out) {
    for (; bits < 8; bits += 6) {
      const int value = kDigitValues[static_cast<uint8_t>(text[next++])];
      if (value < 0) return false;
      pending = pending << 6 | value;
    }
    bits -= 8;
    byte = static_cast<std::byte>(pending >> bits & 255);
  }
  return text.find_first_not_of('=', next) == std::string_view::npos;
}

}  // namespace pyflame_vision::transforms::json
