#include "transforms/augment/policy_ops.h"
#include "transforms/checks.h"
#include "transforms/warps/warp_image.h"

namespace pyflame_vision::transforms {
namespace {

PolicyOp any_op_but_invert(Random& random) {
  return static_cast<PolicyOp>(random.integer(0, static_cast<int>(PolicyOp::invert)));
}

}  // namespace

void RandAugment::check() const {
  check_warp_mode(kName, interpolation);
  check_at_least(kName, "num_ops", num_ops, 0);
  limits().max_graph_nodes.check(kName, "num_ops", num_ops);
  if (magnitude < 0 || magnitude >= num_magnitude_bins)
    fail(kName, "the magnitude is ", magnitude, "; it must be one of the ", num_magnitude_bins,
         " bins, from 0");
}

void RandAugment::apply(Sample& sample, const Call& call) const {
  PolicyRunner runner(kName, sample, {num_magnitude_bins}, interpolation, fill, call);
  for (int i = 0; i < num_ops; ++i)
    runner.run_with_drawn_sign(any_op_but_invert(call.random), magnitude);
}

void TrivialAugmentWide::check() const {
  check_warp_mode(kName, interpolation);
  check_at_least(kName, "num_magnitude_bins", num_magnitude_bins, 1);
}

void TrivialAugmentWide::apply(Sample& sample, const Call& call) const {
  const PolicyStrengths wide{.bins = num_magnitude_bins,
                             .shear = 0.99,
                             .translate_pixels = 32,
                             .translate_share = 0,
                             .degrees = 135,
                             .enhance = 0.99,
                             .fewest_bits = 2};
  PolicyRunner runner(kName, sample, wide, interpolation, fill, call);
  const PolicyOp op = any_op_but_invert(call.random);
  runner.run_with_drawn_sign(
      op, has_magnitude(op) ? static_cast<int>(call.random.integer(0, num_magnitude_bins)) : 0);
}

}  // namespace pyflame_vision::transforms
