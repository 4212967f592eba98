// Tar headers, and the grouping of members into samples.

#include <cstdio>

#include "pyflame_vision/data/shards.h"
#include "targets.h"

namespace pyflame_vision::fuzz {
namespace {

// A header whose checksum is eight blanks gets the right one, so that mutations pass that check.
void mend_checksums(std::string& archive) {
  for (size_t at = 0; at + 512 <= archive.size(); at += 512) {
    if (archive.compare(at + 148, 8, "        ") != 0) continue;
    unsigned sum = 0;
    for (size_t i = 0; i < 512; ++i) sum += static_cast<uint8_t>(archive[at + i]);
    std::snprintf(&archive[at + 148], 8, "%06o", sum % 01000000);
  }
}

}  // namespace

void tar(std::string input) {
  const bool has_targets = take_option(input) % 2 == 1;
  mend_checksums(input);
  const data::Shard shard =
      data::index_shard(scratch_file("shard.tar", input), {"jpg", "png"},
                        has_targets ? std::optional<std::string>("cls") : std::nullopt);
  for (const data::Shard::Sample& sample : shard.samples)
    for (const auto& [offset, size] : {sample.image, sample.target})
      require(offset >= 0 && size >= 0 && size <= std::ssize(input) - offset,
              "a member lies within its archive");
}

}  // namespace pyflame_vision::fuzz
