#include "pyflame_vision/data/folder.h"

#include <dirent.h>
#include <fnmatch.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cerrno>
#include <filesystem>
#include <memory>

#include "pyflame_vision/core/limits.h"

namespace pyflame_vision::data {
namespace {

using Names = std::vector<std::string>;

std::string join_path(const std::string& folder, const std::string& name) {
  return folder.empty() || folder.back() == '/' ? folder + name : folder + '/' + name;
}

/// As Python decodes a name: a byte that is not UTF-8 becomes a code from U+DC80 on.
std::u32string code_points(std::string_view name) {
  constexpr std::array<char32_t, 5> kLeastOfLength{0, 0, 0x80, 0x800, 0x10000};
  std::u32string codes;
  while (!name.empty()) {
    const auto lead = static_cast<uint8_t>(name[0]);
    const auto length = static_cast<size_t>(std::countl_one(lead));
    char32_t code = lead & (0x7FU >> length);
    bool valid = length >= 2 && length <= 4 && length <= name.size();
    for (size_t i = 1; valid && i < length; ++i) {
      valid = (name[i] & 0xC0) == 0x80;
      code = code << 6 | (name[i] & 0x3F);
    }
    valid = valid && code >= kLeastOfLength[length] && code <= 0x10FFFF && code >> 11 != 0x1B;
    const char32_t alone = lead < 0x80 ? lead : 0xDC00 + lead;
    codes.push_back(valid ? code : alone);
    name.remove_prefix(valid ? length : 1);
  }
  return codes;
}

/// Python's order, and so torchvision's.
bool sorts_before(const std::string& a, const std::string& b) {
  const auto at = std::mismatch(a.begin(), a.end(), b.begin(), b.end()).first - a.begin();
  return ((a[at] | b[at]) & 0x80) == 0 ? a[at] < b[at] : code_points(a) < code_points(b);
}

struct Listing {
  Names folders;
  Names files;
};

// readdir gives each entry's type, so only links cost a system call.
Listing list_directory(const std::string& path) {
  limits().max_path_length.check("ImageFolder", "the length of a path", std::ssize(path));
  const std::unique_ptr<DIR, int (*)(DIR*)> directory(opendir(path.c_str()), closedir);
  if (!directory) throw FileError(errno, path);
  Listing listing;
  for (;;) {
    errno = 0;
    const dirent* entry = readdir(directory.get());
    if (entry == nullptr && errno != 0) throw FileError(errno, path);
    if (entry == nullptr) break;
    const std::string_view name = entry->d_name;
    if (name == "." || name == "..") continue;
    bool is_folder = entry->d_type == DT_DIR;
    if (entry->d_type == DT_LNK || entry->d_type == DT_UNKNOWN) {
      struct stat status {};
      is_folder = fstatat(dirfd(directory.get()), entry->d_name, &status, 0) == 0 &&
                  S_ISDIR(status.st_mode);
    }
    const bool is_private = is_folder && name[0] == '.' &&
                            faccessat(dirfd(directory.get()), entry->d_name, R_OK | X_OK, 0) != 0;
    if (!is_private) (is_folder ? listing.folders : listing.files).emplace_back(name);
  }
  std::sort(listing.folders.begin(), listing.folders.end(), sorts_before);
  std::sort(listing.files.begin(), listing.files.end(), sorts_before);
  return listing;
}

bool has_extension(const std::string& name, const Names& extensions) {
  return std::any_of(extensions.begin(), extensions.end(), [&](const std::string& ending) {
    return name.size() >= ending.size() &&
           strcasecmp(name.c_str() + name.size() - ending.size(), ending.c_str()) == 0;
  });
}

class Walker {
 public:
  explicit Walker(const std::string& start) {
    // A link to any folder above the start would bring in other classes, and the start again.
    for (auto above = std::filesystem::absolute(start).lexically_normal();
         above.has_relative_path();) {
      above = above.parent_path();
      ancestors_.push_back(identity_of(above));
    }
    walk(start, 0);
    std::sort(found.begin(), found.end(),
              [](const auto& a, const auto& b) { return sorts_before(a.first, b.first); });
  }

  /// Each folder's path and its files.
  std::vector<std::pair<std::string, Names>> found;

 private:
  using Identity = std::pair<dev_t, ino_t>;

  static Identity identity_of(const std::string& path) {
    struct stat status {};
    return stat(path.c_str(), &status) == 0 ? Identity{status.st_dev, status.st_ino} : Identity{};
  }

  void walk(const std::string& path, int depth) {
    const Identity identity = identity_of(path);
    if (depth > 0 && std::find(ancestors_.begin(), ancestors_.end(), identity) != ancestors_.end())
      return;
    limits().max_directory_depth.check("ImageFolder", "the depth of " + path, depth);
    Listing listing = list_directory(path);
    std::erase_if(listing.folders, is_litter);
    std::erase_if(listing.files, is_litter);
    found.emplace_back(path, std::move(listing.files));
    ancestors_.push_back(identity);
    for (const std::string& name : listing.folders) walk(join_path(path, name), depth + 1);
    ancestors_.pop_back();
  }

  std::vector<Identity> ancestors_;
};

}  // namespace

bool is_litter(std::string_view name) {
  if (!name.starts_with('.')) return false;
  static const Names patterns{
      // File managers, photo viewers and file servers.
      "._*", ".DS_Store", ".AppleDouble", ".Spotlight-V100", ".fseventsd", ".TemporaryItems",
      ".Trash", ".Trashes", ".Trash-*", ".trashed-*", ".thumbnails", ".@__thumb", ".snapshot",
      ".snapshots", ".zfs", ".stversions",
      // Programmers' tools.
      ".ipynb_checkpoints", ".git", ".hg", ".svn", ".dvc", ".cache", ".venv", ".idea", ".vscode",
      // Our own drafts.
      ".unfinished", ".*.partial-*"};
  const std::string text(name);
  return std::any_of(patterns.begin(), patterns.end(), [&](const std::string& pattern) {
    return fnmatch(pattern.c_str(), text.c_str(), 0) == 0;
  });
}

const Names& image_extensions() {
  static const Names extensions{".jpg", ".jpeg", ".png",  ".ppm", ".bmp",
                                ".pgm", ".tif",  ".tiff", ".webp"};
  return extensions;
}

Names list_folders(const std::string& root) { return list_directory(root).folders; }

Names list_classes(const std::string& root) {
  Names names = list_folders(root);
  std::erase_if(names, [&](const std::string& name) {
    return name[0] == '.' &&
           (is_litter(name) || list_files(join_path(root, name), &image_extensions()).empty());
  });
  return names;
}

Names list_files(const std::string& folder, const Names* extensions) {
  Names paths;
  const Walker walker(folder);
  for (const auto& [path, names] : walker.found) {
    for (const std::string& name : names)
      if (extensions == nullptr || has_extension(name, *extensions))
        paths.push_back(join_path(path, name));
    limits().max_dataset_size.check("ImageFolder", "the number of files", std::ssize(paths));
  }
  return paths;
}

ImageFolder::ImageFolder(const std::string& root) : classes(list_classes(root)) {
  if (classes.empty()) fail("ImageFolder", root, " holds no class folder");
  for (int64_t label = 0; label < std::ssize(classes); ++label) {
    const std::string folder = join_path(root, classes[label]);
    const Names files = list_files(folder, &image_extensions());
    if (files.empty()) fail("ImageFolder", folder, " holds no image");
    paths.insert(paths.end(), files.begin(), files.end());
    labels.resize(paths.size(), label);
  }
}

}  // namespace pyflame_vision::data
