#include "backends/cpu/pipeline.h"

#include "pyflame_vision/core/overloaded.h"

namespace pyflame_vision::backends::cpu {
namespace {

using passes::RowOrder;

Tensor store_whole(Rows& rows, RowOrder order) {
  Tensor image = allocate_image(rows.spec());
  store_rows(rows, order, {0, rows.spec().size.height}, image);
  return image;
}

bool needs_clamp(const graph::Filter& filter) {
  const int32_t one = 1 << filter.table->shift;
  for (int i = 0; i < filter.entries.size(); ++i) {
    int32_t signs = 0;
    int64_t total = 0;
    for (const int32_t weight : std::span(filter.fixed_weights(i), filter.count(i))) {
      signs |= weight;
      total += weight;
    }
    if (signs < 0 || (255 * total + one / 2) >> filter.table->shift > 255) return true;
  }
  return false;
}

/// Those that give all of the first point's results, if any do.
std::span<const graph::AffineForm> forms_of_first(std::span<const graph::Point> points) {
  const auto* lookup = points.empty() ? nullptr : std::get_if<graph::Lookup>(&points[0].op);
  return lookup != nullptr ? lookup->table->forms : std::span<const graph::AffineForm>();
}

bool begins_with_needless_cast(std::span<const graph::Point> points, const ImageSpec& input) {
  const auto* cast = std::get_if<graph::Cast>(&points[0].op);
  return cast != nullptr && cast->dtype == DType::float32 && points.size() > 1 &&
         reads_bytes_as_floats(points[1], input);
}

/// Drops the first of `points` if the filters' kernels compute it too.
RowsPtr filtered(RowsPtr rows, const passes::Stage& stage, std::span<const graph::Point>& points) {
  for (auto filter = stage.filters.begin(), end = stage.filters.end(); filter != end; ++filter) {
    if (filter->axis == graph::Axis::y) {
      rows = filter_down(std::move(rows), *filter, stage);
    } else if (!filter->table->is_fixed()) {
      rows = filter_across(std::move(rows), *filter);
    } else {
      ByteResize resize{*filter,
                        filter == stage.filters.begin() ? stage.read_order : stage.point_order};
      if (filter + 1 != end && filter[1].table->is_fixed()) resize.down = &*++filter;
      if (const auto forms = forms_of_first(points);
          !forms.empty() && resize.down != nullptr && !needs_clamp(*resize.down)) {
        resize.forms = forms;
        points = points.subspan(1);
      }
      rows = resized_rows(std::move(rows), resize);
    }
  }
  return rows;
}

}  // namespace

/// The result so far: `rows` or, while that is null, `image`.
struct PipelineBuilder::Tail {
  RowsPtr rows;
  RowOrder order = RowOrder::any;
  std::unique_ptr<Tensor> image = {};
  const std::byte* readable_end = nullptr;

  static Tail in_memory(const Tensor& whole, Rect region, const std::byte* end) {
    return {nullptr, RowOrder::any,
            std::make_unique<Tensor>(
                whole.narrow(1, region.top, region.height).narrow(2, region.left, region.width)),
            end};
  }

  RowsPtr take() { return rows ? std::move(rows) : tensor_rows(*image, readable_end); }

  void buffer() {
    image = std::make_unique<Tensor>(store_whole(*take(), order));
    readable_end = image->end();
  }
};

PipelineBuilder::Tail PipelineBuilder::open_source(const passes::Plan& plan, int64_t index) {
  const auto compute = [this](const graph::Graph& graph, int64_t which) {
    const passes::Plan inner = passes::make_plan(graph);
    return store_whole(*build(inner, which), inner.order);
  };
  return std::visit(Overloaded{[&](const Tensor& batch) {
                                 return Tail::in_memory(batch.select_flat(batch.ndim() - 3, index),
                                                        plan.region, batch.end());
                               },
                               [&](const std::shared_ptr<const graph::EncodedImage>& encoded) {
                                 return Tail{decoded_rows(*encoded, plan.region), RowOrder::down};
                               },
                               [&](const std::shared_ptr<const graph::Derived>& derived) {
                                 const Tensor& image = derived_.get(*derived, index, compute);
                                 return Tail::in_memory(image, plan.region, image.end());
                               }},
                    *plan.source);
}

RowsPtr PipelineBuilder::build_operand(const graph::Operand& operand, int64_t index) {
  if (!operand.graph) return nullptr;
  const passes::Plan& plan = side_plans_.emplace_front(passes::make_plan(*operand.graph));
  Tail tail{build(plan, operand.index_for(index)), plan.order};
  if (plan.order != RowOrder::any) tail.buffer();
  return tail.take();
}

RowsPtr PipelineBuilder::build(const passes::Plan& plan, int64_t index) {
  Tail tail = open_source(plan, index);
  for (const passes::Stage& stage : plan.stages) {
    if (stage.buffers_input) tail.buffer();
    if (stage.read) {
      if (stage.read->transpose) tail.rows = transposed_rows(*tail.image, tail.readable_end);
      tail.rows = remap_rows(tail.take(), *stage.read);
    }
    std::span<const graph::Point> points = stage.points;
    if (!stage.filters.empty()) tail.rows = filtered(tail.take(), stage, points);
    if (stage.warp) tail.rows = warp_rows(tail.take(), *stage.warp, stage.read_order);
    for (; !points.empty(); points = points.subspan(1)) {
      tail.rows = tail.take();
      if (begins_with_needless_cast(points, tail.rows->spec())) continue;
      tail.rows = point_rows(tail.take(), points[0], build_operand(points[0].operand, index));
    }
    if (stage.reduce) tail.rows = reduce_rows(tail.take(), *stage.reduce, stage.point_order);
    tail.order = stage.reduce ? RowOrder::any : stage.point_order;
  }
  return tail.take();
}

}  // namespace pyflame_vision::backends::cpu
