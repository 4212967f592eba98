#pragma once

#include "data/cache_files.h"

namespace pyflame_vision::data {

/// An entry that matched its checksum when the pixel file's time of change was `verified_at`.
/// Only the region that is asked for is read. If the file has changed by then, `decode_again` runs.
std::shared_ptr<const graph::EncodedImage> cached_image(std::shared_ptr<const Descriptor> file,
                                                        const CacheRecord& record,
                                                        int64_t verified_at,
                                                        DecodedCache::Decode decode_again);

}  // namespace pyflame_vision::data
