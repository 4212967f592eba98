#include "cerebras/planning/cuts.h"

#include <algorithm>

namespace pyflame_vision::cerebras {
namespace {

Intervals even_parts(int total, int part) {
  Intervals parts;
  for (int begin = 0; begin < total; begin += part)
    parts.push_back({begin, std::min(begin + part, total)});
  return parts;
}

std::vector<int64_t> beginnings(const Intervals& intervals) {
  std::vector<int64_t> values;
  values.reserve(intervals.size());
  for (const Interval& interval : intervals) values.push_back(interval.begin);
  return values;
}

bool holds(Interval outer, Interval inner) {
  return inner.size() == 0 || (outer.begin <= inner.begin && inner.end <= outer.end);
}

}  // namespace

Cuts Cuts::even(Size image, Size tile) {
  return {even_parts(image.height, tile.height), even_parts(image.width, tile.width)};
}

Extent Cuts::padded(int64_t channels) const { return {channels, longest(rows), longest(columns)}; }

Corners Cuts::corners(int64_t channels_per_slab) const {
  return {channels_per_slab, beginnings(rows), beginnings(columns), turned};
}

int longest(const Intervals& intervals) {
  int size = 0;
  for (const Interval& interval : intervals) size = std::max(size, interval.size());
  return size;
}

Halos share_overlaps(const Intervals& windows, int block) {
  Halos halos{windows, std::vector<std::array<Link, 2>>(windows.size())};
  for (size_t next = 1; next < windows.size(); ++next) {
    if (next % block == 0) continue;
    // After a flip, the tile ahead has the lower positions.
    const size_t last = next - 1;
    const bool ascends =
        windows[last].begin + windows[last].end <= windows[next].begin + windows[next].end;
    const size_t low = ascends ? last : next, high = ascends ? next : last;
    const Interval overlap{halos.own[high].begin, halos.own[low].end};
    if (overlap.size() <= 0) continue;

    const int cut = overlap.begin + overlap.size() / 2;
    const Interval low_own{halos.own[low].begin, cut}, high_own{cut, halos.own[high].end};
    const Interval upwards{overlap.begin, cut}, downwards{cut, overlap.end};
    if (low_own.size() <= 0 || high_own.size() <= 0 || !holds(low_own, upwards) ||
        !holds(high_own, downwards) ||
        !holds(ascends ? low_own : high_own, halos.links[last][0].sent))
      continue;

    halos.own[low] = low_own;
    halos.own[high] = high_own;
    halos.links[low][ascends ? 1 : 0] = {true, upwards, downwards};
    halos.links[high][ascends ? 0 : 1] = {true, downwards, upwards};
    halos.size = std::max(halos.size, downwards.size());
  }
  return halos;
}

}  // namespace pyflame_vision::cerebras
