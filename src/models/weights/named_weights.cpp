#include <cstdlib>
#include <filesystem>

#include "pyflame_vision/core/error.h"
#include "pyflame_vision/models/weights.h"

namespace pyflame_vision::models {
namespace {

std::string environment_or(const char* name, const std::string& fallback) {
  const char* value = std::getenv(name);
  return value != nullptr && *value != '\0' ? value : fallback;
}

}  // namespace

std::string checkpoint_folder() {
  std::string home =
      environment_or("TORCH_HOME", environment_or("XDG_CACHE_HOME", "~/.cache") + "/torch");
  if (home == "~" || home.starts_with("~/")) {
    const std::string user = environment_or("HOME", "");
    if (user.empty()) fail("checkpoint_folder", "HOME is not set; set TORCH_HOME to a folder");
    home.replace(0, 1, user);
  }
  return std::filesystem::path(home) / "hub" / "checkpoints";
}

std::string Weights::url() const {
  return concat("https://download.pytorch.org/models/", file_name);
}

std::string Weights::cached_path() const { return concat(checkpoint_folder(), '/', file_name); }

Preset Weights::preset() const {
  return {.resize_size = {resize_size},
          .crop_size = {crop_size, crop_size},
          .interpolation = interpolation};
}

const Weights& get_weight(std::string_view name) {
  const std::string family = concat(name.substr(0, name.find('.')), '.');
  std::string members;
  for (const Weights& weights : all_weights()) {
    if (!weights.name.starts_with(family)) continue;
    if (name == weights.name || (weights.is_default && name == family + "DEFAULT")) return weights;
    members += concat(", ", weights.name.substr(family.size()));
  }
  fail("get_weight", "there are no weights named '", name, "'; ",
       members.empty() ? "names look like 'ResNet50_Weights.DEFAULT'"
                       : "that model has DEFAULT" + members);
}

}  // namespace pyflame_vision::models
