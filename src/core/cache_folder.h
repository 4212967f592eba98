#pragma once

#include <cstdlib>
#include <filesystem>

namespace pyflame_vision {

/// Where the library keeps what it can make again. Empty if the environment names no place.
inline std::filesystem::path cache_folder() {
  using std::filesystem::path;
  if (const char* own = std::getenv("PYFLAME_VISION_CACHE")) return own;
  if (const char* shared = std::getenv("XDG_CACHE_HOME")) return path(shared) / "pyflame_vision";
  const char* home = std::getenv("HOME");
  return home != nullptr ? path(home) / ".cache" / "pyflame_vision" : path();
}

}  // namespace pyflame_vision
