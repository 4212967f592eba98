#include "pyflame_vision/core/error.h"
#include "transforms/augment/policy_ops.h"
#include "transforms/warps/warp_image.h"

namespace pyflame_vision::transforms {
namespace {
namespace learned {

using enum PolicyOp;

struct Entry {
  PolicyOp op;
  int tenths_likely;
  int bin = 0;

  bool happens_at(double chance) const {
    return chance <= static_cast<float>(tenths_likely / 10.0);
  }
};

using SubPolicy = Entry[2];
constexpr int kBins = 10;

// The policies that the AutoAugment paper found.
constexpr SubPolicy kImageNet[AutoAugmentPair::kCount] = {
    {{posterize, 4, 8}, {rotate, 6, 9}}, {{solarize, 6, 5}, {autocontrast, 6}},
    {{equalize, 8}, {equalize, 6}},      {{posterize, 6, 7}, {posterize, 6, 6}},
    {{equalize, 4}, {solarize, 2, 4}},   {{equalize, 4}, {rotate, 8, 8}},
    {{solarize, 6, 3}, {equalize, 6}},   {{posterize, 8, 5}, {equalize, 10}},
    {{rotate, 2, 3}, {solarize, 6, 8}},  {{equalize, 6}, {posterize, 4, 6}},
    {{rotate, 8, 8}, {color, 4, 0}},     {{rotate, 4, 9}, {equalize, 6}},
    {{equalize, 0}, {equalize, 8}},      {{invert, 6}, {equalize, 10}},
    {{color, 6, 4}, {contrast, 10, 8}},  {{rotate, 8, 8}, {color, 10, 2}},
    {{color, 8, 8}, {solarize, 8, 7}},   {{sharpness, 4, 7}, {invert, 6}},
    {{shear_x, 6, 5}, {equalize, 10}},   {{color, 4, 0}, {equalize, 6}},
    {{equalize, 4}, {solarize, 2, 4}},   {{solarize, 6, 5}, {autocontrast, 6}},
    {{invert, 6}, {equalize, 10}},       {{color, 6, 4}, {contrast, 10, 8}},
    {{equalize, 8}, {equalize, 6}},
};

constexpr SubPolicy kCifar10[AutoAugmentPair::kCount] = {
    {{invert, 1}, {contrast, 2, 6}},          {{rotate, 7, 2}, {translate_x, 3, 9}},
    {{sharpness, 8, 1}, {sharpness, 9, 3}},   {{shear_y, 5, 8}, {translate_y, 7, 9}},
    {{autocontrast, 5}, {equalize, 9}},       {{shear_y, 2, 7}, {posterize, 3, 7}},
    {{color, 4, 3}, {brightness, 6, 7}},      {{sharpness, 3, 9}, {brightness, 7, 9}},
    {{equalize, 6}, {equalize, 5}},           {{contrast, 6, 7}, {sharpness, 6, 5}},
    {{color, 7, 7}, {translate_x, 5, 8}},     {{equalize, 3}, {autocontrast, 4}},
    {{translate_y, 4, 3}, {sharpness, 2, 6}}, {{brightness, 9, 6}, {color, 2, 8}},
    {{solarize, 5, 2}, {invert, 0}},          {{equalize, 2}, {autocontrast, 6}},
    {{equalize, 2}, {equalize, 6}},           {{color, 9, 9}, {equalize, 6}},
    {{autocontrast, 8}, {solarize, 2, 8}},    {{brightness, 1, 3}, {color, 7, 0}},
    {{solarize, 4, 5}, {autocontrast, 9}},    {{translate_y, 9, 9}, {translate_y, 7, 9}},
    {{autocontrast, 9}, {solarize, 8, 3}},    {{equalize, 8}, {invert, 1}},
    {{translate_y, 7, 9}, {autocontrast, 9}},
};

constexpr SubPolicy kSvhn[AutoAugmentPair::kCount] = {
    {{shear_x, 9, 4}, {invert, 2}},          {{shear_y, 9, 8}, {invert, 7}},
    {{equalize, 6}, {solarize, 6, 6}},       {{invert, 9}, {equalize, 6}},
    {{equalize, 6}, {rotate, 9, 3}},         {{shear_x, 9, 4}, {autocontrast, 8}},
    {{shear_y, 9, 8}, {invert, 4}},          {{shear_y, 9, 5}, {solarize, 2, 6}},
    {{invert, 9}, {autocontrast, 8}},        {{equalize, 6}, {rotate, 9, 3}},
    {{shear_x, 9, 4}, {solarize, 3, 3}},     {{shear_y, 8, 8}, {invert, 7}},
    {{equalize, 9}, {translate_y, 6, 6}},    {{invert, 9}, {equalize, 6}},
    {{contrast, 3, 3}, {rotate, 8, 4}},      {{invert, 8}, {translate_y, 0, 2}},
    {{shear_y, 7, 6}, {solarize, 4, 8}},     {{invert, 6}, {rotate, 8, 4}},
    {{shear_y, 3, 7}, {translate_x, 9, 3}},  {{shear_x, 1, 6}, {invert, 6}},
    {{solarize, 7, 2}, {translate_y, 6, 7}}, {{shear_y, 8, 4}, {invert, 8}},
    {{shear_x, 7, 9}, {translate_y, 8, 3}},  {{shear_y, 8, 5}, {autocontrast, 7}},
    {{shear_x, 7, 2}, {invert, 1}},
};

const SubPolicy& pair_of(AutoAugmentPolicy policy, int index) {
  return std::array{kImageNet, kCifar10, kSvhn}[static_cast<int>(policy)][index];
}

}  // namespace learned
}  // namespace

void AutoAugmentPair::check() const {
  check_warp_mode("AutoAugment", interpolation);
  if (index < 0 || index >= kCount)
    fail("AutoAugment", "a policy has ", kCount, " pairs, so none has index ", index);
}

void AutoAugmentPair::apply(Sample& sample, const Call& call) const {
  PolicyRunner runner("AutoAugment", sample, {learned::kBins}, interpolation, fill, call);
  for (int i = 0; i < 2; ++i) {
    const learned::Entry& entry = learned::pair_of(policy, index)[i];
    if (entry.happens_at(chances[i])) runner.run(entry.op, entry.bin, negative[i]);
  }
}

void AutoAugment::check() const { check_warp_mode(kName, interpolation); }

void AutoAugment::apply(Sample& sample, const Call& call) const {
  Random& random = call.random;
  const auto index = static_cast<int>(random.integer(0, AutoAugmentPair::kCount));
  if (call.api == Api::v1) {  // It draws everything first, whether that is used or not.
    return AutoAugmentPair{policy,
                           index,
                           {random.unit(), random.unit()},
                           {random.integer(0, 2) == 0, random.integer(0, 2) == 0},
                           interpolation,
                           fill}
        .apply(sample, call);
  }
  PolicyRunner runner(kName, sample, {learned::kBins}, interpolation, fill, call);
  for (const learned::Entry& entry : learned::pair_of(policy, index))
    if (entry.happens_at(random.unit())) runner.run_with_drawn_sign(entry.op, entry.bin);
}

}  // namespace pyflame_vision::transforms
