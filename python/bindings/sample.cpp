#include "borrowed_random.h"
#include "casters.h"
#include "pyflame_vision/transforms/transform.h"

namespace pyflame_vision::python {
namespace {

using namespace transforms;

// None stands for an image that no step touched, which the caller hands back as it came.
std::vector<std::optional<Image>> apply_steps(const std::vector<Transform>& steps,
                                              std::vector<Image> images, nb::handle source) {
  const auto state_of = [](const Image& image) {
    const auto* pixels = std::get_if<Tensor>(&image.graph.source());
    return std::tuple{image.kind, image.graph.nodes().size(), image.patch_size,
                      pixels != nullptr ? pixels->bytes() : nullptr};
  };
  std::vector<decltype(state_of(images[0]))> before(images.size());
  std::transform(images.begin(), images.end(), before.begin(), state_of);
  Sample sample{std::move(images)};
  with_random(source, [&](Random& random) {
    for (const Transform& step : steps) step.apply(sample, random);
  });
  std::vector<std::optional<Image>> results(before.size());
  for (size_t i = 0; i < results.size(); ++i)
    if (state_of(sample.images[i]) != before[i]) results[i] = std::move(sample.images[i]);
  return results;
}

}  // namespace

void bind_sample(nb::module_& module) { module.def("apply_steps", apply_steps); }

}  // namespace pyflame_vision::python
