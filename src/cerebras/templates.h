#pragma once

#include <string_view>

namespace pyflame_vision::cerebras {

/// The text of a file in templates/. The build generates this function.
std::string_view template_file(std::string_view name);

}  // namespace pyflame_vision::cerebras
