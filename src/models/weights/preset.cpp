#include "pyflame_vision/models/weights.h"
#include "pyflame_vision/transforms/channels.h"
#include "pyflame_vision/transforms/convert.h"
#include "pyflame_vision/transforms/crop.h"
#include "pyflame_vision/transforms/normalize.h"
#include "pyflame_vision/transforms/resize.h"

namespace pyflame_vision::models {
namespace {

namespace t = transforms;

std::vector<t::Transform> torchvision_geometry(const Preset& preset) {
  std::vector<t::Transform> steps;
  if (!preset.resize_size.empty())
    steps.emplace_back(t::Resize{preset.resize_size, preset.interpolation, {}, preset.antialias},
                       t::Api::v1);
  if (preset.crops) steps.emplace_back(t::CenterCrop{preset.crop_size}, t::Api::v1);
  steps.emplace_back(t::PILToTensor{}, t::Api::v2);  // v2's lets tensors through.
  return steps;
}

std::vector<t::Transform> transformers_geometry(const Preset& preset) {
  std::vector<t::Transform> steps{t::PILToTensor{}};
  const std::vector<int>& resized = preset.resize_size;
  if (!resized.empty())
    steps.emplace_back(t::Resize{resized, preset.interpolation, {}, preset.antialias});
  if (preset.crops && resized.size() == 2)
    steps.emplace_back(t::FlooredCenterCrop{preset.crop_size}.within({resized[0], resized[1]}));
  else if (preset.crops)
    steps.emplace_back(t::FlooredCenterCrop{preset.crop_size});
  return steps;
}

}  // namespace

transforms::Transform Preset::transform() const {
  std::vector<t::Transform> steps = library == PresetLibrary::transformers
                                        ? transformers_geometry(*this)
                                        : torchvision_geometry(*this);
  if (convert_rgb) steps.insert(steps.begin(), t::OnBackground{});
  steps.emplace_back(t::ToDtype{DType::float32, true}, t::Api::v1);
  steps.emplace_back(t::Normalize{mean, std}, t::Api::v1);
  return {t::Compose{std::move(steps)}, t::Api::v1};
}

}  // namespace pyflame_vision::models
