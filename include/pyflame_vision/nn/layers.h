#pragma once

// torch's layers, with its arguments, parameter names and initial distributions.

#include <span>

#include "pyflame_vision/nn/module.h"

namespace pyflame_vision::nn {

ModulePtr Conv2d(int64_t in_channels, int64_t out_channels, Size kernel,
                 const Sliding& sliding = {}, int groups = 1, bool bias = true);
ModulePtr Linear(int64_t in_features, int64_t out_features, bool bias = true);

struct BatchNormOptions {
  double eps = 1e-5;
  /// Kept only to be printed.
  std::optional<double> momentum = 0.1;
  bool affine = true;
  bool bias = true;
};

ModulePtr BatchNorm1d(int64_t num_features, const BatchNormOptions& options = {});
ModulePtr BatchNorm2d(int64_t num_features, const BatchNormOptions& options = {});
ModulePtr LayerNorm(const Dims& normalized_shape, double eps = 1e-5, bool affine = true,
                    bool bias = true);
/// Over the channels of [N, C, H, W].
ModulePtr LayerNorm2d(const Dims& normalized_shape, double eps = 1e-5, bool affine = true,
                      bool bias = true);

ModulePtr MaxPool2d(Size kernel, const Sliding& sliding = {});
ModulePtr AvgPool2d(Size kernel, const Sliding& sliding = {}, bool count_include_pad = true,
                    std::optional<int> divisor_override = {});
/// A side of -1 stays as it is.
ModulePtr AdaptiveAvgPool2d(Size output);
ModulePtr AdaptiveMaxPool2d(Size output);

ModulePtr ReLU();
ModulePtr ReLU6();
ModulePtr LeakyReLU(double negative_slope = 0.01);
ModulePtr Sigmoid();
ModulePtr Tanh();
ModulePtr SiLU();
/// `approximate` is "none" or "tanh".
ModulePtr GELU(const std::string& approximate = "none");
ModulePtr Hardsigmoid();
ModulePtr Hardswish();
ModulePtr Softmax(int axis);

ModulePtr Identity();
/// As in evaluation mode, it does nothing.
ModulePtr Dropout(double p = 0.5);
ModulePtr Flatten(int first = 1, int last = -1);
ModulePtr Permute(const Dims& axes);

/// Its `forward` is the self-attention of [N, tokens, features].
ModulePtr MultiheadAttention(int64_t embed_dim, int num_heads, bool bias = true);

/// Its children are named "0", "1" and so on.
ModulePtr Sequential(const std::vector<ModulePtr>& layers = {});
/// Named alike, for a module whose `forward` calls them as it likes.
ModulePtr ModuleList(const std::vector<ModulePtr>& modules = {});

/// Those of all the layers above.
std::vector<const Behaviour*> layer_behaviours();

}  // namespace pyflame_vision::nn
