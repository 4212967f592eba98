#pragma once

#include <string>
#include <vector>

#include "pyflame_vision/core/tensor.h"

namespace pyflame_vision {

/// `write_file` for what is costly to lose. It waits for the disk, so that after a power cut too
/// the path has the whole new file or what it had.
void write_file_durably(const std::string& path, const Tensor& bytes);

/// Waits until the disk holds these files' bytes and these folders' entries. They must lie on one
/// file system: for more than a few, all of it is flushed at once.
void sync_files(const std::vector<std::string>& paths);

}  // namespace pyflame_vision
