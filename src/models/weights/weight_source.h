#pragma once

#include <bit>
#include <functional>
#include <span>
#include <string>

#include "pyflame_vision/core/error.h"
#include "pyflame_vision/core/tensor.h"

namespace pyflame_vision::models {

static_assert(std::endian::native == std::endian::little, "weight files are read as they lie");

/// The bytes of a weight file, on disk or in memory. Every read is checked against its length.
/// `what` names the part being read, for the error.
class WeightSource {
 public:
  /// Fills the span from an offset, and returns how many bytes came.
  using Read = std::function<size_t(int64_t, std::span<std::byte>)>;

  WeightSource(std::string name, int64_t size, Read read)
      : name_(std::move(name)), size_(size), read_(std::move(read)) {}
  /// The bytes must outlive the source.
  WeightSource(std::string name, std::span<const std::byte> bytes);

  const std::string& name() const { return name_; }
  int64_t size() const { return size_; }

  template <class... Parts>
  [[noreturn]] void refuse(const Parts&... parts) const {
    fail("read_weights", name_, ": ", parts...);
  }

  void require(int64_t offset, int64_t length, std::string_view what) const;
  void read(int64_t offset, std::span<std::byte> into, std::string_view what) const;
  /// A part that describes the tensors; limits.max_file_size bounds it.
  std::string text(int64_t offset, int64_t length, std::string_view what) const;
  /// New, aligned memory, as a 1-D uint8 tensor.
  Tensor block(int64_t offset, int64_t length, std::string_view what) const;
  /// The size of such a tensor, if it is within the limits.
  int64_t checked_bytes(const Dims& shape, DType dtype, std::string_view what) const;

 private:
  std::string name_;
  int64_t size_;
  Read read_;
};

/// A little-endian number of up to 8 bytes.
int64_t little_endian(std::string_view bytes);

/// Text from a file as an error may show it: in quotes, short and printable.
std::string in_quotes(std::string_view text);

}  // namespace pyflame_vision::models
