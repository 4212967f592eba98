#include "ops/ordering.h"

#include <algorithm>
#include <array>
#include <bit>
#include <numeric>

namespace pyflame_vision::ops {

uint64_t descending_key(double value) {
  const auto bits = std::bit_cast<uint64_t>(value + 0.0);  // Adding zero makes -0 equal to 0.
  return bits >> 63 != 0 ? bits : ~bits & INT64_MAX;
}

// A radix sort: comparing would take most of NMS's time.
void sort_by_key(std::vector<Keyed>& items) {
  if (items.size() < 128)
    return std::stable_sort(items.begin(), items.end(),
                            [](const Keyed& a, const Keyed& b) { return a.key < b.key; });
  uint64_t varying = 0;
  for (const Keyed& item : items) varying |= item.key ^ items[0].key;
  std::vector<Keyed> sorted(items.size());
  while (varying != 0) {
    const int shift = std::countr_zero(varying);
    varying &= ~(uint64_t{255} << shift);
    std::array<int, 256> places{};
    for (const Keyed& item : items) ++places[item.key >> shift & 255];
    std::exclusive_scan(places.begin(), places.end(), places.begin(), 0);
    for (const Keyed& item : items) sorted[places[item.key >> shift & 255]++] = item;
    items.swap(sorted);
  }
}

}  // namespace pyflame_vision::ops
