#pragma once

#include <pthread.h>

#include <mutex>

namespace pyflame_vision {

/// The process-wide mutex named by `Tag`. fork() waits for it, so a child never inherits it locked
/// by a thread that it lacks. Never take one of these while holding another.
template <class Tag>
class ForkSafeMutex {
 public:
  [[nodiscard]] static std::unique_lock<std::mutex> lock() {
    static_cast<void>(registered);
    return std::unique_lock(mutex);
  }

 private:
  static void acquire() { mutex.lock(); }
  static void release() { mutex.unlock(); }

  static inline constinit std::mutex mutex;
  static inline const int registered = pthread_atfork(acquire, release, release);
};

}  // namespace pyflame_vision
