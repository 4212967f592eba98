#pragma once

#include <array>
#include <mutex>
#include <unordered_map>

#include "backends/cuda/kernels.h"
#include "cuda/work.h"
#include "pyflame_vision/graph/filter.h"

namespace pyflame_vision::backends::cuda {

/// How the band kernel wants a table.
struct TapLayout {
  /// For the pass down the rows in shared memory, whose groups start at multiples of four.
  bool is_down;
  bool has_wide_weights;
};

/// A table in one layout.
struct PackedTaps {
  std::shared_ptr<const graph::TapTable> table;
  TapLayout layout;
  int entries;
  int groups;
  int shift;
  /// By the bytes of a pixel: how many outputs in a row always fit in shared memory.
  std::array<int, 5> most_outputs = {};
  /// Set by `KeptTaps::upload`.
  uint64_t address = 0;
};

/// The tables that stay on one device. Random crops come in a few hundred sizes, so after the first
/// batches none is packed or uploaded. Threads may share it.
class KeptTaps {
 public:
  /// Once a device's has grown too large, later calls get an empty one.
  static std::shared_ptr<KeptTaps> of(Device device);

  explicit KeptTaps(Device device) : device_(device) {}
  KeptTaps(const KeptTaps&) = delete;
  KeptTaps& operator=(const KeptTaps&) = delete;
  ~KeptTaps();

  /// It lives as long as this does.
  const PackedTaps& find(const std::shared_ptr<const graph::TapTable>& table, TapLayout layout);
  /// Uploads the new tables, and gives memory that is written after all of them.
  Tensor upload();

 private:
  Device device_;
  std::mutex mutex_;
  /// By a table's address, with the layout in its low bits.
  std::unordered_map<uintptr_t, PackedTaps> tables_;
  std::vector<PackedTaps*> not_uploaded_;
  std::vector<Tensor> blocks_;
  std::atomic<int64_t> bytes_ = 0;
};

}  // namespace pyflame_vision::backends::cuda
