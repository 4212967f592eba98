// The bounds and the arithmetic of operations on DSDs.

#include <algorithm>
#include <cmath>

#include "csl/machine/pe.h"

namespace pyflame_vision::csl {
namespace {

template <class Formula>
void combine_elements(const std::array<Elements, 4>& operands, int count, Formula formula) {
  const auto loop = [&, to = operands[0].next, a = operands[1].next, b = operands[2].next](
                        ptrdiff_t to_step, ptrdiff_t a_step, ptrdiff_t b_step) {
    for (int i = 0; i < count; ++i) {
      const float result = formula(std::bit_cast<float>(read_word(a + i * a_step)),
                                   std::bit_cast<float>(read_word(b + i * b_step)));
      write_word(to + i * to_step, std::bit_cast<uint32_t>(result));
    }
  };
  // With constant steps the loop is vectorised.
  if (operands[0].step == 4 && operands[1].step == 4) {
    if (operands[2].step == 4) return loop(4, 4, 4);
    if (operands[2].step == 0) return loop(4, 4, 0);
  }
  loop(operands[0].step, operands[1].step, operands[2].step);
}

}  // namespace

Elements Pe::elements(Position at, const uint32_t* dsd, int first, int count, Kind element,
                      bool writes) {
  if (count == 0) return {memory.data(), 0};
  const Object& object = program->objects[dsd[kDsdObject]];
  const int size = element == Kind::kVoid ? 4 : bytes_of(element);
  if (element == Kind::kVoid ? bytes_of(object.element) != size : object.element != element)
    fault(at, {"the operation needs elements of ",
               element == Kind::kVoid ? "32 bits" : name_of(element), ", but '", object.name,
               "' holds ", name_of(object.element)});
  if (writes && !object.writable) fault(at, {"a DSD writes to the constant '", object.name, "'"});
  const int64_t step = int64_t{static_cast<int32_t>(dsd[kDsdStride])} * size;
  const int64_t begin = static_cast<int32_t>(dsd[kDsdAddress]) + first * step - object.begin;
  const int64_t last = begin + (count - 1) * step;
  if ((begin & (size - 1)) != 0)
    fault(at, {"a DSD starts inside an element of '", object.name, "'"});
  if (std::min(begin, last) < 0 || std::max(begin, last) >= object.end - object.begin)
    fault(at, {"a DSD's elements ", begin / size, " to ", last / size, " are out of bounds for '",
               object.name, "', which has ", (object.end - object.begin) / size});
  return {memory.data() + object.begin + begin, step};
}

int resolve_operands(Pe& pe, Position at, const VectorOp& op, std::array<Elements, 4>& operands) {
  uint32_t* registers = pe.registers();
  // Official programs send a source whole through a shorter fabout_dsd, so the source decides.
  size_t first = op.operands[0].kind == Kind::kFabricOut ? 1 : 0;
  if (!is_dsd(op.operands[first].kind)) first = is_dsd(op.operands[2].kind) ? 2 : 0;
  const int length = static_cast<int>(registers[op.operands[first].reg + kDsdLength]);
  const Kind element = op.function == VectorOp::kCopy ? Kind::kVoid : Kind::kF32;
  for (size_t i = 0; i < operands.size() && op.operands[i].kind != Kind::kVoid; ++i) {
    uint32_t* words = registers + op.operands[i].reg;
    if (!is_dsd(op.operands[i].kind)) {
      operands[i] = {reinterpret_cast<uint8_t*>(words), 0};
    } else if (const int own = static_cast<int>(words[kDsdLength]);
               i < first ? own > length : own != length) {
      pe.fault(at, {op.name, " has DSDs of lengths ", length, " and ", own});
    } else if (op.operands[i].kind == Kind::kMemoryDsd) {
      operands[i] = pe.elements(at, words, 0, length, element, i == 0);
    }
  }
  return length;
}

void compute_elements(Pe& pe, Position at, VectorOp::Function function,
                      const std::array<Elements, 4>& operands, int count, bool fuses_fmacs) {
  pe.vector_operations += count;
  switch (function) {
    case VectorOp::kCopy:
    case VectorOp::kMagnitude: {
      const Elements to = operands[0];
      const Elements from = operands[1];
      const uint32_t kept_bits = function == VectorOp::kCopy ? UINT32_MAX : INT32_MAX;
      for (int i = 0; i < count; ++i)
        write_word(to.next + i * to.step, read_word(from.next + i * from.step) & kept_bits);
      return;
    }
    case VectorOp::kSum: return combine_elements(operands, count, std::plus<float>());
    case VectorOp::kDifference: return combine_elements(operands, count, std::minus<float>());
    case VectorOp::kProduct: return combine_elements(operands, count, std::multiplies<float>());
    case VectorOp::kGreater: {
      int nans = 0;
      combine_elements(operands, count, [&](float a, float b) {
        nans += std::isunordered(a, b) ? 1 : 0;
        return b < a ? a : b;
      });
      if (nans != 0)
        pe.fault(at, {"@fmaxs is given a NaN, for which its result is not documented"});
      return;
    }
    case VectorOp::kMultiplyAdd: {
      const auto scale = std::bit_cast<float>(read_word(operands[3].next));
      if (fuses_fmacs)
        return combine_elements(operands, count,
                                [scale](float a, float b) { return std::fma(b, scale, a); });
      combine_elements(operands, count, [scale](float a, float b) { return a + b * scale; });
    }
  }
}

}  // namespace pyflame_vision::csl
