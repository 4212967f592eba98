#pragma once

#include <iosfwd>
#include <variant>
#include <vector>

#include "pyflame_vision/graph/filter.h"
#include "pyflame_vision/graph/point.h"
#include "pyflame_vision/graph/reduce.h"
#include "pyflame_vision/graph/remap.h"
#include "pyflame_vision/graph/source.h"
#include "pyflame_vision/graph/warp.h"

namespace pyflame_vision::graph {

/// Every kind has `output(input)`, which checks it and infers the shape; `required(rect)`, the
/// input under a piece of output; and `narrowed(rect)`, the node that makes only that piece.
using Node = std::variant<Remap, Filter, Warp, Point, Reduce>;

ImageSpec output_of(const Node& node, const ImageSpec& input);
std::ostream& operator<<(std::ostream& out, const Node& node);

/// A source and the nodes applied to it. It computes nothing. Each image of a batch goes through
/// the same nodes.
class Graph {
 public:
  explicit Graph(Source source);

  /// Checks the node against the current output and the limits.
  void append(Node node);
  template <class Op>
  void append_point(Op op) {
    append(Point{std::move(op)});
  }

  template <class Op>
  void append_point(Op op, Graph operand, int64_t roll = 0) {
    append(Point{std::move(op), {std::make_shared<const Graph>(std::move(operand)), roll}});
  }

  /// Makes the result so far a source that is computed once, so that copies of this graph can
  /// branch from it.
  void share();
  /// The same, with a barrier run on the result.
  void append_barrier(std::shared_ptr<const Barrier> barrier);

  /// Appends a Cast, unless the dtype is already that.
  void cast(DType dtype, bool saturate = false) {
    if (dtype != spec_.dtype) append_point(Cast{dtype, saturate});
  }

  const Source& source() const { return source_; }
  /// Where its source is, and so where it is computed.
  Device device() const;
  const ImageSpec& source_spec() const { return source_spec_; }
  const std::vector<Node>& nodes() const { return nodes_; }

  /// With those of the graphs that it is derived from.
  int64_t node_count() const { return node_count_; }

  const ImageSpec& spec() const { return spec_; }
  const Dims& batch_shape() const { return batch_shape_; }
  /// [batch..., C, H, W]
  Dims shape() const {
    return batch_shape_ + Dims{spec_.channels, spec_.size.height, spec_.size.width};
  }

 private:
  Source source_;
  Dims batch_shape_;
  ImageSpec source_spec_;
  ImageSpec spec_;
  std::vector<Node> nodes_;
  int64_t node_count_ = 0;
};

/// A graph's result, after the barrier if there is one, as the source of other graphs.
struct Derived {
  Graph input;
  std::shared_ptr<const Barrier> barrier;
};

}  // namespace pyflame_vision::graph
