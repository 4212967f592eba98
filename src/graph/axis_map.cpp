#include "pyflame_vision/graph/axis_map.h"

#include <algorithm>
#include <array>
#include <climits>
#include <ostream>
#include <span>

namespace pyflame_vision::graph {
namespace {

bool moves_by(const std::vector<int>& positions, int step) {
  for (size_t i = 0; i < positions.size(); ++i)
    if (positions[i] < 0 || positions[i] != positions[0] + step * static_cast<int>(i)) return false;
  return !positions.empty();
}

Interval span_of(std::span<const int> positions) {
  int least = INT_MAX;
  int most = AxisMap::kFill;
  for (const int position : positions) {
    least = std::min(least, position == AxisMap::kFill ? INT_MAX : position);
    most = std::max(most, position);
  }
  return least == INT_MAX ? Interval{0, 1} : Interval{least, most + 1};
}

}  // namespace

AxisMap::AxisMap(std::vector<int> positions) : size_(static_cast<int>(positions.size())) {
  for (const int step : {1, -1}) {
    if (moves_by(positions, step)) {
      start_ = positions[0];
      step_ = step;
      return;
    }
  }
  table_span_ = span_of(positions);
  table_ = std::make_shared<const std::vector<int>>(std::move(positions));
}

bool AxisMap::has_fill() const {
  return table_ && std::find(table_->begin(), table_->end(), kFill) != table_->end();
}

bool AxisMap::keeps_direction(int direction) const {
  if (!table_) return step_ == direction || size_ == 1;
  int previous = kFill;
  for (const int position : *table_) {
    if (position == kFill) continue;
    if (previous != kFill && (position - previous) * direction < 0) return false;
    previous = position;
  }
  return true;
}

bool AxisMap::ascends() const { return keeps_direction(1); }

bool AxisMap::descends() const { return keeps_direction(-1); }

int AxisMap::run_length(int begin, int step) const {
  if (!table_) return step == step_ ? size_ - begin : 1;
  const int first = (*this)[begin];
  // A falling run ends at position 0, as the next would be kFill.
  const int most = step < 0 ? std::min(size_ - begin, first + 1) : size_ - begin;
  int length = 1;
  while (length < most && (*this)[begin + length] == first + step * length) ++length;
  return length;
}

Interval AxisMap::required(Interval outputs) const {
  if (outputs.size() <= 0) return {0, 1};
  if (!table_) return span_of(std::array{(*this)[outputs.begin], (*this)[outputs.end - 1]});
  if (outputs.size() == size_) return table_span_;
  return span_of(std::span(*table_).subspan(outputs.begin, outputs.size()));
}

AxisMap AxisMap::narrowed(Interval outputs, int input_begin) const {
  if (!table_) return {(*this)[outputs.begin] - input_begin, step_, outputs.size()};
  if (outputs.size() == size_ && input_begin == 0) return *this;
  std::vector<int> positions(table_->begin() + outputs.begin, table_->begin() + outputs.end);
  for (int& position : positions)
    if (position != kFill) position -= input_begin;
  return AxisMap(std::move(positions));
}

AxisMap AxisMap::then(const AxisMap& next) const {
  if (!table_ && !next.table_) return {(*this)[next.start_], step_ * next.step_, next.size_};
  std::vector<int> positions(next.size_);
  for (int i = 0; i < next.size_; ++i) positions[i] = next[i] == kFill ? kFill : (*this)[next[i]];
  return AxisMap(std::move(positions));
}

std::ostream& operator<<(std::ostream& out, const AxisMap& map) {
  if (!map.is_range() && !map.is_mirror()) return out << "by a table of " << map.size();
  const Interval span = map.required({0, map.size()});
  return out << span.begin << ':' << span.end << (map.is_mirror() ? " mirrored" : "");
}

}  // namespace pyflame_vision::graph
