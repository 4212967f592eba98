// The decoded cache's two files: the index, then the pixels.

#include <cstring>

#include "data/cache_files.h"
#include "targets.h"

namespace pyflame_vision::fuzz {
namespace {

constexpr size_t kIndexHeaderBytes = 32;

uint64_t checksum(std::string_view bytes) {
  return data::checksum_of(std::as_bytes(std::span(bytes)));
}

// Checksums of zero get the right values, so that mutations pass those checks. Returns the keys.
std::vector<data::DecodedCache::Key> mend_records(std::string& index, std::string_view pixels) {
  std::vector<data::DecodedCache::Key> keys;
  data::CacheRecord record;
  for (size_t at = kIndexHeaderBytes; at + sizeof(record) <= index.size(); at += sizeof(record)) {
    std::memcpy(&record, &index[at], sizeof(record));
    const size_t length = static_cast<size_t>(record.height) * record.width * record.channels;
    if (record.pixel_checksum == 0 && static_cast<size_t>(record.offset) <= pixels.size())
      record.pixel_checksum = checksum(pixels.substr(record.offset, length));
    if (record.checksum == 0)
      record.checksum =
          checksum({reinterpret_cast<const char*>(&record), offsetof(data::CacheRecord, checksum)});
    std::memcpy(&index[at], &record, sizeof(record));
    keys.push_back(record.key);
  }
  return keys;
}

}  // namespace

void cache(std::string input) {
  const size_t split = std::min<size_t>(take_option(input, 2), input.size());
  std::string index = input.substr(0, split);
  const std::string pixels = input.substr(split);
  const auto keys = mend_records(index, pixels);
  scratch_file("decoded.pixels", pixels);
  data::DecodedCache opened(scratch_file("decoded.index", index).parent_path(), 1 << 20);
  for (const auto& key : keys)
    if (const auto found = opened.find(key))
      require(pixels.find(bytes_of(*found)) != std::string::npos, "pixels come from the file");

  const auto key = data::DecodedCache::key_of(input);
  opened.store(key, tensor_of("abcdef").restrided({1, 2, 3}, {6, 3, 1}));
  const auto stored = opened.find(key);
  require(stored && bytes_of(*stored) == "abcdef", "a damaged cache takes new entries");
}

}  // namespace pyflame_vision::fuzz
