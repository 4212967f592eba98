#include <algorithm>

#include "ops/box_table.h"
#include "pyflame_vision/ops/boxes.h"

namespace pyflame_vision::ops {
namespace {

/// Whatever its dtype, a value is zero if its bits are, but for a float's sign.
template <class Bits>
Box<float> bounds_of_mask(const Tensor& mask) {
  const Bits significant = std::numeric_limits<Bits>::max() >> (is_floating(mask.dtype()) ? 1 : 0);
  const int64_t width = mask.shape()[1];
  std::vector<Bits> seen(width);
  int64_t top = -1, bottom = -1;
  for (int64_t y = 0; y < mask.shape()[0]; ++y) {
    const Bits* __restrict row =
        reinterpret_cast<const Bits*>(mask.bytes()) + y * mask.strides()[0];
    Bits* __restrict columns = seen.data();
    Bits any = 0;
    for (int64_t x = 0; x < width; ++x) any |= row[x];
    if ((any & significant) == 0) continue;
    for (int64_t x = 0; x < width; ++x) columns[x] |= row[x];
    top = top < 0 ? y : top;
    bottom = y;
  }
  if (top < 0) return {};
  const auto is_set = [&](Bits bits) { return (bits & significant) != 0; };
  const auto left = std::find_if(seen.begin(), seen.end(), is_set) - seen.begin();
  const auto right = seen.rend() - std::find_if(seen.rbegin(), seen.rend(), is_set) - 1;
  return {static_cast<float>(left), static_cast<float>(top), static_cast<float>(right),
          static_cast<float>(bottom)};
}

}  // namespace

Tensor masks_to_boxes(const Tensor& masks) {
  if (masks.ndim() != 3) fail("masks_to_boxes", "masks must be [N, H, W], got ", masks.shape());
  const int bytes = size_of(masks.dtype());
  const auto bounds = bytes == 1   ? bounds_of_mask<uint8_t>
                      : bytes == 2 ? bounds_of_mask<uint16_t>
                      : bytes == 4 ? bounds_of_mask<uint32_t>
                                   : bounds_of_mask<uint64_t>;
  Tensor out = Tensor::empty({masks.shape()[0], 4}, DType::float32);
  const double cost = 0.05 * bytes * static_cast<double>(masks.shape().slice(1, 3).product());
  for_ranges(masks.shape()[0], cost, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) {
      const Tensor mask = masks.select(0, i);
      out.data<Box<float>>()[i] = bounds(mask.strides()[1] == 1 ? mask : mask.clone());
    }
  });
  return out;
}

}  // namespace pyflame_vision::ops
