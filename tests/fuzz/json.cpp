// A saved pipeline: it is loaded, saved again and run.

#include "pyflame_vision/transforms/json.h"

#include "pyflame_vision/runtime/evaluate.h"
#include "targets.h"

namespace pyflame_vision::fuzz {
namespace {

Image small_image(uint32_t choice) {
  Tensor pixels = Tensor::empty({11, 14, 3}, choice % 3 == 0 ? DType::float32 : DType::uint8);
  for (int64_t i = 0; i < pixels.numel(); ++i)
    store_value(static_cast<double>(i * i % 251) / 255 * white_level(pixels.dtype()),
                pixels.dtype(), pixels.bytes() + i * size_of(pixels.dtype()));
  return choice % 3 == 1 ? Image(pixels, Kind::picture, "RGB") : Image(pixels.move_axis(2, 0));
}

}  // namespace

void json(std::string input) {
  const uint32_t choice = take_option(input);
  const transforms::Transform loaded = transforms::from_json(input);
  const std::string saved = transforms::to_json(loaded);
  try {
    require(transforms::to_json(transforms::from_json(saved)) == saved, "saving loses nothing");
  } catch (const ValidationError&) {
    require(false, "what is saved loads");
  }
  SampleStream random(choice, 0, 0);
  evaluate(loaded(small_image(choice), random));
}

}  // namespace pyflame_vision::fuzz
