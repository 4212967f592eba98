#include "backends/cuda/element_tables.h"

#include <bit>
#include <numeric>

#include "passes/plan.h"

namespace pyflame_vision::backends::cuda {
namespace {

// Zeros of either sign compare equal, but do not give the same bits.
bool is_same(double a, double b) {
  return std::bit_cast<uint64_t>(a) == std::bit_cast<uint64_t>(b);
}

bool is_same(const graph::Cast& a, const graph::Cast& b) {
  return a.dtype == b.dtype && a.saturate == b.saturate && a.truncate == b.truncate;
}

bool is_same(const graph::Arithmetic& a, const graph::Arithmetic& b) {
  return a.op == b.op && std::ranges::equal(a.constants, b.constants,
                                            [](double x, double y) { return is_same(x, y); });
}

bool is_same(const graph::Curve& a, const graph::Curve& b) {
  return a.function == b.function && is_same(a.a, b.a) && is_same(a.b, b.b);
}

bool is_same(const graph::Lookup& a, const graph::Lookup& b) { return a.table == b.table; }

bool is_same_point(const graph::Point* point, const graph::Node& node) {
  return std::visit(
      [&]<class Op>(const Op& op) {
        if constexpr (graph::PerChannel<Op>) {
          const Op* other = std::get_if<Op>(&std::get<graph::Point>(node).op);
          return other != nullptr && is_same(op, *other);
        }
        return false;
      },
      point->op);
}

std::vector<uint32_t> elements_of(std::vector<graph::Node> points, int channels) {
  constexpr int kLevels = graph::LookupTable::kEntries;
  const graph::ImageSpec input{channels, {1, 1}, DType::uint8};
  passes::fold_points(points, input);
  std::vector<uint32_t> elements(size_t{1} * channels * kLevels);
  for (int c = 0; c < channels; ++c) {
    std::array<double, kLevels> values{};
    std::iota(values.begin(), values.end(), 0);
    graph::ImageSpec spec = input;
    for (const graph::Node& node : points) {
      std::visit(
          [&]<class Op>(const Op& op) {
            if constexpr (graph::PerChannel<Op>)
              for (double& value : values) value = op.map(value, c, spec.dtype);
          },
          std::get<graph::Point>(node).op);
      spec = graph::output_of(node, spec);
    }
    for (int i = 0; i < kLevels; ++i)
      store_value(values[i], spec.dtype, reinterpret_cast<std::byte*>(&elements[c * kLevels + i]));
  }
  return elements;
}

}  // namespace

Offset ElementTables::find(std::span<const graph::Point* const> points, int channels) {
  for (const Table& table : recent_)
    if (channels == table.channels && std::ranges::equal(points, table.points, is_same_point))
      return table.offset;
  std::vector<graph::Node> nodes;
  for (const graph::Point* point : points) nodes.emplace_back(*point);
  const Offset offset = upload_.append(elements_of(nodes, channels));
  constexpr size_t kMostRecent = 8;
  if (recent_.size() == kMostRecent) recent_.pop_back();
  recent_.push_front({std::move(nodes), channels, offset});
  return offset;
}

}  // namespace pyflame_vision::backends::cuda
