#pragma once

#include <cstdint>
#include <functional>

namespace pyflame_vision {

/// Sizes the pool, counting the calling thread. The default is the number of cores that the process
/// may run on. Results never depend on it.
void set_num_threads(int count);
int get_num_threads();

/// How many threads a `parallel_for` from this thread would use.
int available_threads();

/// Calls `body(i)` for each i in [0, count), on the pool and on the calling thread. Nested calls
/// run serially. If calls throw, later ones are dropped and the error of the lowest index is
/// rethrown. The pool survives fork(): a child starts its own threads.
void parallel_for(int64_t count, const std::function<void(int64_t)>& body);

/// Keeps this thread's work on this thread, for callers that are already one of many workers.
/// Returns the previous setting.
bool set_thread_serial(bool serial);

}  // namespace pyflame_vision
