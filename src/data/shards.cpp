#include "pyflame_vision/data/shards.h"

#include <strings.h>

#include <algorithm>
#include <unordered_map>

#include "core/descriptor.h"
#include "data/tar.h"
#include "pyflame_vision/core/limits.h"
#include "pyflame_vision/data/folder.h"

namespace pyflame_vision::data {
namespace {

bool is_hidden(std::string_view name) {
  for (size_t start = 0; start < name.size();) {
    const std::string_view part = name.substr(start, name.find('/', start) - start);
    if (is_litter(part)) return true;
    if (start == 0 && part.starts_with("__") && part.ends_with("__")) return true;  // Metadata.
    start += part.size() + 1;
  }
  return false;
}

/// The dot before a name's extension, or npos.
size_t end_of_key(const std::string& name) {
  return name.find('.', name.find_first_not_of('.', name.rfind('/') + 1));
}

bool ends_in(const std::string& name, const std::string& extension) {
  const size_t dot = name.size() - extension.size() - 1;
  return name.size() > extension.size() && name[dot] == '.' &&
         strcasecmp(&name[dot + 1], extension.c_str()) == 0;
}

bool is_text(const std::string& name) {
  const std::array endings{"cls", "cls2", "class", "index", "id", "txt", "text", "json"};
  return std::ranges::any_of(endings, [&](const char* ending) { return ends_in(name, ending); });
}

/// The zeros of a cut within the last record pass for padding, but no text ends in one. UTF-16
/// does.
bool ends_in_zeros(const TarSource& file, const TarMember& member) {
  if (member.size == 0) return false;
  std::byte first{};
  std::byte last{};
  file.read(member.offset, {&first, 1});
  file.read(member.offset + member.size - 1, {&last, 1});
  return last == std::byte{0} && first != std::byte{0xFF};
}

/// A sample while its members come in. They need not be neighbours.
struct Gathered {
  std::string key;
  Shard::Sample sample = {};
  size_t image_rank = SIZE_MAX;
  bool has_target = false;
};

Shard index_tar(const TarSource& file, const std::vector<std::string>& image_extensions,
                const std::optional<std::string>& target_extension) {
  const auto refuse = [&](const auto&... cause) { fail("TarShards", file.name, ": ", cause...); };
  std::vector<Gathered> gathered;
  std::unordered_map<std::string, size_t> by_key;
  std::vector<std::string> others;
  std::vector<std::string> hidden_images;
  TarMember last{};
  const auto ends_as_image = [&](const std::string& name) {
    return std::ranges::any_of(image_extensions,
                               [&](const std::string& ending) { return ends_in(name, ending); });
  };
  list_tar(file, [&](const TarMember& member) {
    last = member;
    if (is_hidden(member.name)) {
      if (ends_as_image(member.name) && !is_litter(member.name.substr(member.name.rfind('/') + 1)))
        hidden_images.push_back(member.name);
      return;
    }
    const size_t dot = end_of_key(member.name);
    const auto has = [&](const std::string& extension) {
      return dot != std::string::npos && strcasecmp(&member.name[dot + 1], extension.c_str()) == 0;
    };
    const auto image = std::find_if(image_extensions.begin(), image_extensions.end(), has);
    const bool is_target = target_extension && has(*target_extension);
    if (image == image_extensions.end() && !is_target) {
      others.push_back(member.name);
      return;
    }
    if (member.is_special)
      refuse(member.name, " is not a plain file; pack it with --dereference --hard-dereference");

    const auto [place, is_new] = by_key.try_emplace(member.name.substr(0, dot), gathered.size());
    if (is_new) gathered.push_back({place->first});
    Gathered& found = gathered[place->second];
    const auto rank = static_cast<size_t>(image - image_extensions.begin());
    if (is_target ? found.has_target : rank == found.image_rank)
      refuse(member.name, " is there twice");
    if (is_target) {
      found.has_target = true;
      found.sample.target = {member.offset, member.size};
    } else if (rank < found.image_rank) {
      found.image_rank = rank;
      found.sample.name = member.name;
      found.sample.image = {member.offset, member.size};
    }
    if (is_new)
      limits().max_dataset_size.check("TarShards", "the number of samples", place->second + 1);
  });

  if (is_text(last.name) && ends_in_zeros(file, last))
    refuse("it is cut short: from within ", last.name,
           " it holds only zeros, as an unfinished download does");

  Shard shard{file.name, 0, {}};
  shard.left_out = std::move(hidden_images);
  for (const std::string& name : others) {
    const std::string key = name.substr(0, end_of_key(name));
    if (by_key.contains(key)) continue;
    // Such as "a.v2.png", which was not meant to split at its first dot.
    if (key != name && ends_as_image(name))
      refuse(name, " belongs to no sample, since a key ends at the first dot; rename it, or give ",
             name.substr(key.size() + 1), " as the image's extension");
    shard.left_out.push_back(name);
  }

  shard.samples.reserve(gathered.size());
  for (Gathered& found : gathered) {
    if (found.image_rank == SIZE_MAX) refuse("the sample ", found.key, " has no image");
    if (target_extension && !found.has_target)
      refuse("the sample ", found.key, " has no .", *target_extension, " member");
    shard.samples.push_back(std::move(found.sample));
  }
  return shard;
}

}  // namespace

Shard index_shard(const std::string& path, const std::vector<std::string>& image_extensions,
                  const std::optional<std::string>& target_extension) {
  const Descriptor file(path);
  const FileStamp stamp = file.stamp();
  const auto read = [&](int64_t offset, std::span<std::byte> into) {
    if (file.read_at(offset, into) != into.size())
      fail("TarShards", path, ": it shrank while it was read");
  };
  Shard shard = index_tar({path, stamp.size, read}, image_extensions, target_extension);
  shard.version = stamp.version();
  return shard;
}

Shard index_shard(const io::EncodedBytes& tar, const std::vector<std::string>& image_extensions,
                  const std::optional<std::string>& target_extension) {
  if (tar.bytes.dtype() != DType::uint8 || tar.bytes.ndim() != 1 || !tar.bytes.is_contiguous() ||
      tar.bytes.device() != kCpu)
    fail<TypeError>("TarShards", tar.name, ": a file's bytes are contiguous 1-D uint8 on the CPU");
  const auto read = [&](int64_t offset, std::span<std::byte> into) {
    std::copy_n(tar.bytes.bytes() + offset, into.size(), into.begin());
  };
  Shard shard = index_tar({tar.name, tar.bytes.numel(), read}, image_extensions, target_extension);
  shard.bytes = tar.bytes;
  return shard;
}

Input Shard::input(int64_t sample) const {
  FileRange range = image(sample);
  if (!bytes) return range;
  limits().max_file_size.check("read_file", "the size of " + range.name, range.size);
  return io::EncodedBytes{bytes->narrow(0, range.offset, range.size), std::move(range.name)};
}

Tensor Shard::read_target(int64_t sample) const {
  const FileRange range = target(sample);
  return bytes ? bytes->narrow(0, range.offset, range.size) : read_file(range);
}

FileRange Shard::image(int64_t sample) const {
  const Sample& found = samples.at(sample);
  return {path, found.image.offset, found.image.size, version, path + ':' + found.name};
}

FileRange Shard::target(int64_t sample) const {
  const Sample& found = samples.at(sample);
  return {path, found.target.offset, found.target.size, version,
          path + ": the target of " + found.name};
}

}  // namespace pyflame_vision::data
