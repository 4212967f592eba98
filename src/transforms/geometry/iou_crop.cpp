#include "pyflame_vision/transforms/iou_crop.h"

#include "pyflame_vision/core/limits.h"
#include "pyflame_vision/transforms/crop.h"
#include "transforms/annotations/coordinate_rows.h"

namespace pyflame_vision::transforms {
namespace {

// torchvision searches for ever. These bounds only end searches that would not end.
constexpr int kMostRounds = 10'000;
constexpr int kMostTrials = 10'000;
constexpr int kLargestCropScale = 64;

std::optional<Rect> draw_candidate(const RandomIoUCrop& step, Size input, Random& random) {
  const auto part_of = [](int length, float share) {
    return static_cast<int>(static_cast<float>(length) * share);
  };
  const auto scale = [&] {
    return static_cast<float>(step.min_scale) +
           static_cast<float>(step.max_scale - step.min_scale) * random.unit();
  };
  const int width = part_of(input.width, scale());
  const int height = part_of(input.height, scale());
  const double aspect = height == 0 ? -1 : static_cast<double>(width) / height;
  if (aspect < step.min_aspect_ratio || aspect > step.max_aspect_ratio) return std::nullopt;
  const int left = part_of(input.width - width, random.unit());
  return Rect{part_of(input.height - height, random.unit()), left, height, width};
}

Numbers<float> edges_of(Rect rect) {
  return {static_cast<float>(rect.left), static_cast<float>(rect.top),
          static_cast<float>(rect.right()), static_cast<float>(rect.bottom())};
}

bool holds_centre(const Numbers<float>& crop, const Numbers<float>& box) {
  const float x = (box[0] + box[2]) / 2;
  const float y = (box[1] + box[3]) / 2;
  return crop[0] < x && x < crop[2] && crop[1] < y && y < crop[3];
}

float overlap_share(const Numbers<float>& a, const Numbers<float>& b) {
  const auto area = [](const Numbers<float>& box) { return (box[2] - box[0]) * (box[3] - box[1]); };
  const auto shared = [&](int axis) {
    return std::max(std::min(a[axis + 2], b[axis + 2]) - std::max(a[axis], b[axis]), 0.0F);
  };
  const float both = shared(0) * shared(1);
  return both / (area(a) + area(b) - both);
}

}  // namespace

void RandomIoUCrop::check() const {
  if (!(min_scale >= 0 && min_scale <= max_scale && max_scale <= kLargestCropScale))
    fail(kName, "the scales are ", min_scale, " and ", max_scale,
         "; they need 0 <= min_scale <= max_scale <= ", kLargestCropScale);
  if (!(min_aspect_ratio >= 0 && min_aspect_ratio <= max_aspect_ratio))
    fail(kName, "the aspect ratios are ", min_aspect_ratio, " and ", max_aspect_ratio,
         "; they need 0 <= min <= max");
  if (sampler_options.empty()) fail(kName, "sampler_options is empty");
  for (const double option : sampler_options)
    if (std::isnan(option)) fail(kName, "sampler_options holds NaN");
  if (trials < 0 || trials > kMostTrials)
    fail(kName, "trials is ", trials, "; it must be between 0 and ", kMostTrials);
}

std::optional<RandomIoUCrop::Draws> RandomIoUCrop::draw(Sample& sample, const Call& call) const {
  bool has_image = false;
  sample.for_each_image(
      [&](const Image& image) { has_image = has_image || image.kind != Kind::video; });
  if (!has_image || sample.untyped || sample.boxes.empty())
    fail<TypeError>(kName, "the sample must hold an image and BoundingBoxes");
  sample.size(kName);
  Boxes boxes = sample.boxes.front();
  Random& random = call.random;
  if (is_rotated(boxes.format))
    fail(kName, "it takes upright boxes, got format ", name_of(boxes.format));
  boxes.convert(BoxFormat::xyxy);
  std::vector<bool> kept(boxes.count());
  const int rounds = std::min(kMostRounds, 40 * kMostRounds / std::max(trials, 1));
  for (int round = 0; round < rounds; ++round) {
    const double wanted = sampler_options[random.integer(0, std::ssize(sampler_options))];
    if (wanted >= 1) return std::nullopt;
    for (int trial = 0; trial < trials; ++trial) {
      const std::optional<Rect> rect = draw_candidate(*this, boxes.canvas, random);
      if (!rect) continue;
      const Numbers<float> crop = edges_of(*rect);
      bool enough = false;
      for (int64_t i = 0; i < boxes.count(); ++i) {
        const auto box = row_at<float>(boxes.coordinates, 4, i);
        kept[i] = holds_centre(crop, box);
        enough = enough || (kept[i] && overlap_share(box, crop) >= static_cast<float>(wanted));
      }
      if (enough) return Draws{rect->top, rect->left, rect->height, rect->width, std::move(kept)};
    }
  }
  fail(kName, "no crop met sampler_options in ", rounds, " rounds, with ", boxes.count(),
       " boxes; add the option 1.0, which leaves such a sample as it is");
}

std::pair<Crop, ZeroBoxes> RandomIoUCrop::with(const Draws& draws) const {
  const Crop crop{{draws.top, draws.left, draws.height, draws.width}};
  crop.check();
  return {crop, ZeroBoxes{{draws.is_within_crop_area.begin(), draws.is_within_crop_area.end()}}};
}

void ZeroBoxes::apply(Sample& sample, const Call& /*call*/) const {
  sample.for_each_boxes([&](Boxes& boxes) {
    if (boxes.count() != std::ssize(kept))
      fail(RandomIoUCrop::kName, "the sample holds sets of ", kept.size(), " and of ",
           boxes.count(), " boxes; they must be equally many");
    edit_rows(boxes, [next = kept.begin()](auto& box) mutable {
      if (*next++ == 0) box = {};
    });
  });
}

}  // namespace pyflame_vision::transforms
