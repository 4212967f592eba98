#pragma once

#include "csl/program.h"
#include "csl/value.h"

namespace pyflame_vision::csl {

/// Writes one PE's bytecode. Local registers are handed out as a stack.
class Emitter {
 public:
  explicit Emitter(Program& program) : program_(program) {}

  /// Appends an instruction, and returns its index.
  int emit(Position at, Instruction instruction);
  /// Appends an instruction whose result goes to a new register.
  Value compute(Position at, Type type, Instruction instruction);
  void move(Position at, int16_t target, const Value& value);

  int16_t allocate(Position at, Kind kind);
  int mark() const { return top_; }
  void release(int mark) { top_ = mark; }
  /// Registers that start with these words, and that are never handed out again.
  int16_t fixed(Position at, std::initializer_list<uint32_t> words);
  int16_t constant(Position at, uint32_t word);
  int16_t reg(Position at, const Value& value);

  int size() const { return static_cast<int>(program_.code.size()); }
  /// The index of the next instruction, as a target of jumps.
  int label() { return last_label_ = size(); }
  /// A jump, for `land`, that is taken if the condition is false.
  int jump_unless(Position at, const Value& condition);
  /// Points a jump at the next instruction.
  void land(int jump);
  /// Lands jumps in order, and drops the last one if it would go nowhere.
  void land_all(std::vector<int> jumps);
  /// Forgets the code from `start` on.
  void truncate(int start);

 private:
  /// The last instruction, if it alone produces the value and nothing else reads it.
  Instruction* producer(const Value& value);

  Program& program_;
  std::map<uint32_t, int16_t> constants_;
  int top_ = 0;
  int last_label_ = 0;
};

}  // namespace pyflame_vision::csl
