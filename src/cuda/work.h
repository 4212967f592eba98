#pragma once

#include <cstring>
#include <span>
#include <unordered_set>

#include "cuda/memory.h"

namespace pyflame_vision::cuda {

/// Bytes on their way to a GPU, in pinned memory. For kCpu they go nowhere.
class Staging {
 public:
  explicit Staging(Device device, size_t expected = 0) : device_(device), expected_(expected) {}

  /// The offset of this many new bytes, which is a multiple of 16. Earlier pointers become invalid.
  int64_t reserve(size_t bytes);
  std::byte* at(int64_t offset) const { return block_.get() + offset; }

  template <class T>
  int64_t append(std::span<const T> values) {
    const int64_t offset = reserve(values.size_bytes());
    if (!values.empty()) std::memcpy(at(offset), values.data(), values.size_bytes());
    return offset;
  }
  template <class T>
  int64_t append(const std::vector<T>& values) {
    return append(std::span(values));
  }
  template <class T>
  int64_t append_one(const T& value) {
    return append(std::span(&value, 1));
  }

  size_t size() const { return size_; }
  const std::shared_ptr<std::byte>& block() const { return block_; }

 private:
  Device device_;
  size_t expected_;
  std::shared_ptr<std::byte> block_;
  size_t size_ = 0;
  size_t capacity_ = 0;
};

/// The number of blocks along each axis.
struct Grid {
  int64_t x;
  int64_t y = 1;
  int64_t z = 1;
};

/// Copies and launches on a device's current stream. All that they use lives until they have ended.
class Work {
 public:
  static constexpr int kThreadsPerBlock = 256;

  explicit Work(Device device);
  Work(const Work&) = delete;
  Work& operator=(const Work&) = delete;
  ~Work();

  /// Orders this work after the tensor's earlier uses, and returns its address.
  Address use(const Tensor& tensor);
  /// For a tensor that never changes again, so that streams which read it need not take turns. Its
  /// `holder` lives as long as this work.
  void read_constant(const Tensor& tensor, std::shared_ptr<void> holder);
  Address temporary(int64_t bytes);
  Address upload(const Staging& staging);
  void upload(const Staging& staging, Address to);
  void copy(Address from, Address to, int64_t bytes);
  /// Waits for the GPU.
  void download(Address from, std::span<std::byte> to);

  /// Runs a kernel of one argument, with `kThreadsPerBlock` threads in each block.
  template <class Arguments>
  void launch(const std::string& source, Grid blocks, Arguments arguments) {
    launch_with(source, blocks, &arguments);
  }

 private:
  void launch_with(const std::string& source, Grid blocks, void* arguments);

  Device device_;
  OnDevice context_;
  Stream stream_;
  std::unordered_set<Memory*> used_;
  std::vector<std::shared_ptr<void>> held_;
};

}  // namespace pyflame_vision::cuda
