// One stream of Huffman codes is a chain of look-ups, each waiting for the last. Here several
// stretches of a scan run in lockstep: restart intervals, and parts of those that are long.

#include "io/jpeg/decoder/sequential/scan_bytes.h"
#include "io/jpeg/decoder/sequential/stretch.h"
#include "io/jpeg/decoder/source.h"

namespace pyflame_vision::io::jpeg {
namespace {

constexpr int kStretches = kLanes + 2;
/// A stretch aims at so many blocks, which keeps them all in the second-level cache.
constexpr int kUsualBlocks = 600;
constexpr int kMostBlocks = 1280;
/// Falling into step takes some hundred bytes, which two lanes both read.
constexpr int kFewestBits = 8 * 400;
constexpr int kMostBits = 8 * 8000;
/// The lanes run so many groups between two looks at them.
constexpr int kFewestGroups = 24;
constexpr int kMostGroups = 128;
constexpr int kUsualGroupBits = 26;
constexpr int kMostGroupBits = kGroupSteps * Machine::kMostStepBits;
constexpr int kMostRunBytes = (kMostGroups + Stretch::kGroupsPerMark) * kMostGroupBits / 8 + 16;

using Status = Stretch::Status;

class SequentialUnits final : public UnitSource {
 public:
  SequentialUnits(const Header& header, size_t end, Rect window, const Machine& machine)
      : frame_(header.frame()),
        machine_(machine),
        window_(window),
        units_(int64_t{frame_.units_across} * frame_.units_down),
        interval_units_(header.scan().restart_interval != 0 ? header.scan().restart_interval
                                                            : units_),
        scan_bits_(8 * static_cast<int64_t>(end - header.scan().start)),
        bytes_(header.file().first(end).subspan(header.scan().start), kMostRunBytes),
        capacity_(std::min<int64_t>(units_ * frame_.unit_blocks + 64, kMostBlocks)),
        memory_(Workspace::Use::blocks, kStretches * capacity_ * sizeof(Block)) {
    all_.reserve(kStretches);
    open_.reserve(kStretches);
    idle_.reserve(kStretches);
  }

  Units take(int row, int column) override {
    const int64_t unit = int64_t{row} * frame_.units_across + column;
    return pass_to(unit) ? next_units(window_.right() - column) : Units{};
  }

  // So that what is found in a row does not depend on how far the window reaches along it.
  bool end_row(int row) override {
    const int64_t interval_end = ((unit_ - 1) / interval_units_ + 1) * interval_units_;
    const int64_t end = std::min(int64_t{row + 1} * frame_.units_across, interval_end);
    while (unit_ < end)
      if (next_units(end - unit_).count == 0) return false;
    return true;
  }

 private:
  bool pass_to(int64_t unit) {
    unit_ = std::max(unit_, unit - unit % interval_units_);
    while (unit_ < unit)
      if (next_units(unit - unit_).count == 0) return false;
    return true;
  }

  Units next_units(int64_t most) {
    const int64_t interval = unit_ / interval_units_;
    const int64_t done = unit_ % interval_units_;
    most = std::min(most, interval_units_ - done);
    if (done == 0) levels_ = {};
    while (!open_.empty() && open_.front()->interval() < interval) close(0);
    if (interval > newest_) can_guess_ = false;
    for (;;) {
      if (open_.empty() && !open_stretch()) return {};
      Stretch& front = *open_.front();
      const int ready = front.ready() / frame_.unit_blocks;
      if (ready >= most || (ready > 0 && !can_run(front))) {
        const auto count = static_cast<int>(std::min<int64_t>(ready, most));
        unit_ += count;
        return {with_levels(front.take(count * frame_.unit_blocks), count), count};
      }
      if (front.status() == Status::ended) return {};
      if (front.status() == Status::joined) {
        front.hand_over(*open_[1]);
        close(0);
      } else if (can_run(front)) {
        run_lanes();
      } else {
        front.make_room();
      }
    }
  }

  /// A file has the difference of each block's level from the one before.
  Block* with_levels(Block* blocks, int units) {
    for (int c = 0; c < frame_.count; ++c) {
      const Component& component = frame_.components[c];
      const int count = component.across * component.down;
      int16_t level = levels_[c];
      const auto add_up = [&](auto each) {
        Block* unit = blocks + component.first_block;
        for (int left = units; left > 0; --left, unit += frame_.unit_blocks)
          for (int i = 0; i < each; ++i)
            unit[i].at[0] = level = static_cast<int16_t>(level + unit[i].at[0]);
      };
      count == 1 ? add_up(std::integral_constant<int, 1>()) : add_up(count);
      levels_[c] = level;
    }
    return blocks;
  }

  static bool can_run(const Stretch& stretch) {
    return stretch.status() == Status::running && stretch.room() >= kFewestGroups;
  }

  /// The stretch that the one at `index` is to join, if any.
  Stretch* after(size_t index) const {
    const bool has_next =
        index + 1 < open_.size() && open_[index + 1]->interval() == open_[index]->interval();
    return has_next ? open_[index + 1] : nullptr;
  }

  void run_lanes() {
    slide();
    std::array<Stretch*, kLanes> running{};
    int count = 0;
    int64_t groups = kMostGroups;
    for (size_t i = 0; count < kLanes && (i < open_.size() || open_stretch()); ++i)
      if (can_run(*open_[i])) running[count++] = open_[i];
    for (size_t i = 0; i < open_.size(); ++i) {
      const Stretch& stretch = *open_[i];
      if (std::ranges::find(running, &stretch) == running.end()) continue;
      const int64_t position = stretch.lane().position;
      if (stretch.limit() == Stretch::kNoLimit) fill_to(position / 8 + kMostRunBytes);
      groups = std::min<int64_t>(
          {groups, stretch.room(), (stretch.limit() - position) / kUsualGroupBits + 2});
      if (const Stretch* next = after(i))
        groups = std::min(groups, std::max<int64_t>(next->start() - position, 0) / kUsualGroupBits +
                                      kFewestGroups);
    }
    for (int i = 0; i < count; ++i) {
      running[i]->prepare(groups);
      trail_[0][i] = running[i]->lane();
    }
    kernels_.run[count - 1](machine_, bytes_.data(), trail_.data(), groups);
    for (int i = 0; i < count; ++i)
      running[i]->advance(std::span(trail_).first(groups + 1), i, bytes_.data());
    for (size_t i = 0; i < open_.size(); ++i)
      if (open_[i]->status() == Status::running && after(i) != nullptr &&
          std::ranges::find(running, open_[i]) != running.end() &&
          !open_[i]->meet(*after(i), bytes_.data()))
        close(i + 1);
  }

  /// Begins a stretch further on in the newest interval, or else the next one that is needed.
  bool open_stretch() {
    if (open_.size() == kStretches) return false;
    if (can_guess_) {
      const int64_t last = std::max(open_.back()->start(), open_.back()->lane().position);
      const std::optional<int64_t> length = next_length(last);
      if (!length) return false;
      fill_to((last + *length + kFewestBits / 2) / 8);
      if (bytes_.has_more()) return begin(last + *length, true);
      can_guess_ = false;
    }
    const std::optional<int64_t> interval = next_needed_interval();
    if (!interval) return false;
    for (; passed_markers_ < *interval; ++passed_markers_) bytes_.pass_marker();
    newest_ = *interval;
    can_guess_ = true;
    return begin(8 * bytes_.size(), false);
  }

  /// How far after `position` to begin the next. Stretches shrink towards the end of what is
  /// needed, so that the lanes get there together. Nothing if little seems to be left.
  std::optional<int64_t> next_length(int64_t position) const {
    const Stretch& front = *open_.front();
    int64_t unit_bits = scan_bits_ / units_ + 1;
    int64_t left = std::numeric_limits<int64_t>::max();
    if (interval_units_ >= units_) {
      const int64_t done = std::min(unit_ + front.ready() / frame_.unit_blocks, units_ - 1);
      const int64_t needed = int64_t{window_.bottom()} * frame_.units_across;
      const int64_t rest = scan_bits_ - dropped_bits_ - front.lane().position;
      unit_bits = rest / (units_ - done) + 1;
      left = (needed - done) * unit_bits - (position - front.lane().position);
    }
    const int64_t length = std::min(unit_bits * kUsualBlocks / frame_.unit_blocks, left / 2);
    if (left < 2 * kFewestBits) return std::nullopt;
    return std::clamp<int64_t>(length, kFewestBits, kMostBits);
  }

  std::optional<int64_t> next_needed_interval() const {
    const int64_t first = (newest_ + 1) * interval_units_;
    int64_t row = first / frame_.units_across;
    int64_t column = first % frame_.units_across;
    if (row < window_.top || column >= window_.right()) {
      row = std::max<int64_t>(row + 1, window_.top);
      column = 0;
    }
    if (row >= window_.bottom()) return std::nullopt;
    return (row * frame_.units_across + std::max<int64_t>(column, window_.left)) / interval_units_;
  }

  bool begin(int64_t position, bool is_guess) {
    if (idle_.empty()) {
      Block* blocks = memory_.data<Block>() + all_.size() * capacity_;
      idle_.push_back(&all_.emplace_back(machine_, std::span(blocks, capacity_)));
    }
    open_.push_back(idle_.back());
    idle_.pop_back();
    open_.back()->begin(newest_, position, Stretch::kNoLimit, is_guess);
    return true;
  }

  void close(size_t index) {
    idle_.push_back(open_[index]);
    open_.erase(open_.begin() + static_cast<ptrdiff_t>(index));
  }

  void fill_to(int size) {
    bytes_.fill_to(size);
    if (bytes_.has_more()) return;
    for (Stretch* stretch : open_)
      if (stretch->interval() == newest_) stretch->set_limit(8 * bytes_.size());
  }

  void slide() {
    if (open_.front()->lane().position / 8 < ScanBytes::kUsualBytes / 2) return;
    int64_t position = Stretch::kNoLimit;
    for (const Stretch* stretch : open_) position = std::min(position, stretch->lane().position);
    const int count = position / 8;
    bytes_.drop_first(count);
    dropped_bits_ += 8 * count;
    for (Stretch* stretch : open_) stretch->move_back(8 * count);
  }

  const Frame& frame_;
  const Machine& machine_;
  const CodeKernels& kernels_ = code_kernels();
  Rect window_;
  int64_t units_;
  int64_t interval_units_;
  int64_t scan_bits_;
  int64_t dropped_bits_ = 0;
  ScanBytes bytes_;

  /// The next unit to give, and the level of each component's latest block.
  int64_t unit_ = 0;
  std::array<int16_t, 3> levels_{};

  /// The latest interval that was begun, and whether it may have room for more stretches.
  int64_t newest_ = -1;
  bool can_guess_ = false;
  int64_t passed_markers_ = 0;

  size_t capacity_;
  Workspace memory_;
  std::vector<Stretch> all_;
  /// In the order of the scan. The first is known to be true.
  std::vector<Stretch*> open_;
  std::vector<Stretch*> idle_;
  std::array<Lanes, kMostGroups + 2> trail_;
};

}  // namespace

std::unique_ptr<UnitSource> sequential_units(const Header& header, size_t end, Rect window,
                                             const Machine& machine) {
  return std::make_unique<SequentialUnits>(header, end, window, machine);
}

}  // namespace pyflame_vision::io::jpeg
