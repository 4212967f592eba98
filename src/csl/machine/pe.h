#pragma once

// The state of one running PE.

#include <bit>
#include <cstring>
#include <list>
#include <memory>

#include "csl/program.h"
#include "pyflame_vision/csl/interpreter.h"

namespace pyflame_vision::csl {

/// What takes turns on a PE: its tasks, by slot, and after them these.
constexpr int kFirstMicrothread = kTaskSlots;
/// The synchronous operation on the fabric that a task is waiting in.
constexpr int kWaitingTask = kFirstMicrothread + kQueues;
constexpr int kFirstRouter = kWaitingTask + 1;
constexpr int kCommandStream = kFirstRouter + kColors;
constexpr int kActors = kCommandStream + 1;

struct Fifo {
  bool empty() const { return count == 0; }
  void push(uint32_t word) { words[(head + count++) % words.size()] = word; }
  uint32_t pop() {
    --count;
    return words[head++ % words.size()];
  }

  int depth = 0;
  int count = 0;
  unsigned head = 0;
  std::array<uint32_t, 8> words = {};
};

/// The wavelets of one colour at one PE.
struct Channel {
  /// In the router, from a neighbour.
  Fifo link{2};
  Fifo input;
  Fifo output;
  /// The actors that wait on `input` and on `output`.
  int reader = kNone;
  int writer = kNone;
  /// The operation that last sent on this colour here, or that sent what the router holds.
  Position sent_at;
};

/// An operand's elements in memory, or a scalar that repeats.
struct Elements {
  uint8_t* next = nullptr;
  ptrdiff_t step = 0;
};

/// An operation on the fabric, under way.
struct Transfer {
  const VectorOp* op = nullptr;
  Position at;
  int remaining = 0;
  std::array<Elements, 4> operands = {};
  std::array<uint32_t, 4> scalars = {};
  int input_queue = kNone;
  int input_color = kNone;
  int output_queue = kNone;
  int output_color = kNone;
};

/// A copy or a launch from the host.
struct Command {
  std::string name;
  std::vector<uint32_t> arguments = {};
  /// A copy has one of these, and `count` elements for each PE of its region.
  const uint32_t* source = nullptr;
  uint32_t* target = nullptr;
  Region region = {};
  size_t count = 0;
  int bits = 0;
};

struct Pe {
  uint32_t* registers() { return register_file.data() + program->fixed.size(); }
  std::string name() const { return join({"PE (", x, ", ", y, ")"}); }
  [[noreturn]] void fault(Position at, Message message) const {
    refuse(at, {name(), ": ", join(message)});
  }
  /// The first of a memory DSD's elements from `first` on, once `count` of them are known to lie in
  /// its array and to be of the kind `element`; void stands for any of 32 bits.
  Elements elements(Position at, const uint32_t* dsd, int first, int count, Kind element,
                    bool writes);

  int x = 0;
  int y = 0;
  const Program* program = nullptr;
  const Tile* tile = nullptr;
  std::vector<uint32_t> register_file;
  std::vector<uint8_t> memory;

  uint64_t activated = 0;
  uint64_t blocked = 0;
  /// Where the task that waits in a synchronous operation goes on.
  int resume_at = kNone;
  /// By microthread; the last is the waiting task's. Empty until the first one starts.
  std::vector<Transfer> transfers;
  std::array<std::unique_ptr<Channel>, kColors> channels;
  std::array<int, kQueues> output_colors = {};

  std::list<std::shared_ptr<const Command>> commands;
  /// The launched function that has yet to unblock the command stream.
  const Entry* launched = nullptr;

  int64_t steps = 0;
  int64_t scalar_operations = 0;
  int64_t vector_operations = 0;
  int64_t vector_starts = 0;
  std::array<int64_t, 4> wavelets_sent = {};
};

inline uint32_t read_word(const uint8_t* address) {
  uint32_t word = 0;
  std::memcpy(&word, address, sizeof word);
  return word;
}
inline void write_word(uint8_t* address, uint32_t word) {
  std::memcpy(address, &word, sizeof word);
}

inline uint32_t read_element(const uint8_t* address, int bytes) {
  return bytes == 4 ? read_word(address) : address[0] | uint32_t{address[1]} << 8;
}
inline void write_element(uint8_t* address, uint32_t word, int bytes) {
  if (bytes == 4) return write_word(address, word);
  address[0] = static_cast<uint8_t>(word);
  address[1] = static_cast<uint8_t>(word >> 8);
}

/// Resolves the operands in memory and the scalars, and returns the operation's length.
int resolve_operands(Pe& pe, Position at, const VectorOp& op, std::array<Elements, 4>& operands);
/// Computes `count` elements, in order.
void compute_elements(Pe& pe, Position at, VectorOp::Function function,
                      const std::array<Elements, 4>& operands, int count, bool fuses_fmacs);

}  // namespace pyflame_vision::csl
