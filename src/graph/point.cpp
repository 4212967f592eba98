#include "pyflame_vision/graph/point.h"

#include <algorithm>
#include <ostream>

#include "pyflame_vision/core/error.h"
#include "pyflame_vision/graph/graph.h"

namespace pyflame_vision::graph {
namespace {

Operand cropped(const Operand& operand, Rect rect) {
  if (rect.size() == operand.graph->spec().size) return operand;
  Graph part = *operand.graph;
  part.append(Remap::crop(rect));
  return {std::make_shared<const Graph>(std::move(part)), operand.roll};
}

}  // namespace

int64_t Operand::index_for(int64_t index) const {
  const int64_t count = graph->batch_shape().product();
  return ((index - roll) % count + count) % count;
}

bool Point::is_per_channel() const {
  return std::visit([]<class Op>(const Op&) { return PerChannel<Op>; }, op);
}

bool Point::ignores_position() const {
  if (const auto* combine = std::get_if<Combine>(&op))
    return combine->function == Combine::Function::stretch ||
           operand.graph->spec().size == Size{1, 1};
  return !std::holds_alternative<Paste>(op);
}

ImageSpec Point::output(const ImageSpec& input) const {
  return std::visit(
      [&](const auto& each) {
        if constexpr (requires { each.output(input); }) {
          return each.output(input);
        } else {
          if (!operand.graph) fail("Point", each, " needs an operand");
          return each.output(input, operand.graph->spec());
        }
      },
      op);
}

Point Point::narrowed(Rect output) const {
  if (ignores_position()) return *this;
  const auto* paste = std::get_if<Paste>(&op);
  if (paste == nullptr) return {op, cropped(operand, output)};
  const Rect& whole = paste->rect;
  const int top = std::max(whole.top, output.top);
  const int left = std::max(whole.left, output.left);
  const int height = std::min(whole.bottom(), output.bottom()) - top;
  const int width = std::min(whole.right(), output.right()) - left;
  if (height <= 0 || width <= 0)
    return {Cast{operand.graph->spec().dtype}};  // Nothing is left to do.
  return {Paste{{top - output.top, left - output.left, height, width}},
          cropped(operand, {top - whole.top, left - whole.left, height, width})};
}

std::ostream& operator<<(std::ostream& out, const Point& point) {
  std::visit([&](const auto& each) { out << each; }, point.op);
  return out;
}

}  // namespace pyflame_vision::graph
