#pragma once

// What the MobileNets and EfficientNet are made of.

#include "models/parts.h"

namespace pyflame_vision::models {

using ActivationLayer = ModulePtr (*)();

/// The nearest multiple, but no more than a tenth below.
int64_t round_channels(double channels, int multiple = 8);

/// A convolution, its normalisation, and an activation unless that is null.
ModulePtr conv_unit(int64_t in_channels, int64_t out_channels, const ConvShape& shape,
                    const NormLayer& norm, ActivationLayer activation);

/// Weighs each channel by what two small layers make of the means (Hu et al., 2018).
ModulePtr squeeze_excitation(int64_t channels, int64_t squeezed, ActivationLayer activation,
                             ActivationLayer gate);

/// Widens, filters each channel, may excite, and narrows again.
std::vector<ModulePtr> inverted_layers(const MobileBlock& block, const NormLayer& norm,
                                       ActivationLayer activation, const ModulePtr& excitation);

extern const Behaviour kInvertedResidual;
extern const Behaviour kMBConv;

/// Runs the layers, as its child of this name, and adds its input if the block keeps the shape.
ModulePtr inverted_residual(const char* name, const MobileBlock& block,
                            const std::vector<ModulePtr>& layers,
                            const Behaviour& behaviour = kInvertedResidual);

extern const Behaviour kEfficientNet;
extern const Behaviour kMobileNetV2;
extern const Behaviour kMobileNetV3;

ModulePtr pooled_classifier(const Behaviour& behaviour, const std::vector<ModulePtr>& features,
                            const std::vector<ModulePtr>& classifier);

}  // namespace pyflame_vision::models
