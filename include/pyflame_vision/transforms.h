#pragma once

#include "pyflame_vision/transforms/affine.h"
#include "pyflame_vision/transforms/barriers.h"
#include "pyflame_vision/transforms/blur.h"
#include "pyflame_vision/transforms/channels.h"
#include "pyflame_vision/transforms/color.h"
#include "pyflame_vision/transforms/color_space.h"
#include "pyflame_vision/transforms/containers.h"
#include "pyflame_vision/transforms/convert.h"
#include "pyflame_vision/transforms/crop.h"
#include "pyflame_vision/transforms/detection_steps.h"
#include "pyflame_vision/transforms/elastic.h"
#include "pyflame_vision/transforms/erase.h"
#include "pyflame_vision/transforms/flip.h"
#include "pyflame_vision/transforms/mix.h"
#include "pyflame_vision/transforms/normalize.h"
#include "pyflame_vision/transforms/pad.h"
#include "pyflame_vision/transforms/perspective.h"
#include "pyflame_vision/transforms/pipe_steps.h"
#include "pyflame_vision/transforms/policies.h"
#include "pyflame_vision/transforms/resize.h"
#include "pyflame_vision/transforms/tone.h"

namespace pyflame_vision::transforms {

using BasicSteps = std::tuple<CenterCrop, Compose, Crop, FlooredCenterCrop, HorizontalFlip,
                              Normalize, NormalizeByPixel, Pad, PILToTensor, RandomCrop,
                              RandomHorizontalFlip, RandomResizedCrop, RandomVerticalFlip, Resize,
                              ResizedCrop, ToDtype, ToImage, ToPILImage, ToTensor, VerticalFlip>;

using ColorSteps =
    std::tuple<Adjust, AdjustGamma, Autocontrast, ColorJitter, ConvertColor, Equalize, Grayscale,
               Invert, MixChannels, OnBackground, PermuteChannels, Posterize,
               RandomChannelPermutation, RandomPhotometricDistort, Solarize, ToneCurve, ToRgb>;

using WarpSteps = std::tuple<Affine, Elastic, ElasticTransform, Perspective, RandomAffine,
                             RandomPerspective, RandomRotation, Rotate>;

using AugmentSteps =
    std::tuple<AugMix, AutoAugment, AutoAugmentPair, BlendWithPrevious, Blur, CutMix, Erase,
               GaussianBlur, GaussianNoise, JPEG, LinearTransformation, MixUp, PasteFromPrevious,
               RandAugment, RandomApply, RandomChoice, RandomErasing, RandomOrder,
               TrivialAugmentWide, WithOptions>;

/// Every step. Bindings and the JSON form follow from the lists.
using AllSteps = decltype(std::tuple_cat(
    std::declval<BasicSteps>(), std::declval<ColorSteps>(), std::declval<WarpSteps>(),
    std::declval<AugmentSteps>(), std::declval<DetectionSteps>(), std::declval<PipeSteps>()));

}  // namespace pyflame_vision::transforms
