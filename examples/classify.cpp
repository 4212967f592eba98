// Names what is in photographs, with no Python.
//
//   classify MODEL WEIGHTS IMAGE...
//
// WEIGHTS is a file, or a name such as ResNet50_Weights.DEFAULT whose file has been downloaded.

#include <algorithm>
#include <iostream>

#include "pyflame_vision/io/decode.h"
#include "pyflame_vision/models/models.h"
#include "pyflame_vision/models/weight_files.h"
#include "pyflame_vision/models/weights.h"
#include "pyflame_vision/runtime/evaluate.h"

namespace pfv = pyflame_vision;
namespace models = pyflame_vision::models;

int main(int argc, char** argv) try {
  if (argc < 4) {
    std::cerr << "usage: classify MODEL WEIGHTS IMAGE...\n";
    return 2;
  }
  std::string file = argv[2];
  models::Preset preset;
  if (file.find("_Weights.") != std::string::npos) {
    const models::Weights& weights = models::get_weight(file);
    file = weights.cached_path();
    preset = weights.preset();
  }
  const models::ModulePtr model = models::get_model(argv[1], 1000, preset.crop_size.height);
  model->load_state_dict(models::with_torchvision_keys(models::read_weights(file)));

  const pfv::transforms::Transform transform = preset.transform();
  for (int i = 3; i < argc; ++i) {
    const pfv::Image image = pfv::io::open_image(argv[i], {.mode = pfv::io::ImageReadMode::rgb});
    const pfv::Tensor logits = (*model)(evaluate(transform(image)).unsqueeze(0));
    const float* first = logits.data<float>();
    const float* best = std::max_element(first, first + logits.numel());
    std::cout << models::imagenet_categories()[best - first] << '\n';
  }
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
