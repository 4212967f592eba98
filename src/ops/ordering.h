#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace pyflame_vision::ops {

struct Keyed {
  uint64_t key;
  int index;
};

/// A key that falls as the value rises. The value is not NaN.
uint64_t descending_key(double value);

/// By rising key. Items with equal keys keep their order.
void sort_by_key(std::vector<Keyed>& items);

}  // namespace pyflame_vision::ops
