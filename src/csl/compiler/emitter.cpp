#include "csl/compiler/emitter.h"

#include <algorithm>

namespace pyflame_vision::csl {
namespace {

constexpr int kMostInstructions = 1 << 20;
constexpr int kMostRegisters = 30'000;

}  // namespace

int Emitter::emit(Position at, Instruction instruction) {
  if (size() == kMostInstructions)
    refuse(at,
           {"with its calls inlined, the program has over ", kMostInstructions, " instructions"});
  program_.code.push_back(instruction);
  program_.positions.push_back(at);
  return size() - 1;
}

Value Emitter::compute(Position at, Type type, Instruction instruction) {
  instruction.d = allocate(at, type.kind);
  emit(at, instruction);
  return in_register(type, instruction.d, true);
}

Instruction* Emitter::producer(const Value& value) {
  if (!value.temporary || last_label_ == size()) return nullptr;
  Instruction& last = program_.code.back();
  return last.op < Op::kIfEqual && last.d == value.reg ? &last : nullptr;
}

void Emitter::move(Position at, int16_t target, const Value& value) {
  if (Instruction* last = producer(value)) {
    last->d = target;
  } else if (const int16_t source = reg(at, value); source != target) {
    emit(at, {is_dsd(value.kind()) ? Op::kMoveDsd : Op::kMove, target, source});
  }
}

int16_t Emitter::allocate(Position at, Kind kind) {
  const int first = top_;
  top_ += is_dsd(kind) ? int{kDsdWords} : 1;
  if (top_ > kMostRegisters) refuse(at, {"over ", kMostRegisters, " values are live at once"});
  program_.local_registers = std::max(program_.local_registers, top_);
  return static_cast<int16_t>(first);
}

int16_t Emitter::fixed(Position at, std::initializer_list<uint32_t> words) {
  program_.fixed.insert(program_.fixed.end(), std::rbegin(words), std::rend(words));
  if (program_.fixed.size() > kMostRegisters)
    refuse(at, {"the program has over ", kMostRegisters, " words of constants and DSDs"});
  return static_cast<int16_t>(-std::ssize(program_.fixed));
}

int16_t Emitter::constant(Position at, uint32_t word) {
  const auto [place, is_new] = constants_.try_emplace(word);
  if (is_new) place->second = fixed(at, {word});
  return place->second;
}

int16_t Emitter::reg(Position at, const Value& value) {
  return value.known && !is_dsd(value.kind()) ? constant(at, bits_of(value)) : value.reg;
}

int Emitter::jump_unless(Position at, const Value& condition) {
  Instruction* last = producer(condition);
  if (last == nullptr || last->op < Op::kEqual)
    return emit(at, {Op::kIfUnequal, 0, reg(at, condition), constant(at, 0)});
  constexpr int kToJump = static_cast<int>(Op::kIfEqual) - static_cast<int>(Op::kEqual);
  last->op = static_cast<Op>(static_cast<int>(last->op) + kToJump);
  return size() - 1;
}

void Emitter::land(int jump) { program_.code[jump].x = label(); }

void Emitter::land_all(std::vector<int> jumps) {
  if (!jumps.empty() && jumps.back() == size() - 1 && last_label_ < size()) {
    truncate(jumps.back());
    jumps.pop_back();
  }
  for (const int jump : jumps) land(jump);
}

void Emitter::truncate(int start) {
  program_.code.resize(start);
  program_.positions.resize(start);
  last_label_ = std::min(last_label_, start);
}

}  // namespace pyflame_vision::csl
