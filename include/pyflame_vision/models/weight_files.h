#pragma once

#include <span>
#include <string>

#include "pyflame_vision/nn/state_dict.h"

namespace pyflame_vision::models {

/// Reads safetensors, or what `torch.save` writes; the content tells which. No code from the file
/// runs. Of a training checkpoint only the model's weights are read: their moving average, where
/// the library that wrote it would load that. The tensors are read-only, keep the file's keys,
/// dtypes and strides, and share memory where they did when saved.
nn::StateDict read_weights(const std::string& path);

/// The same for a file's bytes, which errors call `name`. The tensors do not refer to the bytes.
nn::StateDict parse_weights(std::span<const std::byte> bytes, const std::string& name);

/// Writes safetensors. The path gets the whole new file or keeps what it had.
void write_weights(const nn::StateDict& state, const std::string& path);

}  // namespace pyflame_vision::models
