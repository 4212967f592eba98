#include "pyflame_vision/core/threads.h"

#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <exception>
#include <mutex>
#include <system_error>
#include <thread>
#include <utility>
#include <vector>

#include "core/cpu_budget.h"
#include "pyflame_vision/core/error.h"

namespace pyflame_vision {
namespace {

constexpr int kMostThreads = 1024;

thread_local bool this_thread_serial = false;

std::atomic<int> thread_count{0};  // Until its first use.

// Waking a thread takes a tenth of a short batch, so each first waits this long awake. It yields
// meanwhile, so that it takes no core from a thread that has work.
template <class Condition>
void wait_briefly_for(Condition is_met) {
  using namespace std::chrono;
  const auto end = steady_clock::now() + 150us;
  while (!is_met() && steady_clock::now() < end) std::this_thread::yield();
}

/// One parallel_for. It lives on its caller's stack.
class Job {
 public:
  Job(int64_t count, const std::function<void(int64_t)>& body) : count_(count), body_(body) {}

  void work() {
    const bool was_serial = set_thread_serial(true);
    for (int64_t index = next_++; index < count_; index = next_++) {
      try {
        body_(index);
      } catch (...) {
        record_failure(index);
      }
    }
    set_thread_serial(was_serial);
  }

  void rethrow_failure() const {
    if (failure_) std::rethrow_exception(failure_);
  }

  // Changed under the pool's mutex.
  int seats = 0;
  std::atomic<int> helpers = 0;

 private:
  void record_failure(int64_t index) {
    next_ = count_;
    const std::lock_guard lock(failure_mutex_);
    if (failure_ && failed_index_ < index) return;
    failure_ = std::current_exception();
    failed_index_ = index;
  }

  const int64_t count_;
  const std::function<void(int64_t)>& body_;
  std::atomic<int64_t> next_{0};
  std::mutex failure_mutex_;
  std::exception_ptr failure_;
  int64_t failed_index_ = 0;
};

class Pool {
 public:
  void run(Job& job, int helpers) {
    {
      const std::lock_guard lock(mutex_);
      grow_to(helpers);
      job.seats = helpers;
      open_jobs_.push_back(&job);
      ++jobs_opened_;
    }
    for (int i = 0; i < helpers; ++i) job_opened_.notify_one();
    job.work();
    wait_briefly_for([&] { return job.helpers == 0; });
    std::unique_lock lock(mutex_);
    std::erase(open_jobs_, &job);
    helper_left_.wait(lock, [&] { return job.helpers == 0; });
  }

 private:
  void grow_to(int threads) {
    try {
      for (; threads_ < threads; ++threads_) std::thread([this] { serve(); }).detach();
    } catch (const std::system_error&) {
      // The system has no more threads to give; the caller does the work itself.
    }
  }

  void serve() {
    std::unique_lock lock(mutex_);
    for (;;) {
      job_opened_.wait(lock, [&] { return !open_jobs_.empty(); });
      Job* job = open_jobs_.front();
      if (--job->seats == 0) std::erase(open_jobs_, job);
      ++job->helpers;
      lock.unlock();
      job->work();
      lock.lock();
      if (--job->helpers == 0) helper_left_.notify_all();
      if (!open_jobs_.empty()) continue;
      const uint64_t seen = jobs_opened_;
      lock.unlock();
      wait_briefly_for([&] { return jobs_opened_ != seen; });
      lock.lock();
    }
  }

  std::mutex mutex_;
  std::condition_variable job_opened_;
  std::condition_variable helper_left_;
  std::vector<Job*> open_jobs_;
  std::atomic<uint64_t> jobs_opened_ = 0;
  int threads_ = 0;
};

// A child of fork() has none of the pool's threads, and the pool's locks may be held. It abandons
// that pool for a new one.
Pool* current_pool = new Pool;
[[maybe_unused]] const int pool_fork_handler =
    pthread_atfork(nullptr, nullptr, [] { current_pool = new Pool; });

}  // namespace

void set_num_threads(int count) {
  if (count < 1 || count > kMostThreads)
    fail("set_num_threads", "the count must be between 1 and ", kMostThreads, ", got ", count);
  thread_count = count;
}

int get_num_threads() {
  int unset = 0;
  if (thread_count == unset)
    thread_count.compare_exchange_strong(unset, std::min(cpu_budget(), kMostThreads));
  return thread_count;
}

int available_threads() { return this_thread_serial ? 1 : get_num_threads(); }

bool set_thread_serial(bool serial) { return std::exchange(this_thread_serial, serial); }

void parallel_for(int64_t count, const std::function<void(int64_t)>& body) {
  const auto threads = static_cast<int>(std::min<int64_t>(available_threads(), count));
  if (threads <= 1) {
    for (int64_t index = 0; index < count; ++index) body(index);
    return;
  }
  Job job(count, body);
  current_pool->run(job, threads - 1);
  job.rethrow_failure();
}

}  // namespace pyflame_vision
