#include "csl/syntax/sources.h"

#include <fstream>
#include <optional>

namespace pyflame_vision::csl {
namespace {

constexpr size_t kMostSourceBytes = size_t{1} << 20;

/// Reads at most one byte over the limit.
std::optional<std::string> read_source(const CompileOptions& options, const std::string& name) {
  if (!options.sources.empty()) {
    const auto found = options.sources.find(name);
    if (found == options.sources.end()) return std::nullopt;
    return found->second.substr(0, kMostSourceBytes + 1);
  }
  const std::filesystem::path path = options.layout.parent_path() / name;
  std::error_code error;
  const uintmax_t size = std::filesystem::file_size(path, error);  // Only regular files have one.
  if (error) return std::nullopt;
  std::string text(std::min<uintmax_t>(size, kMostSourceBytes + 1), '\0');
  if (!std::ifstream(path, std::ios::binary).read(text.data(), std::ssize(text)))
    return std::nullopt;
  return text;
}

}  // namespace

const Syntax* Sources::load(const CompileOptions& options, const std::string& name) {
  if (const auto found = files_.find(name); found != files_.end()) return &found->second.tree;
  std::optional<std::string> text = read_source(options, name);
  if (!text) return nullptr;
  bytes_ += text->size();
  if (bytes_ > kMostSourceBytes)
    refuse({name, " takes the sources over their limit of ", kMostSourceBytes, " bytes"});
  auto& [kept_name, file] = *files_.emplace(name, File{std::move(*text), {}}).first;
  file.tree = parse(kept_name, file.text);
  return &file.tree;
}

const Syntax& Sources::layout(const CompileOptions& options) {
  const Syntax* tree = load(options, options.layout.filename().string());
  if (tree == nullptr) refuse({"cannot read the layout file '", options.layout.string(), "'"});
  return *tree;
}

const Syntax& Sources::import(const CompileOptions& options, Position from, std::string_view name) {
  const auto path = (std::filesystem::path(from.file).parent_path() / name).lexically_normal();
  if (path.empty() || path.is_absolute() || *path.begin() == "..")
    refuse(from, {"'", name, "' is not a file in the layout's folder"});
  const Syntax* tree = load(options, path.string());
  if (tree == nullptr) refuse(from, {"cannot read '", name, "'"});
  return *tree;
}

std::vector<std::string> Sources::names() const {
  std::vector<std::string> all;
  all.reserve(files_.size());
  for (const auto& [name, file] : files_) all.push_back(name);
  return all;
}

}  // namespace pyflame_vision::csl
