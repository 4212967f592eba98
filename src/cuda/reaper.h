#pragma once

#include <functional>

namespace pyflame_vision::cuda {

/// Runs `chore` on a thread of its own, after the earlier ones. That thread does the waiting for
/// the GPU before memory is let go, so that no user's thread has to.
void defer(std::function<void()> chore);

}  // namespace pyflame_vision::cuda
