#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace pyflame_vision::data {

/// Whether a file's or folder's name is one that tools leave about, such as "._cat.jpg" and
/// ".ipynb_checkpoints". What it holds is no image, or a copy of one. Other dot-names are data.
bool is_litter(std::string_view name);

/// ".jpg", ".png" and so on, in lower case.
const std::vector<std::string>& image_extensions();

/// The names of all folders in `root`, sorted as Python sorts them.
std::vector<std::string> list_folders(const std::string& root);

/// Those that are classes. A dot-folder is one if it holds an image and is not litter.
std::vector<std::string> list_classes(const std::string& root);

/// The files below `folder`, in torchvision's order: folders sorted by path, then files by name.
/// Links are followed, unless they lead back to a folder above. With `extensions`, only names that
/// end in one of them, in any case. Litter is skipped.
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
