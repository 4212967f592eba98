#include <cstring>

#include "backends/backend.h"
#include "backends/reference/nodes.h"
#include "backends/shared/derived_images.h"
#include "pyflame_vision/core/limits.h"
#include "pyflame_vision/core/overloaded.h"

namespace pyflame_vision::backends {
namespace {

using graph::ImageSpec;

Tensor decode_whole(const graph::EncodedImage& encoded) {
  const ImageSpec spec = encoded.spec();
  const Tensor rows = Tensor::empty({spec.size.height, spec.size.width, spec.channels}, spec.dtype);
  const auto decoder = encoded.decode(Rect::covering(spec.size));
  for (int y = 0; y < spec.size.height; ++y)
    std::memcpy(rows.select(0, y).bytes(), decoder->row(y), rows.byte_stride(0));
  return rows.move_axis(2, 0);
}

class Interpreter {
 public:
  Tensor image_of(const graph::Graph& graph, int64_t index) {
    Tensor image = source_of(graph.source(), index);
    ImageSpec spec = graph.source_spec();
    for (const graph::Node& node : graph.nodes()) {
      spec = graph::output_of(node, spec);
      check_image_size("graph", spec.size.height, spec.size.width);
      const Tensor next = allocate_image(spec);
      std::visit(
          Overloaded{[&](const graph::Point& point) {
                       const graph::Operand& other = point.operand;
                       reference::compute(
                           point, image,
                           other.graph ? image_of(*other.graph, other.index_for(index)) : image,
                           next);
                     },
                     [&](const auto& kind) { reference::compute(kind, image, next); }},
          node);
      image = next;
    }
    return image;
  }

 private:
  Tensor source_of(const graph::Source& source, int64_t index) {
    const auto compute = [this](const graph::Graph& graph, int64_t which) {
      return image_of(graph, which).clone();
    };
    return std::visit(
        Overloaded{[&](const Tensor& batch) { return batch.select_flat(batch.ndim() - 3, index); },
                   [&](const std::shared_ptr<const graph::EncodedImage>& file) {
                     return decode_whole(*file);
                   },
                   [&](const std::shared_ptr<const graph::Derived>& derived) {
                     return derived_.get(*derived, index, compute);
                   }},
        source);
  }

  DerivedImages derived_;
};

class ReferenceBackend final : public Engine {
 public:
  bool available() const override { return true; }

  void run(const graph::Graph& graph, const Tensor& out) const override {
    for (int64_t i = 0; i < graph.batch_shape().product(); ++i)
      reference::compute(graph::Remap::identity(graph.spec().size),
                         Interpreter().image_of(graph, i),
                         out.select_flat(graph.batch_shape().size(), i));
  }
};

}  // namespace

const Engine& reference_backend() {
  static const ReferenceBackend backend;
  return backend;
}

}  // namespace pyflame_vision::backends
