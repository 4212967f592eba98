#pragma once

// What the families share.

#include <algorithm>

#include "nn/settings.h"
#include "pyflame_vision/models/models.h"
#include "pyflame_vision/nn/layers.h"

namespace pyflame_vision::models {

using nn::Behaviour;
using nn::Module;
using nn::Value;
using Behaviours = std::vector<const Behaviour*>;

struct ConvShape {
  int kernel = 1;
  int stride = 1;
  int64_t groups = 1;
  int dilation = 1;
  bool bias = false;
};

/// Padded to keep its size, with He's initial weights for its outputs.
ModulePtr conv(int64_t in_channels, int64_t out_channels, const ConvShape& shape = {});

/// Draws a layer's weight afresh, and clears its bias.
ModulePtr initialised(ModulePtr layer, nn::Init weight);

/// `given`, or else batch norms.
NormLayer or_batch_norm(NormLayer given, const nn::BatchNormOptions& options = {});

ModulePtr assembled(const Behaviour& behaviour, const nn::Named<ModulePtr>& children,
                    nn::Named<nn::Setting> settings = {});

/// The output of the last of the child "features"'s children at each size.
std::vector<Value> maps_by_size(const Module& model, const Value& x);

template <class Variant, size_t Count>
const Variant& variant_named(const std::array<Variant, Count>& variants, std::string_view name) {
  const auto found = std::find_if(variants.begin(), variants.end(),
                                  [&](const Variant& each) { return each.name == name; });
  if (found == variants.end()) fail("get_model", "there is no model named '", name, "'");
  return *found;
}

Behaviours resnet_behaviours();
Behaviours mobile_behaviours();
Behaviours convnext_behaviours();
Behaviours vit_behaviours();

}  // namespace pyflame_vision::models
