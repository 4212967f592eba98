#include "pyflame_vision/graph/point.h"

#include <ostream>

namespace pyflame_vision::graph {

bool Point::is_per_channel() const {
  return std::visit([]<class Op>(const Op&) { return PerChannel<Op>; }, op);
}

void Point::evaluate(std::span<const double> in, DType input, std::span<double> out) const {
  std::visit(
      [&]<class Op>(const Op& each) {
        if constexpr (PerChannel<Op>) {
          for (size_t c = 0; c < in.size(); ++c)
            out[c] = each.map(in[c], static_cast<int>(c), input);
        } else {
          each.mix(in, out);
        }
      },
      op);
}

ImageSpec Point::output(const ImageSpec& input) const {
  return std::visit([&](const auto& each) { return each.output(input); }, op);
}

std::ostream& operator<<(std::ostream& out, const Point& point) {
  std::visit([&](const auto& each) { out << each; }, point.op);
  return out;
}

}  // namespace pyflame_vision::graph
