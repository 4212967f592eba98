#include "cuda/reaper.h"

#include <condition_variable>
#include <cstdlib>
#include <deque>
#include <mutex>
#include <thread>
#include <utility>

#include "cuda/driver.h"

namespace pyflame_vision::cuda {
namespace {

class Reaper {
 public:
  void add(std::function<void()> chore);

  void drain() {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [this, target = added_] { return done_ >= target; });
    if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
  }

  /// The thread is out of the driver after this, unless it takes longer than `patience`.
  void close(std::chrono::seconds patience) {
    std::unique_lock lock(mutex_);
    is_closed_ = true;
    changed_.wait_for(lock, patience, [this] { return done_ == added_; });
  }
  bool is_closed() const { return is_closed_; }

 private:
  [[noreturn]] void serve() {
    for (std::unique_lock lock(mutex_);; ++done_, changed_.notify_all()) {
      changed_.wait(lock, [this] { return done_ < added_; });
      auto chore = std::move(chores_.front());
      chores_.pop_front();
      lock.unlock();
      std::exception_ptr failure;
      try {
        chore();
      } catch (const CudaError&) {
        failure = std::current_exception();
      }
      chore = nullptr;
      lock.lock();
      if (!failure_) failure_ = failure;
    }
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<std::function<void()>> chores_;
  int64_t added_ = 0;
  int64_t done_ = 0;
  std::exception_ptr failure_;
  std::atomic<bool> is_closed_ = false;
};

// Never destroyed: tensors may outlive static destruction.
Reaper& reaper = *new Reaper;

void Reaper::add(std::function<void()> chore) {
  const std::lock_guard lock(mutex_);
  chores_.push_back(std::move(chore));
  if (is_closed_) return;  // It is kept, as the GPU may still use what it holds.
  if (added_++ == 0) {
    std::thread([this] { serve(); }).detach();
    // This runs before the driver's own clean-up. A caller of exit() may hold a lock that a chore
    // needs, such as Python's, so it does not wait for long.
    std::atexit([] {
      if (!is_forked()) reaper.close(std::chrono::seconds(5));
    });
  }
  changed_.notify_all();
}

}  // namespace

void defer(std::function<void()> chore) {
  if (!is_forked()) reaper.add(std::move(chore));
}

void finish_deferred() {
  if (!is_forked()) reaper.drain();
}

bool has_ended() { return is_forked() || reaper.is_closed(); }

void shut_down() {
  if (!is_forked()) reaper.close(std::chrono::hours(1));
}

}  // namespace pyflame_vision::cuda
