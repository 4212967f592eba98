#pragma once

#include <string_view>

namespace pyflame_vision::backends::cuda {

/// The text of device/NAME.inc or of shared/NAME.inc. The build generates this function.
std::string_view device_file(std::string_view name);

}  // namespace pyflame_vision::backends::cuda
