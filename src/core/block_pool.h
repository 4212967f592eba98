#pragma once

#include <cstddef>
#include <memory>

namespace pyflame_vision {

/// Uninitialised memory aligned to 64 bytes. A few large blocks are kept for reuse when their last
/// user lets go, because faulting in the pages of a fresh batch costs more than computing it.
std::shared_ptr<void> allocate_block(size_t bytes);

}  // namespace pyflame_vision
