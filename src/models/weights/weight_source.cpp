#include "models/weights/weight_source.h"

#include <cstring>

#include "pyflame_vision/core/limits.h"

namespace pyflame_vision::models {

WeightSource::WeightSource(std::string name, std::span<const std::byte> bytes)
    : WeightSource(std::move(name), std::ssize(bytes),
                   [bytes](int64_t offset, std::span<std::byte> into) {
                     std::copy_n(bytes.begin() + offset, into.size(), into.begin());
                     return into.size();
                   }) {}

void WeightSource::require(int64_t offset, int64_t length, std::string_view what) const {
  if (offset < 0 || length < 0 || offset > size_ || length > size_ - offset)
    refuse("it is cut short or damaged: ", what, " needs ", length, " bytes from byte ", offset,
           ", but there are ", size_, " in all");
}

void WeightSource::read(int64_t offset, std::span<std::byte> into, std::string_view what) const {
  require(offset, std::ssize(into), what);
  if (read_(offset, into) != into.size()) refuse("it was cut short while reading ", what);
}

std::string WeightSource::text(int64_t offset, int64_t length, std::string_view what) const {
  require(offset, length, what);
  if (length > limits().max_file_size.get())
    limits().max_file_size.check("read_weights", concat(name_, ": the size of ", what), length);
  std::string result(length, '\0');
  read(offset, std::as_writable_bytes(std::span(result)), what);
  return result;
}

Tensor WeightSource::block(int64_t offset, int64_t length, std::string_view what) const {
  require(offset, length, what);
  Tensor result = Tensor::empty({checked_bytes({length}, DType::uint8, what)}, DType::uint8);
  read(offset, {result.bytes(), static_cast<size_t>(length)}, what);
  return result;
}

int64_t WeightSource::checked_bytes(const Dims& shape, DType dtype, std::string_view what) const {
  // An empty tensor's other sides count too: strides are made from them.
  Dims extent{size_of(dtype), 1};
  for (const int64_t side : shape) {
    if (side < 0) refuse(what, " has a negative size: ", shape);
    extent = {extent.product(), std::max<int64_t>(side, 1)};
  }
  if (extent.product() > limits().max_tensor_bytes.get())
    limits().max_tensor_bytes.check("read_weights", concat(name_, ": the size in bytes of ", what),
                                    extent.product());
  return Dims{shape.product(), size_of(dtype)}.product();
}

int64_t little_endian(std::string_view bytes) {
  PYFLAME_VISION_ASSERT(bytes.size() <= sizeof(int64_t));
  int64_t value = 0;
  std::memcpy(&value, bytes.data(), bytes.size());
  return value;
}

std::string in_quotes(std::string_view text) {
  constexpr size_t kLongest = 160;
  std::string shown = "'";
  for (const char c : text.substr(0, kLongest))
    shown += static_cast<unsigned char>(c) < ' ' ? '?' : c;
  return shown + (text.size() > kLongest ? "...'" : "'");
}

}  // namespace pyflame_vision::models
