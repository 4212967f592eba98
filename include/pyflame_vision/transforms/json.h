#pragma once

#include <string>
#include <string_view>

#include "pyflame_vision/transforms/transform.h"

namespace pyflame_vision::transforms {

/// A transform's steps and their arguments, exactly, as versioned JSON. Generators are not stored.
/// Throws for a step that is not in `AllSteps`.
std::string to_json(const Transform& transform);

/// The transform that `to_json` stored: it gives the same pixels from the same draws. An error
/// names the place in the text that is wrong.
Transform from_json(std::string_view text);

/// One line for people: `CenterCrop(size={height: 224, width: 224})`.
std::string describe_step(const Transform& transform);

}  // namespace pyflame_vision::transforms
