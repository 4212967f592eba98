#include "pyflame_vision/models/weights.h"
#include "pyflame_vision/transforms/convert.h"
#include "pyflame_vision/transforms/crop.h"
#include "pyflame_vision/transforms/normalize.h"
#include "pyflame_vision/transforms/resize.h"

namespace pyflame_vision::models {

transforms::Transform Preset::transform() const {
  namespace t = transforms;
  return {t::Compose{{
              {t::Resize{resize_size, interpolation, {}, antialias}, t::Api::v1},
              {t::CenterCrop{crop_size}, t::Api::v1},
              {t::PILToTensor{}, t::Api::v2},  // v2's lets tensors through.
              {t::ToDtype{DType::float32, true}, t::Api::v1},
              {t::Normalize{mean, std}, t::Api::v1},
          }},
          t::Api::v1};
}

}  // namespace pyflame_vision::models
