#include "transforms/augment/policy_ops.h"

#include <cmath>
#include <numbers>

#include "pyflame_vision/core/error.h"
#include "pyflame_vision/transforms/affine.h"
#include "pyflame_vision/transforms/color.h"
#include "pyflame_vision/transforms/tone.h"

namespace pyflame_vision::transforms {
namespace {

// As torch.linspace: in float32, and measured from the nearer end.
float spaced(double from, double to, int count, int index) {
  const auto start = static_cast<float>(from);
  const auto end = static_cast<float>(to);
  if (count == 1) return start;
  const float step = (end - start) / static_cast<float>(count - 1);
  return index < count / 2 ? std::fma(step, static_cast<float>(index), start)
                           : std::fma(-step, static_cast<float>(count - 1 - index), end);
}

}  // namespace

PolicyRunner::PolicyRunner(const char* name, Sample& sample, const PolicyStrengths& strengths,
                           InterpolationMode interpolation, const WarpFill& fill, const Call& call)
    : sample_(sample),
      strengths_(strengths),
      interpolation_(interpolation),
      fill_(fill),
      call_(call) {
  int count = 0;
  bool has_masks = false;
  sample.for_each_target([&](Image& image) {
    image_ = &image;
    ++count;
    has_masks = has_masks || image.kind == Kind::mask;
  });
  if (has_masks || sample.has_annotations())
    fail<TypeError>(name, "it cannot take masks, boxes or key points");
  if (count != 1)
    fail<TypeError>(name, "it takes one image or video, but the sample holds ", count);
}

double PolicyRunner::magnitude_of(PolicyOp op, int bin) const {
  using enum PolicyOp;
  const PolicyStrengths& most = strengths_;
  const auto up_to = [&](double strongest) { return spaced(0, strongest, most.bins, bin); };
  if (op == shear_x || op == shear_y) return up_to(most.shear);
  if (op == translate_x || op == translate_y)
    return up_to(most.translate_pixels +
                 most.translate_share *
                     (op == translate_x ? image_->size().width : image_->size().height));
  if (op == rotate) return up_to(most.degrees);
  if (op == posterize) {
    const auto bins_per_bit =
        static_cast<float>(std::max(most.bins - 1.0, 1.0) / (most.most_bits - most.fewest_bits));
    return std::nearbyint(static_cast<float>(most.most_bits) -
                          static_cast<float>(bin) / bins_per_bit);
  }
  if (op != solarize) return has_magnitude(op) ? up_to(most.enhance) : 0;
  const double white = white_level(image_->dtype());
  return call_.api == Api::v1 ? spaced(white, 0, most.bins, bin)
                              : white * spaced(1, 0, most.bins, bin);
}

void PolicyRunner::run(PolicyOp op, int bin, bool negative) {
  using enum PolicyOp;
  const double amount = magnitude_of(op, bin) * (negative && is_signed(op) ? -1 : 1);
  call_.append_note("ops", static_cast<int>(op));
  call_.append_note("magnitudes", amount);
  const auto apply = [&](const auto& step) { step.apply(sample_, call_); };
  const auto along = [&](bool x, double value) { return x ? Pair{value, 0} : Pair{0, value}; };
  switch (op) {
    case identity: return;
    case shear_x:
    case shear_y:
      return apply(
          Affine{.shear = along(op == shear_x, std::atan(amount) * (180 / std::numbers::pi)),
                 .interpolation = interpolation_,
                 .fill = fill_,
                 .center = Pair{0, 0}});
    case translate_x:
    case translate_y:
      return apply(Affine{.translate = along(op == translate_x, std::trunc(amount)),
                          .interpolation = interpolation_,
                          .fill = fill_});
    case rotate:
      return apply(Rotate{.angle = amount, .interpolation = interpolation_, .fill = fill_});
    case brightness: return apply(Adjust{Quality::brightness, 1 + amount});
    case color: return apply(Adjust{Quality::saturation, 1 + amount});
    case contrast: return apply(Adjust{Quality::contrast, 1 + amount});
    case sharpness: return apply(Adjust{Quality::sharpness, 1 + amount});
    case posterize: return apply(Posterize{static_cast<int>(amount)});
    case solarize: return apply(Solarize{amount});
    case autocontrast: return apply(Autocontrast{});
    case equalize: return apply(Equalize{});
    case invert: return apply(Invert{});
  }
}

void PolicyRunner::run_with_drawn_sign(PolicyOp op, int bin) {
  Random& random = call_.random;
  run(op, bin,
      is_signed(op) && (call_.api == Api::v1 ? random.integer(0, 2) == 1 : random.unit() <= 0.5F));
}

}  // namespace pyflame_vision::transforms
