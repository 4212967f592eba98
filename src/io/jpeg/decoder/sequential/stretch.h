#pragma once

#include <limits>
#include <utility>
#include <vector>

#include "io/jpeg/decoder/kernels.h"

namespace pyflame_vision::io::jpeg {

/// A stretch of a scan, and the blocks that one lane has decoded from it.
///
/// Most start at a guess, in the middle of some code. Huffman decoding soon falls into step, so the
/// stretch before reads on until it stands where this one once stood, in the same state. From there
/// on this one's blocks are the true ones. So a guess can cost time, but never changes a result.
class Stretch {
 public:
  static constexpr int64_t kNoLimit = std::numeric_limits<int64_t>::max() / 2;
  static constexpr int kGroupsPerMark = 4;
  static constexpr int kStepsPerMark = kGroupsPerMark * kGroupSteps;
  /// The most blocks that some groups of steps and then `meet` can touch. Each takes two steps.
  static constexpr int blocks_for(int groups) {
    return (groups + kGroupsPerMark) * kGroupSteps / 2 + 4;
  }

  enum class Status : uint8_t { running, joined, ended };

  /// The first of `blocks` is spare, since a lane reaches one coefficient back.
  Stretch(const Machine& machine, std::span<Block> blocks)
      : machine_(&machine),
        blocks_(blocks.subspan(1)),
        zeroed_(blocks_.data()),
        written_(zeroed_) {}

  /// `limit` is the interval's end, if that is known yet.
  void begin(int64_t interval, int64_t position, int64_t limit, bool is_guess);
  void set_limit(int64_t limit) { limit_ = limit; }
  /// Follows the window on the scan.
  void move_back(int64_t bits);

  Status status() const { return status_; }
  int64_t interval() const { return interval_; }
  int64_t start() const { return start_; }
  int64_t limit() const { return limit_; }
  const Lane& lane() const { return lane_; }
  /// The groups of steps that its blocks have room for.
  int room() const;

  void prepare(int groups);
  /// Takes over from column `index` of a trail.
  void advance(std::span<const Lanes> trail, int index, const uint8_t* bytes);
  /// Joins `next` if they are in step. False if that can no longer happen.
  bool meet(Stretch& next, const uint8_t* bytes);

  /// The whole blocks that have not been taken.
  int ready() const { return static_cast<int>(lane_.block - first_); }
  Block* take(int count) { return std::exchange(first_, first_ + count); }
  /// With less than a unit ready: moves that to the front, or to the stretch that it has joined.
  void make_room();
  void hand_over(Stretch& next) const;

 private:
  void clear_from(Block* first);

  const Machine* machine_;
  std::span<Block> blocks_;
  /// The blocks from `written_` to `zeroed_` are zeros.
  Block* zeroed_;
  Block* written_;
  Block* first_ = nullptr;
  Lane lane_{};
  Status status_ = Status::ended;
  int64_t interval_ = 0;
  int64_t start_ = 0;
  int64_t limit_ = 0;
  /// Where some early groups of a guess ended, and how many of those the stretch before has passed.
  std::vector<Lane> marks_;
  size_t passed_ = 0;
  bool is_marking_ = false;
  /// The block of the next stretch that is the same as this one's unfinished one.
  Block* joint_ = nullptr;
};

}  // namespace pyflame_vision::io::jpeg
