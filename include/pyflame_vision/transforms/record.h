#pragma once

#include "pyflame_vision/core/random.h"
#include "pyflame_vision/transforms/motion.h"

namespace pyflame_vision::transforms {

/// One geometric step, as it met an image of size `input`.
struct Move {
  Size input;
  Motion motion;

  Size output() const { return canvas_after(motion, input); }
};

/// What a call drew, and how it moved the image.
struct Record {
  std::vector<uint32_t> words;
  /// What the source held back from a pair of normal values, each time it was asked.
  std::vector<std::optional<double>> spare_normals;
  std::vector<Move> moves;

  /// From the call's result back to its input. Boxes are enclosed and clamped once, at the end,
  /// and integers are rounded to the nearest.
  Boxes to_source(Boxes boxes) const;
  KeyPoints to_source(KeyPoints points) const;
};

/// Apply a transform with this in place of `source`, and `record` is filled. Steps that have their
/// own generator are recorded too. For one thread at a time.
class Recorder final : public Random {
 public:
  Recorder(Record& record, Random& source) : record_(record), source_(source) {}

  uint32_t next_word() override;
  void fill_words(std::span<uint32_t> words) override;
  std::optional<double> exchange_spare_normal(std::optional<double> spare) override;
  void yield_to(Random& own, const std::function<void(Random&)>& draw) override;
  void note(Move move) { record_.moves.push_back(std::move(move)); }

 private:
  Record& record_;
  Random& source_;
};

/// Gives the words of a record again, and throws when they run out.
class Replayer final : public Random {
 public:
  explicit Replayer(const Record& record) : record_(record) {}

  uint32_t next_word() override;
  void fill_words(std::span<uint32_t> words) override;
  std::optional<double> exchange_spare_normal(std::optional<double> spare) override;
  void yield_to(Random& own, const std::function<void(Random&)>& draw) override;
  /// Calls `draw`, and advances `source` as the recorded call did, for others who draw from it.
  void in_step_with(Random* source, const std::function<void(Random&)>& draw);
  /// Throws if words are left: the input then took another path through the transform.
  void finish() const;

 private:
  const Record& record_;
  size_t words_used_ = 0;
  size_t spares_used_ = 0;
  Random* source_ = nullptr;
};

}  // namespace pyflame_vision::transforms
