#include "pyflame_vision/transforms/channels.h"
#include "pyflame_vision/transforms/color.h"
#include "transforms/checks.h"

namespace pyflame_vision::transforms {
namespace {

constexpr const char* kQualityNames[] = {"brightness", "contrast", "saturation", "hue"};

void check_jitter(const char* op, const std::array<std::optional<Bounds>, 4>& all) {
  for (int i = 0; i < 4; ++i) {
    const bool is_hue = static_cast<Quality>(i) == Quality::hue;
    if (all[i])
      check_bounds(op, kQualityNames[i], *all[i], is_hue ? -0.5 : 0, is_hue ? 0.5 : kLargestFinite);
  }
}

template <class Draws>
auto factors_in(Draws& draws) {
  return std::array{&draws.brightness_factor, &draws.contrast_factor, &draws.saturation_factor,
                    &draws.hue_factor};
}

template <class Draws>
std::vector<Adjust> adjustments(const Draws& draws, std::span<const int64_t> order) {
  std::vector<Adjust> steps;
  steps.reserve(order.size());
  for (const int64_t index : order) {
    if (index < 0 || index > 3)
      fail(ColorJitter::kName, "fn_idx holds ", index, "; it takes 0 to 3");
    if (const auto& factor = *factors_in(draws)[index])
      steps.push_back({static_cast<Quality>(index), *factor});
  }
  return steps;
}

}  // namespace

void ColorJitter::check() const { check_jitter(kName, {brightness, contrast, saturation, hue}); }

ColorJitter::Draws ColorJitter::draw(Sample& /*sample*/, const Call& call) const {
  Draws draws{call.random.permutation(4)};
  const std::array all{brightness, contrast, saturation, hue};
  for (int i = 0; i < 4; ++i)
    if (all[i]) *factors_in(draws)[i] = call.random.uniform((*all[i])[0], (*all[i])[1]);
  return draws;
}

std::vector<Adjust> ColorJitter::with(const Draws& draws) const {
  return adjustments(draws, draws.fn_idx);
}

void RandomPhotometricDistort::check() const {
  check_jitter(kName, {brightness, contrast, saturation, hue});
  check_probability(kName, p);
}

RandomPhotometricDistort::Draws RandomPhotometricDistort::draw(Sample& sample,
                                                               const Call& call) const {
  const int channels = shared_channels(kName, sample);
  Random& random = call.random;
  Draws draws;
  const std::array all{brightness, contrast, saturation, hue};
  for (int i = 0; i < 4; ++i)
    if (random.chance(p)) *factors_in(draws)[i] = random.uniform(all[i][0], all[i][1]);
  draws.contrast_before = random.chance(0.5);
  if (random.chance(p)) draws.channel_permutation = random.permutation(channels);
  return draws;
}

std::pair<std::vector<Adjust>, std::optional<PermuteChannels>> RandomPhotometricDistort::with(
    const Draws& draws) const {
  using Order = std::array<int64_t, 4>;
  const auto& channels = draws.channel_permutation;
  return {adjustments(draws, draws.contrast_before ? Order{0, 1, 2, 3} : Order{0, 2, 3, 1}),
          channels ? std::optional(RandomChannelPermutation{}.with({*channels})) : std::nullopt};
}

}  // namespace pyflame_vision::transforms
