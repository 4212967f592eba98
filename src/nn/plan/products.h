#pragma once

#include "nn/plan/packing.h"
#include "nn/plan/steps.h"

namespace pyflame_vision::nn {

/// Cuts a product into tasks whose operands stay in a second-level cache of 512 KB.
class Tiling {
 public:
  /// A row brings `row_size` floats of its own into the cache, and meets `depth` weights in a
  /// column.
  Tiling(int64_t rows, int64_t columns, int64_t depth, int64_t row_size);

  int64_t tasks() const { return row_parts_ * panel_parts_; }
  void run(const Product& product, int64_t task) const;

 private:
  const ProductKernels* kernels_ = &product_kernels();
  int64_t rows_;
  int64_t panels_;
  int64_t rows_per_task_;
  int64_t rows_per_block_;
  int64_t panels_per_task_;
  int64_t row_parts_;
  int64_t panel_parts_;
};

/// The one tap of a plain matrix product.
inline constexpr std::array<int64_t, 1> kOneTap{0};

/// Where each row and each tap starts. Without `rows`, they are `row_stride` apart.
struct Gather {
  int64_t row_stride = 0;
  std::vector<int64_t> rows = {};
  std::vector<int64_t> taps = {0};
  int64_t depth = 0;
};

/// `out` and the residual are dense, with `columns` in their fastest axis.
void add_product(Program& program, const std::string& label, const View& in, Gather gather,
                 const std::shared_ptr<const Packed>& weights, const View& out, int64_t columns,
                 const Tail& tail);

Epilogue epilogue_in(const Frame& frame, const Packed& weights, const Tail& tail);

/// " + batch norm + activation" and the like.
std::string label_of(const Tail& tail);

}  // namespace pyflame_vision::nn
