#pragma once

#include <iosfwd>
#include <memory>
#include <vector>

namespace pyflame_vision::graph {

/// The positions [begin, end) of one axis.
struct Interval {
  int begin = 0;
  int end = 0;

  int size() const { return end - begin; }
};

/// For each output position of an axis, the input position that it shows, or kFill.
/// Crops and flips are held as a start and a step; anything else as a table.
class AxisMap {
 public:
  static constexpr int kFill = -1;

  AxisMap() = default;
  explicit AxisMap(std::vector<int> positions);
  static AxisMap range(int start, int size) { return {start, 1, size}; }
  static AxisMap identity(int size) { return range(0, size); }
  static AxisMap mirror(int size) { return {size - 1, -1, size}; }

  int size() const { return size_; }
  int operator[](int i) const { return table_ ? (*table_)[i] : start_ + step_ * i; }

  bool is_range() const { return !table_ && step_ == 1; }
  bool is_mirror() const { return !table_ && step_ == -1; }
  bool is_identity(int input_size) const {
    return is_range() && start_ == 0 && size_ == input_size;
  }
  bool has_fill() const;
  /// Whether the positions never fall, or never rise. Fill does not count.
  bool ascends() const;
  bool descends() const;
  /// How many outputs from `begin` on show inputs `step` apart. For fill, give a step of 0.
  int run_length(int begin, int step) const;

  /// The input positions that `outputs` show. Where all are fill, position 0.
  Interval required(Interval outputs) const;
  /// Only `outputs`, for an input that now starts at `input_begin`.
  AxisMap narrowed(Interval outputs, int input_begin) const;
  /// This map, then `next` on its result.
  AxisMap then(const AxisMap& next) const;

 private:
  AxisMap(int start, int step, int size)
      : start_(start), step_(size == 1 ? 1 : step), size_(size) {}
  bool keeps_direction(int direction) const;

  int start_ = 0;
  int step_ = 1;
  int size_ = 0;
  std::shared_ptr<const std::vector<int>> table_;
  /// What the whole table requires, which planning asks several times.
  Interval table_span_;
};

std::ostream& operator<<(std::ostream& out, const AxisMap& map);

}  // namespace pyflame_vision::graph
