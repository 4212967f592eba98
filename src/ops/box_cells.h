#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "ops/box_table.h"
#include "ops/ordering.h"

namespace pyflame_vision::ops {

/// Boxes sorted into the cells of a grid by their centres, so that NMS compares only neighbours.
///
/// Two boxes with an IoU over t also have one over t along each axis, which puts their centres less
/// than (1 - t) / 2t of either's side apart. That is only a filter: the IoU itself decides.
template <class T>
class BoxCells {
 public:
  /// Takes `all[member.index]` of each member.
  void fill(std::span<const Box<T>> all, std::span<const Keyed> members, double threshold) {
    across_ = down_ = {};
    if (members.size() >= kFewestForAGrid && threshold >= 0) lay_out(all, members, threshold);
    starts_.assign(across_.cells * down_.cells + 2, 0);
    places_.resize(members.size());
    for (size_t i = 0; i < members.size(); ++i) {
      const Box<T>& box = all[members[i].index];
      places_[i] = down_.cell_of(middle(box.y1, box.y2)) * across_.cells +
                   across_.cell_of(middle(box.x1, box.x2));
      ++starts_[places_[i] + 2];
    }
    std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
    table_.resize(members.size());
    for (size_t i = 0; i < members.size(); ++i) {
      places_[i] = starts_[places_[i] + 1]++;
      table_.set(places_[i], all[members[i].index]);
    }
  }

  backends::cpu::BoxColumns<T> columns() const { return table_.columns(); }
  int place_of(size_t member) const { return places_[member]; }

  /// Calls `visit(begin, end)` on runs of places that hold every later member that the box of
  /// `member` might suppress.
  template <class Visit>
  void for_neighbours(size_t member, const Box<T>& box, Visit visit) const {
    if (starts_.size() == 3) return visit(static_cast<int>(member) + 1, starts_[1]);
    const auto [left, right] = across_.reach_of(box.x1, box.x2);
    const auto [top, bottom] = down_.reach_of(box.y1, box.y2);
    for (int row = top * across_.cells; row <= bottom * across_.cells; row += across_.cells)
      visit(starts_[row + left], starts_[row + right + 1]);
  }

 private:
  static constexpr size_t kFewestForAGrid = 256;
  static constexpr size_t kSamples = 64;
  static constexpr double kBoxesPerCell = 4;

  static double middle(double low, double high) { return 0.5 * low + 0.5 * high; }

  struct Axis {
    int cells = 1;
    double origin = 0;
    double cells_per_unit = 0;
    double reach_per_side = 0;
    double longest_side = 0;

    // The outer cells take all that lies beyond them.
    int cell_of(double position) const {
      const double cell = (position - origin) * cells_per_unit;
      return cell > 0 ? static_cast<int>(std::min(cell, cells - 1.0)) : 0;
    }

    double reach(double side) const {
      return std::min(side * reach_per_side, 0.501 * (side + longest_side));
    }

    std::array<int, 2> reach_of(double low, double high) const {
      const double centre = middle(low, high);
      const double far = reach(std::max(high - low, 0.0)) + 1e-15 * std::abs(centre);
      return {cell_of(centre - far), cell_of(centre + far)};
    }
  };

  void lay_out(std::span<const Box<T>> all, std::span<const Keyed> members, double threshold) {
    double widest = 0, tallest = 0;
    for (const Keyed& member : members) {
      const Box<T>& box = all[member.index];
      widest = std::max<double>(widest, box.x2 - box.x1);
      tallest = std::max<double>(tallest, box.y2 - box.y1);
      // An area that underflows gives an IoU far from the true one.
      if (box.x2 > box.x1 && box.y2 > box.y1 && box.area() < 1e-25) return;
    }
    const double cautious = std::clamp(0.999 * threshold, 1e-300, 0.999);
    const auto axis = [&](T Box<T>::*low, T Box<T>::*high, double longest) {
      std::array<double, kSamples> centres, sides;
      for (size_t i = 0; i < kSamples; ++i) {
        const Box<T>& box = all[members[i * members.size() / kSamples].index];
        centres[i] = middle(box.*low, box.*high);
        sides[i] = box.*high - box.*low;
      }
      // A few far boxes must not stretch the grid.
      std::sort(centres.begin(), centres.end());
      std::nth_element(sides.begin(), &sides[kSamples / 2], sides.end());
      const double span = centres[kSamples - 3] - centres[2];
      Axis laid{1, centres[2], 0, (1 - cautious) / (2 * cautious), longest};
      const double most = std::sqrt(static_cast<double>(members.size()) / kBoxesPerCell);
      const double wanted = span / std::max(laid.reach(sides[kSamples / 2]), span / most);
      if (wanted >= 2 && std::isfinite(wanted / span) && std::isfinite(longest + span)) {
        laid.cells = static_cast<int>(wanted);
        laid.cells_per_unit = laid.cells / span;
      }
      return laid;
    };
    across_ = axis(&Box<T>::x1, &Box<T>::x2, widest);
    down_ = axis(&Box<T>::y1, &Box<T>::y2, tallest);
  }

  Axis across_;
  Axis down_;
  BoxTable<T> table_;
  std::vector<int> starts_;
  std::vector<int> places_;
};

}  // namespace pyflame_vision::ops
