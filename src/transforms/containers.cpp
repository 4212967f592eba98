#include "pyflame_vision/transforms/containers.h"

#include <cmath>
#include <numeric>

#include "pyflame_vision/core/distributions.h"
#include "transforms/checks.h"
#include "transforms/geometry/merge_resamples.h"

namespace pyflame_vision::transforms {

void RandomApply::check() const { check_probability(kName, p); }

void RandomChoice::check() const {
  if (p.size() != transforms.size())
    fail(kName, "p has ", p.size(), " weights for ", transforms.size(), " transforms");
  for (const double weight : p) check_at_least(kName, "a weight in p", weight, 0);
  if (std::accumulate(p.begin(), p.end(), 0.0) == 0)
    fail(kName, "no transform has a weight above 0");
}

void RandomChoice::apply(Sample& sample, const Call& call) const {
  const int choice = weighted_index(call.random, p);
  call.note("choice", choice);
  transforms[choice].apply(sample, call);
}

void RandomOrder::apply(Sample& sample, const Call& call) const {
  const std::vector<int64_t> order = call.random.permutation(std::ssize(transforms));
  call.note_all("order", order);
  for (const int64_t index : order) transforms[index].apply(sample, call);
}

void WithOptions::check() const {
  if (kernel.empty()) return;
  constexpr double kWidestKernel = 64;
  if (!(kernel_radius >= 0.5 && kernel_radius <= kWidestKernel) || kernel.size() < 2)
    fail("InterpolationKernel", "the radius is ", kernel_radius, "; it must be between 0.5 and ",
         kWidestKernel, ", with at least two samples");
  for (const double value : kernel)
    check_finite("InterpolationKernel", "a value of the kernel", value);
}

void WithOptions::apply(Sample& sample, const Call& call) const {
  Call inner = call;
  inner.options.pillow_exact |= pillow_exact;
  if (!kernel.empty()) inner.options.kernel = {kernel_radius, kernel};
  const bool scopes_merging = merge_resamples && !call.options.merge_resamples;
  inner.options.merge_resamples |= merge_resamples;
  // Merged warps keep the corners that the first would cut off, and masks and boxes would not.
  const bool is_alone = sample.images.size() == 1 && !sample.has_annotations();
  std::vector<size_t> earlier_nodes;
  earlier_nodes.reserve(sample.images.size());
  for (const Image& image : sample.images) earlier_nodes.push_back(image.graph.nodes().size());

  for (const Transform& transform : transforms) {
    transform.apply(sample, inner);
    for (size_t i = 0; scopes_merging && i < earlier_nodes.size(); ++i) {
      graph::Graph& graph = sample.images[i].graph;
      earlier_nodes[i] = std::min(earlier_nodes[i], graph.nodes().size());
      graph = with_merged_resamples(graph, earlier_nodes[i], is_alone);
    }
  }
}

}  // namespace pyflame_vision::transforms
