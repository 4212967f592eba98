#pragma once

#include "models/weights/weight_source.h"
#include "pyflame_vision/nn/state_dict.h"

namespace pyflame_vision::models {

nn::StateDict read_safetensors(const WeightSource& source);
/// What `torch.save` writes since torch 1.6.
nn::StateDict read_torch_zip(const WeightSource& source);
/// What it wrote before: five pickles, then the storages.
nn::StateDict read_torch_stream(const WeightSource& source);

/// A whole file, as a 1-D uint8 tensor. Errors name `path`.
Tensor encode_safetensors(const nn::StateDict& state, const std::string& path);

}  // namespace pyflame_vision::models
