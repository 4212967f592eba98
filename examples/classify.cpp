// Names what is in photographs, with no Python.
//
//   classify [--pipeline FILE] MODEL WEIGHTS IMAGE...
//
// WEIGHTS is a file, or a name such as ResNet50_Weights.DEFAULT whose file has been downloaded.
// FILE holds what `Compose.to_json()` gave. Without it, the weights' own preset is used.

#include <algorithm>
#include <iostream>

#include "pyflame_vision/io/decode.h"
#include "pyflame_vision/io/file.h"
#include "pyflame_vision/models/models.h"
#include "pyflame_vision/models/weight_files.h"
#include "pyflame_vision/models/weights.h"
#include "pyflame_vision/runtime/evaluate.h"
#include "pyflame_vision/transforms/json.h"

namespace pfv = pyflame_vision;
namespace models = pyflame_vision::models;

pfv::transforms::Transform read_pipeline(const std::string& path) {
  const pfv::Tensor text = pfv::io::read_file(path);
  return pfv::transforms::from_json({text.data<char>(), static_cast<size_t>(text.numel())});
}

int main(int argc, char** argv) try {
  const bool has_pipeline = argc > 1 && std::string_view(argv[1]) == "--pipeline";
  const int first = has_pipeline ? 3 : 1;
  if (argc < first + 3) {
    std::cerr << "usage: classify [--pipeline FILE] MODEL WEIGHTS IMAGE...\n";
    return 2;
  }
  std::string file = argv[first + 1];
  models::Preset preset;
  if (file.find("_Weights.") != std::string::npos) {
    const models::Weights& weights = models::get_weight(file);
    file = weights.cached_path();
    preset = weights.preset();
  }
  const models::ModulePtr model = models::get_model(argv[first], 1000, preset.crop_size.height);
  model->load_state_dict(models::with_torchvision_keys(models::read_weights(file)));

  const auto transform = has_pipeline ? read_pipeline(argv[2]) : preset.transform();
  for (int i = first + 2; i < argc; ++i) {
    pfv::Image image = pfv::io::open_image(argv[i]);
    if (has_pipeline) image.kind = pfv::Kind::picture;  // As ImageFolder gave it in training.
    const pfv::Tensor logits = (*model)(evaluate(transform(image)).unsqueeze(0));
    const float* scores = logits.data<float>();
    const float* best = std::max_element(scores, scores + logits.numel());
    std::cout << models::imagenet_categories()[best - scores] << '\n';
  }
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
