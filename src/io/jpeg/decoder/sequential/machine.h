#pragma once

// The codes of a sequential scan (ITU T.81, F.2.2) as a state machine. A step has no branch that
// depends on the data, not even at the end of a block, so the steps of several lanes overlap.

#include <memory>
#include <span>

#include "io/jpeg/decoder/codes.h"

namespace pyflame_vision::io::jpeg {

/// What the next bits mean: a last coefficient, and the leads before it that fit in the index.
struct [[gnu::packed]] Entry {
  /// The most `bits`, so that three entries fit in one load.
  static constexpr int kMostBits = 18;
  static constexpr int kLeads = 4;

  /// The next coefficients, with the zeros among them, and zeros after them.
  int8_t leads[kLeads];
  /// Of all, with their values. 0 where the table cannot tell: then `advance` is the code's least
  /// length, and `bias` the number of its list.
  uint8_t bits;
  /// To the next state, in eights of bytes, by which an instruction can scale.
  uint8_t advance;
  /// Added to all the `bits`, it gives the last coefficient. The end of a block counts as a zero.
  uint16_t bias;

  [[gnu::always_inline]] int16_t last(uint64_t stream, unsigned count) const {
    return static_cast<int16_t>((stream >> (-count & 63)) + bias);
  }
};

/// Where a step has led. Each block of a unit has a row of these, by the coefficients done.
struct State {
  /// For the next step. The lowest six bits of its address are 64 less the bits of its index.
  const Entry* table;
  /// What the next step counts from: this state or, if it ends a block, the next block's first.
  const State* start;
  /// To the next step's block, and how many of its coefficients are done.
  ptrdiff_t bytes_on;
  ptrdiff_t done;

  [[gnu::always_inline]] const Entry& entry(uint64_t bits) const {
    return table[bits >> (reinterpret_cast<uintptr_t>(table) & 63)];
  }

  [[gnu::always_inline]] const State* after(const Entry& entry, Block*& block) const {
    const auto* next = reinterpret_cast<const State*>(reinterpret_cast<const char*>(start) +
                                                      size_t{8} * entry.advance);
    block = reinterpret_cast<Block*>(reinterpret_cast<char*>(block) + next->bytes_on);
    return next;
  }

  /// The place of the next step's leads. The last step's last coefficient goes just before, which
  /// puts that of a run past a block's end where libjpeg puts it.
  [[gnu::always_inline]] int16_t* place_in(Block* block) const {
    return reinterpret_cast<int16_t*>(block) + done;
  }
};

/// A place in a scan, and the block that its coefficients go to, which starts as zeros. A step
/// may put zeros in the block after it.
struct Lane {
  /// In bits.
  int64_t position;
  const State* state;
  Block* block;

  bool reads_on_like(const Lane& other) const {
    return position == other.position && state->start == other.state->start;
  }
};

class Machine {
 public:
  struct BlockCodes {
    CodeList dc;
    CodeList ac;
  };

  static constexpr int kMostStepBits = 31;
  static constexpr int kMostLists = 8;

  /// `blocks` are those of a unit. Larger tables are faster, but must repay their building in
  /// about `bytes` of codes.
  Machine(std::span<const BlockCodes> blocks, size_t bytes);
  /// Many files have the standard's example tables, so a thread keeps the last that it built.
  static std::shared_ptr<const Machine> of(const Scan& scan, const Frame& frame, size_t bytes);

  /// The state at the start of a unit.
  const State* first_state() const { return static_cast<const State*>(memory_.get()); }

  /// One step, unless the bits match no code.
  bool step(const uint8_t* bytes, Lane& lane) const;

 private:
  /// The states, and then the tables.
  std::shared_ptr<void> memory_;
  std::array<CodeSearch, kMostLists> searches_;
  std::array<bool, kMostLists> is_dc_{};
};

}  // namespace pyflame_vision::io::jpeg
