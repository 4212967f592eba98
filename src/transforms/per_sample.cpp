#include "pyflame_vision/transforms/per_sample.h"

#include "pyflame_vision/core/error.h"
#include "pyflame_vision/cuda/cuda.h"
#include "pyflame_vision/runtime/evaluate.h"

namespace pyflame_vision::transforms {

std::vector<Image> apply_per_sample(const Transform& transform, const Image& batch,
                                    Random& random) {
  const Dims& axes = batch.graph.batch_shape();
  if (axes.empty() || axes[0] == 0)
    fail("per_sample", "it takes a batch of one or more images, got shape ", batch.shape());
  const std::optional<Tensor> view = view_of(batch);
  const Tensor pixels = view ? *view : evaluate(batch);
  std::vector<Image> samples;
  samples.reserve(axes[0]);
  for (int64_t i = 0; i < axes[0]; ++i)
    samples.push_back(transform(Image(pixels.select(0, i), batch.kind), random));
  return samples;
}

Tensor evaluate_stacked(const std::vector<Image>& images) {
  const Image& first = images.at(0);
  for (const Image& image : images)
    if (image.shape() != first.shape() || image.dtype() != first.dtype())
      fail("per_sample", "the samples came out as ", first.spec(), " and as ", image.spec(),
           ", which do not stack");
  Tensor out =
      empty_on(first.graph.device(), Dims{std::ssize(images)} + first.shape(), first.dtype());
  evaluate_each_into(images, out);
  return out;
}

}  // namespace pyflame_vision::transforms
