#include "io/jpeg/decoder/sequential/stretch.h"

namespace pyflame_vision::io::jpeg {
namespace {

constexpr size_t kMostMarks = 256;

}  // namespace

void Stretch::begin(int64_t interval, int64_t position, int64_t limit, bool is_guess) {
  first_ = blocks_.data();
  clear_from(first_);
  lane_ = {position, machine_->first_state(), first_};
  status_ = Status::running;
  interval_ = interval;
  start_ = position;
  limit_ = limit;
  marks_.clear();
  passed_ = 0;
  is_marking_ = is_guess;
  if (is_guess) marks_.reserve(2 * kMostMarks);
}

void Stretch::clear_from(Block* first) {
  if (first < written_) std::memset(first, 0, (written_ - first) * sizeof(Block));
  written_ = first;
}

void Stretch::move_back(int64_t bits) {
  lane_.position -= bits;
  start_ -= bits;
  if (limit_ != kNoLimit) limit_ -= bits;
  for (Lane& mark : marks_) mark.position -= bits;
}

int Stretch::room() const {
  const auto spare = static_cast<int>(blocks_.data() + blocks_.size() - lane_.block);
  return (spare - blocks_for(0) - 1) * 2 / kGroupSteps;
}

void Stretch::prepare(int groups) {
  Block* const end = lane_.block + blocks_for(groups);
  if (end <= zeroed_) return;
  std::memset(zeroed_, 0, (end - zeroed_) * sizeof(Block));
  zeroed_ = end;
}

void Stretch::advance(std::span<const Lanes> trail, int index, const uint8_t* bytes) {
  const Lane start = std::exchange(lane_, trail.back()[index]);
  written_ = lane_.block + 2;
  size_t last = trail.size() - 1;
  if (lane_.position > limit_) {
    while (last > 0 && trail[last][index].position > limit_) --last;
    lane_ = last > 0 ? trail[last][index] : start;
    for (Lane next = lane_; machine_->step(bytes, next) && next.position <= limit_;) lane_ = next;
    status_ = Status::ended;
  } else if (Lane next = lane_;
             lane_.position == trail[last - 1][index].position && !machine_->step(bytes, next)) {
    status_ = Status::ended;
  }
  if (!is_marking_) return;
  for (size_t i = kGroupsPerMark; i <= last; i += kGroupsPerMark) marks_.push_back(trail[i][index]);
  is_marking_ = status_ == Status::running && marks_.size() < kMostMarks;
}

bool Stretch::meet(Stretch& next, const uint8_t* bytes) {
  if (lane_.position < next.start_ ||
      lane_.position + kStepsPerMark * Machine::kMostStepBits > limit_)
    return true;
  // Once in step, a mark is seldom further away than this. If so, the next try finds one.
  for (int steps = 1;; ++steps) {
    while (next.passed_ < next.marks_.size() && next.marks_[next.passed_].position < lane_.position)
      ++next.passed_;
    if (next.passed_ == next.marks_.size()) return false;
    const Lane& mark = next.marks_[next.passed_];
    if (mark.reads_on_like(lane_)) {
      status_ = Status::joined;
      joint_ = mark.block;
      return true;
    }
    if (steps == kStepsPerMark || !machine_->step(bytes, lane_)) return true;
    written_ = lane_.block + 2;
  }
}

void Stretch::make_room() {
  const int whole = ready();
  std::memmove(blocks_.data(), first_, (whole + 1) * sizeof(Block));
  first_ = blocks_.data();
  lane_.block = first_ + whole;
  clear_from(lane_.block + 1);
}

void Stretch::hand_over(Stretch& next) const {
  next.first_ = joint_ - ready();
  std::copy(first_, lane_.block, next.first_);
  std::copy_n(lane_.block->at, lane_.state->done, joint_->at);
  next.is_marking_ = false;
}

}  // namespace pyflame_vision::io::jpeg
