#include "pyflame_vision/transforms/mix.h"

#include <cmath>

#include "pyflame_vision/core/distributions.h"
#include "transforms/checks.h"

namespace pyflame_vision::transforms {
namespace {

int64_t images_per_sample(const char* op, const Image& image) {
  const Dims& batch = image.graph.batch_shape();
  if (batch.empty()) fail(op, "it takes a batch of images, got shape ", image.shape());
  return batch.slice(1, batch.size()).product();
}

}  // namespace

double draw_mix_share(double alpha, Random& random) {
  check_at_least("MixUp", "alpha", alpha, 1e-30);
  return dirichlet(random, alpha, 2)[0];
}

void BlendWithPrevious::apply(Sample& sample, const Call& /*call*/) const {
  sample.for_each_image([&](Image& image) {
    const DType dtype = image.dtype();
    if (!is_floating(dtype)) fail<TypeError>("MixUp", "it takes float images, got ", dtype);
    const int64_t roll = images_per_sample("MixUp", image);
    image.graph.cast(graph::working_dtype(dtype));
    image.graph.share();
    image.graph.append_point(
        graph::Combine{graph::Combine::Function::blend, graph::Rule::v1, share}, image.graph, roll);
    image.graph.cast(dtype);
  });
}

void PasteFromPrevious::check() const {
  for (const int side : {rect.top, rect.left, rect.height, rect.width})
    check_offset("CutMix", "the box", side);
}

PasteFromPrevious PasteFromPrevious::draw(Size input, double share, Random& random) {
  const auto span = [&](int side) {
    const auto centre = static_cast<int>(random.integer(0, side));
    const auto reach = static_cast<int>(0.5 * std::sqrt(1 - share) * side);
    return graph::Interval{std::max(centre - reach, 0), std::min(centre + reach, side)};
  };
  const graph::Interval across = span(input.width);
  const graph::Interval down = span(input.height);
  return {{down.begin, across.begin, down.size(), across.size()}};
}

void PasteFromPrevious::apply(Sample& sample, const Call& /*call*/) const {
  sample.for_each_image([&](Image& image) {
    const int64_t roll = images_per_sample("CutMix", image);
    if (rect.height <= 0 || rect.width <= 0) return;
    image.graph.share();
    graph::Graph patch = image.graph;
    patch.append(graph::Remap::crop(rect));
    image.graph.append_point(graph::Paste{rect}, std::move(patch), roll);
  });
}

void MixUp::check() const {
  if (!(alpha > 0)) fail(kName, "alpha is ", alpha, "; it must be positive");
}

MixUp::Draws MixUp::draw(Sample& /*sample*/, const Call& call) const {
  return {draw_mix_share(alpha, call.random)};
}

BlendWithPrevious MixUp::with(const Draws& draws) const { return {draws.lam}; }

void CutMix::check() const {
  if (!(alpha > 0)) fail(kName, "alpha is ", alpha, "; it must be positive");
}

CutMix::Draws CutMix::draw(Sample& sample, const Call& call) const {
  const Size size = sample.size(kName);
  const double share = draw_mix_share(alpha, call.random);
  const Rect rect = PasteFromPrevious::draw(size, share, call.random).rect;
  return {{rect.left, rect.top, rect.right(), rect.bottom()},
          1 - 1.0 * rect.height * rect.width / (1.0 * size.height * size.width)};
}

PasteFromPrevious CutMix::with(const Draws& draws) const {
  for_each_within(draws.box, [](int edge) { check_offset(kName, "an edge of the box", edge); });
  const auto [left, top, right, bottom] = draws.box;
  return {{top, left, bottom - top, right - left}};
}

}  // namespace pyflame_vision::transforms
