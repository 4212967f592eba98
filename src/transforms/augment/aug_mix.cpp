#include "pyflame_vision/core/distributions.h"
#include "transforms/augment/policy_ops.h"
#include "transforms/checks.h"
#include "transforms/color/color_support.h"
#include "transforms/warps/warp_image.h"

namespace pyflame_vision::transforms {
namespace {

constexpr int kSeverities = 10;

// The last four overlap with ImageNet-C's corruptions, so the paper leaves them out.
constexpr std::array kAugMixOps{
    PolicyOp::shear_x,  PolicyOp::shear_y,    PolicyOp::translate_x, PolicyOp::translate_y,
    PolicyOp::rotate,   PolicyOp::posterize,  PolicyOp::solarize,    PolicyOp::autocontrast,
    PolicyOp::equalize, PolicyOp::brightness, PolicyOp::color,       PolicyOp::contrast,
    PolicyOp::sharpness};

// [1 + chains, images, 1, 1, 1]. Each sample of a batch has its own; a video's frames share theirs.
Tensor draw_weights(const Image& image, int chains, double alpha, Random& random) {
  const Dims& batch = image.graph.batch_shape();
  const int64_t images = batch.product();
  const int64_t samples = batch.size() > (image.kind == Kind::video ? 1 : 0) ? batch[0] : 1;
  Tensor weights = Tensor::empty({1 + chains, images, 1, 1, 1}, DType::float32);
  const auto put = [&](int row, int64_t sample, float weight) {
    std::fill_n(weights.data<float>() + row * images + sample * (images / samples),
                images / samples, weight);
  };
  std::vector<float> augmented_shares;
  for (int64_t sample = 0; sample < samples; ++sample) {
    const std::vector<float> shares = dirichlet(random, alpha, 2);
    put(0, sample, shares[0]);
    augmented_shares.push_back(shares[1]);
  }
  for (int64_t sample = 0; sample < samples; ++sample) {
    const std::vector<float> shares = dirichlet(random, alpha, chains);
    for (int chain = 0; chain < chains; ++chain)
      put(1 + chain, sample, shares[chain] * augmented_shares[sample]);
  }
  return weights;
}

graph::Graph weighted(graph::Graph image, const Tensor& weights) {
  graph::Graph factors(weights);
  for (graph::Graph* each : {&factors, &image})
    each->cast(graph::working_dtype(image.spec().dtype));
  image.append_point(graph::Combine{graph::Combine::Function::multiply}, std::move(factors));
  return image;
}

}  // namespace

void AugMix::check() const {
  check_warp_mode(kName, interpolation);
  if (severity < 1 || severity > kSeverities)
    fail(kName, "the severity is ", severity, "; it must be between 1 and ", kSeverities);
  check_at_least(kName, "mixture_width", mixture_width, 1);
  check_at_least(kName, "alpha", alpha, 1e-30);
  limits().max_graph_nodes.check(kName, "the number of ops",
                                 int64_t{mixture_width} * std::max(chain_depth, 3));
}

void AugMix::apply(Sample& sample, const Call& call) const {
  const PolicyStrengths strengths{
      .bins = kSeverities, .translate_share = 1.0 / 3, .most_bits = 4, .fewest_bits = 0};
  // torchvision works on a picture as a tensor here.
  Call as_tensors = call;
  as_tensors.options.pictures_as_tensors = true;
  PolicyRunner runner(kName, sample, strengths, interpolation, fill, as_tensors);
  Image& image = runner.image();
  require_colours(kName, image);
  Random& random = call.random;
  const Tensor weights = draw_weights(image, mixture_width, alpha, random);

  image.graph.share();
  const graph::Graph original = image.graph;
  graph::Graph mix = weighted(original, weights.select(0, 0));
  for (int chain = 0; chain < mixture_width; ++chain) {
    image.graph = original;
    for (int64_t left = chain_depth > 0 ? chain_depth : random.integer(1, 4); left > 0; --left) {
      const PolicyOp op = kAugMixOps[random.integer(0, std::ssize(kAugMixOps) - (all_ops ? 0 : 4))];
      runner.run_with_drawn_sign(
          op, has_magnitude(op) ? static_cast<int>(random.integer(0, severity)) : 0);
    }
    mix.append_point(graph::Combine{graph::Combine::Function::add},
                     weighted(image.graph, weights.select(0, 1 + chain)));
  }
  mix.cast(original.spec().dtype);
  image.graph = std::move(mix);
}

}  // namespace pyflame_vision::transforms
