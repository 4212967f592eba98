#pragma once

#include <queue>
#include <vector>

#include "pyflame_vision/csl/interpreter.h"

namespace pyflame_vision::csl {

/// Decides which of the woken actors goes next. A fair schedule works in rounds, each in a new
/// random order. A starving one gives each actor a random rank for good, and picks the first.
class Scheduler {
 public:
  Scheduler(Schedule schedule, size_t actors)
      : starve_(schedule.starve), salt_(scramble(schedule.seed)), woken_(actors) {}

  bool idle() const { return turns_.empty(); }

  void wake(uint32_t actor) {
    if (woken_[actor]) return;
    woken_[actor] = true;
    const uint64_t rank = starve_
                              ? scramble(salt_ + actor)
                              : (round_ + 1) << kOrderBits | scramble(salt_++) >> (64 - kOrderBits);
    turns_.emplace(rank, actor);
  }

  uint32_t next() {
    const auto [rank, actor] = turns_.top();
    turns_.pop();
    round_ = rank >> kOrderBits;
    woken_[actor] = false;
    return actor;
  }

 private:
  using Turn = std::pair<uint64_t, uint32_t>;
  static constexpr int kOrderBits = 24;

  /// SplitMix64.
  static uint64_t scramble(uint64_t x) {
    x = (x + 1) * 0x9e3779b97f4a7c15;
    x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9;
    x = (x ^ x >> 27) * 0x94d049bb133111eb;
    return x ^ x >> 31;
  }

  bool starve_;
  uint64_t salt_;
  uint64_t round_ = 0;
  std::vector<bool> woken_;
  std::priority_queue<Turn, std::vector<Turn>, std::greater<>> turns_;
};

}  // namespace pyflame_vision::csl
