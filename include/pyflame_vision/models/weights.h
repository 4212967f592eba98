#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "pyflame_vision/core/image_tensor.h"
#include "pyflame_vision/nn/state_dict.h"
#include "pyflame_vision/transforms/arguments.h"
#include "pyflame_vision/transforms/transform.h"

namespace pyflame_vision::models {

/// Whose resize and centre crop a preset repeats. transformers resizes a picture as an 8-bit
/// tensor, and rounds a crop's offset down. timm's are torchvision's.
enum class PresetLibrary : uint8_t { torchvision, transformers };

/// How an image becomes a classifier's input: resize, centre crop, scale to 0..1, normalize.
struct Preset {
  /// The shorter edge, {height, width}, or {} to keep the size.
  transforms::Lengths resize_size = {256};
  Size crop_size = {224, 224};
  InterpolationMode interpolation = InterpolationMode::bilinear;
  std::vector<double> mean = {0.485, 0.456, 0.406};
  std::vector<double> std = {0.229, 0.224, 0.225};
  bool antialias = true;
  /// Whether `crop_size` applies.
  bool crops = true;
  PresetLibrary library = PresetLibrary::torchvision;
  /// Whether images become RGB first, with white behind any alpha. A palette is then refused.
  bool convert_rgb = false;

  /// Takes pictures, opened files, tensors and batches.
  transforms::Transform transform() const;
};

/// One of torchvision's published checkpoints.
struct Weights {
  /// As in "ResNet50_Weights.IMAGENET1K_V2".
  std::string_view name;
  std::string_view file_name;
  bool is_default;
  InterpolationMode interpolation;
  int resize_size;
  int crop_size;
  /// The shortest image side that the model takes.
  int min_size;
  int64_t num_params;
  /// Accuracy on ImageNet-1K in percent, as published by torchvision.
  double top1;
  double top5;

  std::string url() const;
  Preset preset() const;
  transforms::Transform transforms() const { return preset().transform(); }
  /// Where torch and the Python package keep the file once it is downloaded.
  std::string cached_path() const;
};

std::span<const Weights> all_weights();

/// By full name; "ResNet50_Weights.DEFAULT" is the best of that model's.
const Weights& get_weight(std::string_view name);

/// The names of ImageNet-1K's classes, in the order of the logits.
std::span<const std::string_view> imagenet_categories();

/// torch's folder of checkpoints: under $TORCH_HOME, $XDG_CACHE_HOME/torch or ~/.cache/torch.
std::string checkpoint_folder();

/// Drops what DataParallel, AveragedModel and torch.compile add, and converts the layouts of
/// transformers' ViT and ResNet, timm's ViT, EfficientNet and ConvNeXt, and torchvision's older
/// ViT. Anything else passes through.
nn::StateDict with_torchvision_keys(nn::StateDict state);

}  // namespace pyflame_vision::models
