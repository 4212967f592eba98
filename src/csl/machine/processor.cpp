// The loop that runs bytecode.

#include <cmath>

#include "csl/machine/wafer.h"

namespace pyflame_vision::csl {
namespace {

Position position_of(const Pe& pe, const Instruction* instruction) {
  return pe.program->positions[instruction - pe.program->code.data()];
}

/// Says why an instruction cannot be carried out. Apart from the loop, to keep that small.
[[noreturn, gnu::cold, gnu::noinline]] void explain_fault(Pe& pe, const Instruction* in) {
  const Position at = position_of(pe, in);
  const uint32_t* r = pe.registers();
  const auto kind = static_cast<Kind>(in->y);
  switch (in->op) {
    case Op::kAdd:
    case Op::kSubtract:
    case Op::kMultiply:
      pe.fault(at, {arithmetic_fault(in->op == Op::kAdd        ? '+'
                                     : in->op == Op::kSubtract ? '-'
                                                               : '*',
                                     static_cast<int32_t>(r[in->a]), static_cast<int32_t>(r[in->b]),
                                     in->y == INT16_MAX ? Kind::kI16 : Kind::kI32)});
    case Op::kArithmetic:
      pe.fault(at, {arithmetic_fault(static_cast<char>(in->x), integer_in(r[in->a], kind),
                                     integer_in(r[in->b], kind), kind)});
    case Op::kToInteger:
      pe.fault(at, {"@as: ", std::to_string(std::bit_cast<float>(r[in->a])), " does not fit ",
                    name_of(kind)});
    case Op::kConvert:
      pe.fault(at, {"@as: ", integer_in(r[in->a], static_cast<Kind>(in->x)), " does not fit ",
                    name_of(kind)});
    case Op::kSetStride:
      pe.fault(at, {"@as: ", static_cast<int32_t>(r[in->b]), " does not fit i8"});
    case Op::kAddOffset: pe.fault(at, {"a DSD has been moved far outside the memory"});
    case Op::kSameLength:
      pe.fault(
          at, {"@map has DSDs of lengths ", r[in->a + kDsdLength], " and ", r[in->b + kDsdLength]});
    case Op::kAssert: pe.fault(at, {"@assert failed"});
    case Op::kUnblockCommands:
      pe.fault(at, {"unblock_cmd_stream() is called with no launch to answer"});
    default:
      pe.fault(at, {"index ", static_cast<int32_t>(r[in->a]), " is out of bounds for '",
                    pe.program->objects[pe.program->object_at(r[in->b])].name, "', which has ",
                    in->x, " elements"});
  }
}

/// Unsigned integers wrap round.
std::optional<int64_t> integer_result(char op, uint32_t a, uint32_t b, Kind kind) {
  if (op == '/' || op == '%')
    return exact_result(op, integer_in(a, kind), integer_in(b, kind), kind);
  return integer_in(op == '+' ? a + b : op == '-' ? a - b : a * b, kind);
}

float quotient_off_by(int units, float a, float b) {
  const float quotient = a / b;
  const auto moved = std::bit_cast<float>(std::bit_cast<uint32_t>(quotient) + units);
  return std::isnormal(quotient) && std::isnormal(moved) ? moved : quotient;
}

}  // namespace

void Wafer::execute(Pe& pe, int start) {
  const Program& program = *pe.program;
  const Instruction* const code = program.code.data();
  const Instruction* next = code + start;
  const Instruction* in = nullptr;
  uint32_t* const r = pe.registers();
  uint8_t* const memory = pe.memory.data();
  const int64_t allowed = schedule_.step_limit - pe.steps;
  int64_t steps_left = allowed;
  int64_t operations = 0;

#define INLINED __attribute__((always_inline))
  const auto whole = [&](int reg) INLINED { return int64_t{static_cast<int32_t>(r[reg])}; };
  const auto real = [&](int reg) INLINED { return std::bit_cast<float>(r[reg]); };
  const auto check = [&](bool holds) INLINED {
    if (!holds) [[unlikely]]
      explain_fault(pe, in);
  };
  const auto set_whole = [&](int64_t value) INLINED {
    check(value >= in->x && value <= in->y);
    r[in->d] = static_cast<uint32_t>(value);
  };
  const auto set_real = [&](float value) INLINED {
    r[in->d] = std::bit_cast<uint32_t>(value);
    ++operations;
  };
  const auto element = [&](uint32_t size) INLINED {
    check(r[in->a] < static_cast<uint32_t>(in->x));
    return r[in->b] + r[in->a] * size;
  };
  const auto dsd_element = [&](bool writes) INLINED {
    return pe
        .elements(position_of(pe, in), r + in->b, static_cast<int>(r[in->a]), 1,
                  static_cast<Kind>(in->y), writes)
        .next;
  };
  const auto copy_dsd = [&]()
                            INLINED { std::memmove(r + in->d, r + in->a, sizeof *r * kDsdWords); };
  const auto jump_unless = [&](bool holds) INLINED {
    if (!holds) next = code + in->x;
  };
  const auto settle = [&]() INLINED {
    pe.scalar_operations += operations;
    charge(pe, position_of(pe, in), allowed - steps_left);
  };
  const auto repeat = [&]() INLINED {
    next = code + in->x;
    steps_left -= in->y;
    if (steps_left < 0) [[unlikely]]
      settle();
  };
#undef INLINED

  while (true) {
    in = next++;
    switch (in->op) {
      case Op::kMove: r[in->d] = r[in->a]; break;
      case Op::kAdd: set_whole(whole(in->a) + whole(in->b)); break;
      case Op::kSubtract: set_whole(whole(in->a) - whole(in->b)); break;
      case Op::kMultiply: set_whole(whole(in->a) * whole(in->b)); break;
      case Op::kArithmetic: {
        const auto result =
            integer_result(static_cast<char>(in->x), r[in->a], r[in->b], static_cast<Kind>(in->y));
        if (!result) explain_fault(pe, in);
        r[in->d] = static_cast<uint32_t>(*result);
        break;
      }
      case Op::kAddFloat: set_real(real(in->a) + real(in->b)); break;
      case Op::kSubtractFloat: set_real(real(in->a) - real(in->b)); break;
      case Op::kMultiplyFloat: set_real(real(in->a) * real(in->b)); break;
      case Op::kDivideFloat:
        set_real(quotient_off_by(schedule_.division_error, real(in->a), real(in->b)));
        break;
      case Op::kNegateFloat: set_real(-real(in->a)); break;
      case Op::kSquareRoot: set_real(std::sqrt(real(in->a))); break;
      case Op::kToFloat:
        set_real(
            static_cast<float>(static_cast<Kind>(in->x) == Kind::kU32 ? r[in->a] : whole(in->a)));
        break;
      case Op::kToInteger:
        check(holds_cut(static_cast<Kind>(in->y), real(in->a)));
        r[in->d] = static_cast<uint32_t>(static_cast<int64_t>(real(in->a)));
        ++operations;
        break;
      case Op::kConvert:
        check(holds(static_cast<Kind>(in->y), integer_in(r[in->a], static_cast<Kind>(in->x))));
        r[in->d] = r[in->a];
        break;
      case Op::kReinterpret: r[in->d] = integer_in(r[in->a], static_cast<Kind>(in->y)); break;
      case Op::kLoad32: r[in->d] = read_word(memory + element(4)); break;
      case Op::kLoad16:
        r[in->d] = integer_in(read_element(memory + element(2), 2), static_cast<Kind>(in->y));
        break;
      case Op::kElement: r[in->d] = element(in->y); break;
      case Op::kLoadDsd: {
        const auto kind = static_cast<Kind>(in->y);
        r[in->d] = integer_in(read_element(dsd_element(false), bytes_of(kind)), kind);
        break;
      }
      case Op::kCoordinate: r[in->d] = in->x != 0 ? pe.y : pe.x; break;
      case Op::kMoveDsd: copy_dsd(); break;
      case Op::kSetAddress: {
        const uint32_t address = r[in->b];
        copy_dsd();
        r[in->d + kDsdAddress] = address;
        r[in->d + kDsdObject] = program.object_at(address);
        break;
      }
      case Op::kSetLength: {
        const uint32_t length = r[in->b];
        copy_dsd();
        r[in->d + kDsdLength] = length;
        break;
      }
      case Op::kSetStride: {
        const int64_t stride = whole(in->b);
        check(stride >= INT8_MIN && stride <= INT8_MAX);
        copy_dsd();
        r[in->d + kDsdStride] = static_cast<uint32_t>(stride);
        break;
      }
      case Op::kAddOffset: {
        const int64_t address = whole(in->a + kDsdAddress) + whole(in->b) * in->x;
        check(holds(Kind::kI32, address));
        copy_dsd();
        r[in->d + kDsdAddress] = static_cast<uint32_t>(address);
        break;
      }
      case Op::kEqual: r[in->d] = r[in->a] == r[in->b]; break;
      case Op::kUnequal: r[in->d] = r[in->a] != r[in->b]; break;
      case Op::kLess: r[in->d] = whole(in->a) < whole(in->b); break;
      case Op::kAtMost: r[in->d] = whole(in->a) <= whole(in->b); break;
      case Op::kLessUnsigned: r[in->d] = r[in->a] < r[in->b]; break;
      case Op::kAtMostUnsigned: r[in->d] = r[in->a] <= r[in->b]; break;
      case Op::kEqualFloat: r[in->d] = real(in->a) == real(in->b); break;
      case Op::kUnequalFloat: r[in->d] = real(in->a) != real(in->b); break;
      case Op::kLessFloat: r[in->d] = real(in->a) < real(in->b); break;
      case Op::kAtMostFloat: r[in->d] = real(in->a) <= real(in->b); break;
      case Op::kIfEqual: jump_unless(r[in->a] == r[in->b]); break;
      case Op::kIfUnequal: jump_unless(r[in->a] != r[in->b]); break;
      case Op::kIfLess: jump_unless(whole(in->a) < whole(in->b)); break;
      case Op::kIfAtMost: jump_unless(whole(in->a) <= whole(in->b)); break;
      case Op::kIfLessUnsigned: jump_unless(r[in->a] < r[in->b]); break;
      case Op::kIfAtMostUnsigned: jump_unless(r[in->a] <= r[in->b]); break;
      case Op::kIfEqualFloat: jump_unless(real(in->a) == real(in->b)); break;
      case Op::kIfUnequalFloat: jump_unless(real(in->a) != real(in->b)); break;
      case Op::kIfLessFloat: jump_unless(real(in->a) < real(in->b)); break;
      case Op::kIfAtMostFloat: jump_unless(real(in->a) <= real(in->b)); break;
      case Op::kJump: next = code + in->x; break;
      case Op::kRepeat: repeat(); break;
      case Op::kNext:
        if (++r[in->a] < r[in->b]) repeat();
        break;
      case Op::kStore32: write_word(memory + element(4), r[in->d]); break;
      case Op::kStore16: write_element(memory + element(2), r[in->d], 2); break;
      case Op::kStoreDsd:
        write_element(dsd_element(true), r[in->d], bytes_of(static_cast<Kind>(in->y)));
        break;
      case Op::kReset:
        std::memcpy(memory + in->y, program.memory.data() + in->y, in->x);
        steps_left -= in->x / 16;
        break;
      case Op::kSameLength: check(r[in->a + kDsdLength] == r[in->b + kDsdLength]); break;
      case Op::kVector: {
        const VectorOp& op = program.vector_ops[in->x];
        ++pe.vector_starts;
        if (op.on_fabric) {
          start_transfer(pe, position_of(pe, in), op);
          if (op.async) break;
          pe.resume_at = static_cast<int>(next - code);
          return settle();
        }
        std::array<Elements, 4> operands;
        const int length = resolve_operands(pe, position_of(pe, in), op, operands);
        compute_elements(pe, position_of(pe, in), op.function, operands, length,
                         schedule_.fuses_fmacs);
        steps_left -= length;
        break;
      }
      case Op::kActivate:
      case Op::kBlock:
      case Op::kUnblock: signal(pe, in->op, in->x); break;
      case Op::kAssert: check(r[in->a] != 0); break;
      case Op::kUnblockCommands:
        check(pe.launched != nullptr);
        pe.launched = nullptr;
        wake(pe, kCommandStream);
        break;
      case Op::kEnd: steps_left -= in->y; return settle();
      default: __builtin_unreachable();
    }
  }
}

}  // namespace pyflame_vision::csl
