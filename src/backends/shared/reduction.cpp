#include "backends/shared/reduction.h"

#include <algorithm>
#include <cmath>
#include <concepts>
#include <numeric>

namespace pyflame_vision::backends {
namespace {

using Statistic = graph::Reduce::Statistic;

constexpr int kTurns = 4;

#include "backends/shared/tone_tables.inc"

double sum_of(const uint8_t* values, int count) {
  return std::accumulate(values, values + count, 0U);
}

template <std::floating_point T>
double sum_of(const T* values, int count) {
  std::array<double, 8> lanes{};
  int x = 0;
  for (; x + 8 <= count; x += 8)
    for (int i = 0; i < 8; ++i) lanes[i] += values[x + i];
  return std::accumulate(values + x, values + count,
                         std::accumulate(lanes.begin(), lanes.end(), 0.0));
}

std::pair<uint8_t, uint8_t> range_of(const uint8_t* values, int count) {
  uint8_t low = UINT8_MAX, high = 0;
  for (int x = 0; x < count; ++x) {
    low = std::min(low, values[x]);
    high = std::max(high, values[x]);
  }
  return {low, high};
}

// In lanes, so that the compiler may use vectors for floats too.
template <std::floating_point T>
std::pair<T, T> range_of(const T* values, int count) {
  constexpr int kLanes = 16;
  std::array<T, kLanes> low;
  low.fill(values[0]);
  std::array<T, kLanes> high = low;
  const auto take = [&](int lane, T value) {
    low[lane] = value < low[lane] ? value : low[lane];
    high[lane] = value > high[lane] ? value : high[lane];
  };
  int x = 0;
  for (; x + kLanes <= count; x += kLanes) {
#pragma GCC unroll 1
    for (int i = 0; i < kLanes; ++i) take(i, values[x + i]);
  }
  for (; x < count; ++x) take(0, values[x]);
  return {*std::min_element(low.begin(), low.end()), *std::max_element(high.begin(), high.end())};
}

}  // namespace

Reduction::Reduction(const graph::Reduce& reduce, DType dtype)
    : reduce_(reduce),
      dtype_(dtype),
      row_sums_(reduce.input.height),
      least_(INFINITY),
      greatest_(-INFINITY),
      partial_counts_(reduce.statistic == Statistic::equalizing_table ? kTurns : 0) {}

template <class T>
void Reduction::add_values(int y, const T* values) {
  const int width = reduce_.input.width;
  if (reduce_.statistic == Statistic::mean || reduce_.statistic == Statistic::rounded_mean) {
    row_sums_[y] = sum_of(values, width);
  } else if (reduce_.statistic != Statistic::equalizing_table) {
    const auto [low, high] = range_of(values, width);
    least_ = std::min<double>(least_, low);
    greatest_ = std::max<double>(greatest_, high);
  } else if constexpr (sizeof(T) == 1) {
    auto* counts = partial_counts_.data();
    int x = 0;
    for (; x + kTurns <= width; x += kTurns)
      for (int turn = 0; turn < kTurns; ++turn) ++counts[turn][values[x + turn]];
    for (; x < width; ++x) ++counts[0][values[x]];
  }
}

void Reduction::add_row(int y, const std::byte* values) {
  if (dtype_ == DType::uint8) return add_values(y, reinterpret_cast<const uint8_t*>(values));
  if (dtype_ == DType::float64) return add_values(y, reinterpret_cast<const double*>(values));
  add_values(y, reinterpret_cast<const float*>(values));
}

std::array<int64_t, 256> Reduction::histogram() const {
  std::array<int64_t, 256> counts{};
  for (const auto& partial : partial_counts_)
    for (int level = 0; level < 256; ++level) counts[level] += partial[level];
  return counts;
}

void Reduction::finish(std::byte* out) const {
  const DType dtype = graph::working_dtype(dtype_);
  const auto put = [&](double value) { store_value(value, dtype, out); };
  const double sum = std::accumulate(row_sums_.begin(), row_sums_.end(), 0.0);
  const double count = 1.0 * reduce_.input.height * reduce_.input.width;
  auto* table = reinterpret_cast<uint8_t*>(out);
  switch (reduce_.statistic) {
    case Statistic::mean: return put(sum / count);
    case Statistic::rounded_mean: return put(std::floor(sum / count + 0.5));
    case Statistic::range: put(least_); return store_value(greatest_, dtype, out + size_of(dtype));
    case Statistic::equalizing_table: return write_equalizing_table(histogram().data(), table);
    case Statistic::stretching_table: return write_stretching_table(least_, greatest_, table);
  }
}

}  // namespace pyflame_vision::backends
