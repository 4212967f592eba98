#include "cuda/reaper.h"

#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

#include "cuda/driver.h"

namespace pyflame_vision::cuda {
namespace {

class Reaper {
 public:
  void add(std::function<void()> chore) {
    const std::lock_guard lock(mutex_);
    if (!started_) std::thread([this] { serve(); }).detach();
    started_ = true;
    chores_.push_back(std::move(chore));
    ++added_;
    changed_.notify_all();
  }

  /// Twice, since ending a launch frees memory, which may be another chore.
  void drain() {
    std::unique_lock lock(mutex_);
    for (int round = 0; round < 2; ++round)
      changed_.wait(lock, [this, target = added_] { return done_ >= target; });
  }

 private:
  [[noreturn]] void serve() {
    for (std::unique_lock lock(mutex_);; ++done_, changed_.notify_all()) {
      changed_.wait(lock, [this] { return !chores_.empty(); });
      auto chore = std::move(chores_.front());
      chores_.pop_front();
      lock.unlock();
      try {
        chore();
      } catch (const CudaError&) {
        // The context is lost, and its memory with it. The user's next call says so.
      }
      chore = nullptr;
      lock.lock();
    }
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<std::function<void()>> chores_;
  int64_t added_ = 0;
  int64_t done_ = 0;
  bool started_ = false;
};

// Never destroyed: tensors may outlive static destruction.
Reaper& reaper = *new Reaper;

}  // namespace

void defer(std::function<void()> chore) {
  if (!is_forked()) reaper.add(std::move(chore));
}

void synchronize() {
  if (!is_forked()) reaper.drain();
}

}  // namespace pyflame_vision::cuda
