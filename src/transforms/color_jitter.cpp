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

void adjust_if_drawn(Quality quality, const std::array<std::optional<double>, 4>& factors,
                     Sample& sample, const Call& call) {
  const std::optional<double>& factor = factors[static_cast<int>(quality)];
  if (!factor) return;
  call.note(kQualityNames[static_cast<int>(quality)], *factor);
  Adjust{quality, *factor}.apply(sample, call);
}

}  // namespace

void ColorJitter::check() const { check_jitter(kName, {brightness, contrast, saturation, hue}); }

ColorJitter::Draws ColorJitter::draw(Random& random) const {
  Draws draws{random.permutation(4), {}};
  const std::array all{brightness, contrast, saturation, hue};
  for (int i = 0; i < 4; ++i)
    if (all[i]) draws.factors[i] = random.uniform((*all[i])[0], (*all[i])[1]);
  return draws;
}

void ColorJitter::apply(Sample& sample, const Call& call) const {
  const Draws draws = draw(call.random);
  call.note_all("order", draws.order);
  for (const int64_t index : draws.order)
    adjust_if_drawn(static_cast<Quality>(index), draws.factors, sample, call);
}

void RandomPhotometricDistort::check() const {
  check_jitter(kName, {brightness, contrast, saturation, hue});
  check_probability(kName, p);
}

RandomPhotometricDistort::Draws RandomPhotometricDistort::draw(int channels, Random& random) const {
  Draws draws{};
  const std::array all{brightness, contrast, saturation, hue};
  for (int i = 0; i < 4; ++i)
    if (random.chance(p)) draws.factors[i] = random.uniform(all[i][0], all[i][1]);
  draws.contrast_first = random.chance(0.5);
  if (random.chance(p)) draws.channels = random.permutation(channels);
  return draws;
}

void RandomPhotometricDistort::apply(Sample& sample, const Call& call) const {
  const Draws draws = draw(shared_channels(kName, sample), call.random);
  const auto order = draws.contrast_first ? std::array{0, 1, 2, 3} : std::array{0, 2, 3, 1};
  for (const int quality : order)
    adjust_if_drawn(static_cast<Quality>(quality), draws.factors, sample, call);
  if (!draws.channels) return;
  call.note_all("permutation", *draws.channels);
  PermuteChannels{{draws.channels->begin(), draws.channels->end()}}.apply(sample, call);
}

}  // namespace pyflame_vision::transforms
