#pragma once

#include <chrono>

namespace pyflame_vision {

/// Seconds, by kind of work.
struct TimeSpent {
  double reading = 0;
  double decoding = 0;
  double transforming = 0;

  TimeSpent& operator+=(const TimeSpent& more) {
    reading += more.reading;
    decoding += more.decoding;
    transforming += more.transforming;
    return *this;
  }
};

/// What this thread has spent on reading files and on decoding them.
TimeSpent& time_spent();

/// Adds its lifetime, times `weight`, to a total.
class Stopwatch {
 public:
  explicit Stopwatch(double& total, double weight = 1) : total_(total), weight_(weight) {}
  Stopwatch(const Stopwatch&) = delete;
  Stopwatch& operator=(const Stopwatch&) = delete;
  ~Stopwatch() { total_ += weight_ * std::chrono::duration<double>(Clock::now() - start_).count(); }

 private:
  using Clock = std::chrono::steady_clock;

  double& total_;
  double weight_;
  Clock::time_point start_ = Clock::now();
};

}  // namespace pyflame_vision
