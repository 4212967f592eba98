#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace pyflame_vision::data {

// Names that start with a dot are skipped throughout: editors and file managers leave them about.

/// ".jpg", ".png" and so on, in lower case.
const std::vector<std::string>& image_extensions();

/// The names of the folders in `root`, sorted.
std::vector<std::string> list_classes(const std::string& root);

/// The files below `folder`, in torchvision's order: folders sorted by path, then files by name.
/// Links are followed, unless they lead back to a folder above. With `extensions`, only names that
/// end in one of them, in any case.
std::vector<std::string> list_files(const std::string& folder,
                                    const std::vector<std::string>* extensions);

/// The images of root/class/..., with each class's index as the label.
struct ImageFolder {
  explicit ImageFolder(const std::string& root);

  std::vector<std::string> classes;
  std::vector<std::string> paths;
  std::vector<int64_t> labels;
};

}  // namespace pyflame_vision::data
