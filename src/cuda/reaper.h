#pragma once

#include <functional>

namespace pyflame_vision::cuda {

/// Runs `chore` on a thread of its own, after the earlier ones. That thread does the waiting for
/// the GPU before memory is let go, so that no user's thread has to.
void defer(std::function<void()> chore);

/// Waits for the chores so far, and throws what the first of them that failed threw.
void finish_deferred();

/// Whether the driver is out of reach for clean-ups: in a forked child, or as the process ends.
bool has_ended();

}  // namespace pyflame_vision::cuda
