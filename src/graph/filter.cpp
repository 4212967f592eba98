#include "pyflame_vision/graph/filter.h"

#include <algorithm>
#include <numeric>

#include "pyflame_vision/core/error.h"

namespace pyflame_vision::graph {

std::shared_ptr<const TapTable> TapTable::convolution(std::string name, std::vector<double> kernel,
                                                      int outputs, DType dtype) {
  auto table = std::make_shared<TapTable>();
  table->name = std::move(name);
  table->summation = dtype == DType::float64 ? Summation::doubles : Summation::float_fused;
  table->stride = static_cast<int>(kernel.size());
  table->first.resize(outputs);
  std::iota(table->first.begin(), table->first.end(), 0);
  table->count.assign(outputs, table->stride);
  table->weights.assign(kernel.begin(), kernel.end());
  if (dtype == DType::float64) table->double_weights = std::move(kernel);
  table->uniform = true;
  return table;
}

Interval Filter::along(Rect rect) const {
  return axis == Axis::x ? Interval{rect.left, rect.right()} : Interval{rect.top, rect.bottom()};
}

Interval Filter::window(Interval outputs) const {
  const int a = outputs.begin;
  const int b = outputs.end - 1;
  return {std::min(first(a), first(b)), std::max(first(a) + count(a), first(b) + count(b))};
}

ImageSpec Filter::output(const ImageSpec& input) const {
  const DType expected = table->dtype();
  if (input.dtype != expected)
    fail<TypeError>("Filter", "these taps need ", expected, " pixels, got ", input.dtype);
  ImageSpec result = input;
  int& side = axis == Axis::x ? result.size.width : result.size.height;
  const Interval needed = window({0, entries.size()});
  if (needed.begin < 0 || needed.end > side)
    fail("Filter", "the taps read ", needed.begin, ':', needed.end, " of an axis of ", side);
  side = entries.size();
  return result;
}

Rect Filter::required(Rect output) const {
  const Interval needed = window(along(output));
  if (axis == Axis::x) return {output.top, needed.begin, output.height, needed.size()};
  return {needed.begin, output.left, needed.size(), output.width};
}

Filter Filter::narrowed(Rect output) const {
  Filter result = *this;
  result.entries = entries.narrowed(along(output), 0);
  result.origin += window(along(output)).begin;
  return result;
}

std::ostream& operator<<(std::ostream& out, const Filter& filter) {
  const TapTable& table = *filter.table;
  return out << "filter " << (filter.axis == Axis::x ? "columns " : "rows ") << filter.entries
             << " of " << table.size() << ", " << table.name << ", " << table.stride << " taps, "
             << (table.is_fixed() ? "fixed point" : "float");
}

}  // namespace pyflame_vision::graph
