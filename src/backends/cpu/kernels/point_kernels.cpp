#include "backends/cpu/kernels/kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/kernels/point_kernels.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/kernels/vector_ops-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pyflame_vision::backends::cpu::HWY_NAMESPACE {
#if HWY_TARGET == HWY_SCALAR

const PointKernels* point_table() { return nullptr; }

#else

using Floats = hn::ScalableTag<float>;
using Ints = hn::RebindToSigned<Floats>;

template <class T>
HWY_INLINE hn::Vec<Ints> load_widened(const void* row, ptrdiff_t x) {
  return hn::PromoteTo(Ints(), load(hn::Rebind<T, Ints>(), static_cast<const T*>(row) + x));
}

HWY_FLATTEN void affine(const uint8_t* in, const graph::AffineForm& form, float* out, int width) {
  const Floats d;
  fill_row_through(form, d, out, width, [&](ptrdiff_t x) HWY_ATTR {
    return abreast<4>([&](ptrdiff_t i) HWY_ATTR {
      return hn::ConvertTo(d, load_widened<uint8_t>(in, x + i * lanes(d)));
    });
  });
}

void look_up_floats(const uint8_t* in, const float* table, float* out, int width) {
  fill_row(Floats(), out, width, [&](int x) HWY_ATTR {
    return hn::GatherIndex(Floats(), table, load_widened<uint8_t>(in, x));
  });
}

HWY_FLATTEN void look_up_bytes(const uint8_t* in, const uint8_t* table, uint8_t* out, int width) {
  const hn::ScalableTag<uint8_t> d;
  const hn::RebindToSigned<decltype(d)> signed_bytes;
  fill_row(d, out, width, [&](int x) HWY_ATTR {
    // The low four bits index each of 16 slices; each high bit then halves the candidates.
    const auto value = hn::LoadU(d, in + x);
    const auto low = hn::And(value, hn::Set(d, 15));
    auto bits = hn::BitCast(signed_bytes, value);
    hn::Mask<decltype(d)> is_set[4];
#pragma GCC unroll 4
    for (int bit = 3; bit >= 0; --bit, bits = hn::Add(bits, bits))
      is_set[bit] = hn::RebindMask(d, hn::Lt(bits, hn::Zero(signed_bytes)));
    // Depth first, so that the candidates fit in registers.
    const auto of_one = [&](ptrdiff_t i) HWY_ATTR {
      return hn::TableLookupBytes(hn::LoadDup128(d, table + 16 * i), low);
    };
    const auto of_four = [&](ptrdiff_t i) HWY_ATTR {
      return hn::IfThenElse(is_set[1], hn::IfThenElse(is_set[0], of_one(i + 3), of_one(i + 2)),
                            hn::IfThenElse(is_set[0], of_one(i + 1), of_one(i)));
    };
    return hn::IfThenElse(is_set[3], hn::IfThenElse(is_set[2], of_four(12), of_four(8)),
                          hn::IfThenElse(is_set[2], of_four(4), of_four(0)));
  });
}

void arithmetic(const float* in, graph::Arithmetic::Operator op, float constant, float* out,
                int width) {
  const Floats d;
  const auto other = hn::Set(d, constant);
  const auto each = [&](auto function) HWY_ATTR {
    fill_row_unrolled(d, out, width,
                      [&](ptrdiff_t x) HWY_ATTR { return function(load(d, in + x)); });
  };
  switch (op) {
    case graph::Arithmetic::Operator::add:
      return each([&](auto value) HWY_ATTR { return hn::Add(value, other); });
    case graph::Arithmetic::Operator::subtract:
      return each([&](auto value) HWY_ATTR { return hn::Sub(value, other); });
    case graph::Arithmetic::Operator::multiply:
      return each([&](auto value) HWY_ATTR { return hn::Mul(value, other); });
    case graph::Arithmetic::Operator::divide:
      return each([&](auto value) HWY_ATTR { return hn::Div(value, other); });
  }
}

template <class T>
void widen(const std::byte* in, std::byte* out, int width) {
  fill_row_unrolled(Floats(), out, width, [&](ptrdiff_t x) HWY_ATTR {
    return hn::ConvertTo(Floats(), load_widened<T>(in, x));
  });
}

void round_to_uint16(const std::byte* in, std::byte* out, int width) {
  const Floats d;
  const hn::Rebind<uint16_t, Floats> narrow;
  fill_row(narrow, out, width, [&](int x) HWY_ATTR {
    const auto value = load(d, in + x * sizeof(float));
    const auto positive = hn::IfThenElseZero(hn::Gt(value, hn::Zero(d)), value);  // NaN gives 0.
    return hn::DemoteTo(narrow, hn::NearestInt(hn::Min(positive, hn::Set(d, 65535.0F))));
  });
}

template <bool Saturate, bool Truncate>
void to_bytes(const std::byte* in, std::byte* out, int width) {
  const hn::RebindToFloat<Words> d;
  const auto white = hn::Set(d, 255.0F);
  const auto level = [&](ptrdiff_t x) HWY_ATTR {
    const auto value = load(d, in + x * sizeof(float));
    // Packing raises what is negative to 0. A float too large for an int32 wraps to 0.
    if constexpr (Saturate) return to_words<Truncate>(hn::IfThenElse(value > white, white, value));
    return hn::And(to_words<Truncate>(value), hn::Set(Words(), 255));
  };
  const ptrdiff_t n = lanes(d);
  fill_row(Bytes(), out, width, [&](int x) HWY_ATTR {
    return pack_bytes_in_order(level(x), level(x + n), level(x + 2 * n), level(x + 3 * n));
  });
}

void mask_bytes(const uint8_t* in, uint8_t keep, uint8_t flip, uint8_t* out, int width) {
  const hn::ScalableTag<uint8_t> d;
  fill_row_unrolled(d, out, width, [&](ptrdiff_t x) HWY_ATTR {
    return hn::Xor(hn::And(load(d, in + x), hn::Set(d, keep)), hn::Set(d, flip));
  });
}

// Both round ties to even, which Highway's demotions do not on every target.
void to_bfloat16(const std::byte* in, std::byte* out, int width) {
  const hn::Rebind<uint16_t, Floats> narrow;
  fill_row(narrow, out, width, [&](int x) HWY_ATTR {
    const auto value = load(Floats(), in + x * sizeof(float));
    const auto bits = hn::BitCast(Ints(), value);
    const auto odd = hn::And(hn::ShiftRight<16>(bits), hn::Set(Ints(), 1));
    const auto high = hn::ShiftRight<16>(hn::Add(hn::Add(bits, odd), hn::Set(Ints(), 0x7FFF)));
    return hn::DemoteTo(
        narrow, hn::IfThenElse(hn::RebindMask(Ints(), hn::IsNaN(value)), hn::Set(Ints(), 0x7FC0),
                               hn::And(high, hn::Set(Ints(), 0xFFFF))));
  });
}

void to_float16(const std::byte* in, std::byte* out, int width) {
  const Floats d;
  const Ints ints;
  const hn::Rebind<uint16_t, Floats> narrow;
  fill_row(narrow, out, width, [&](int x) HWY_ATTR {
    const auto value = load(d, in + x * sizeof(float));
    const auto magnitude =
        hn::Min(hn::Abs(value), hn::Set(d, 65536.0F));  // That rounds to infinity.
    const auto rebiased = hn::Sub(hn::BitCast(ints, magnitude), hn::Set(ints, 112 << 23));
    const auto odd = hn::And(hn::ShiftRight<13>(rebiased), hn::Set(ints, 1));
    auto half = hn::ShiftRight<13>(hn::Add(hn::Add(rebiased, odd), hn::Set(ints, 0xFFF)));
    half = hn::IfThenElse(hn::RebindMask(ints, hn::Lt(magnitude, hn::Set(d, 0x1p-14F))),
                          hn::NearestInt(hn::Mul(magnitude, hn::Set(d, 0x1p24F))), half);
    half = hn::IfThenElse(hn::RebindMask(ints, hn::IsNaN(value)), hn::Set(ints, 0x7E00), half);
    const auto sign = hn::And(hn::ShiftRight<16>(hn::BitCast(ints, value)), hn::Set(ints, 0x8000));
    return hn::DemoteTo(narrow, hn::Or(half, sign));
  });
}

PointKernels::Convert find_cast(DType from, const graph::Cast& cast) {
  if (cast.dtype == DType::float32 && from == DType::uint8) return widen<uint8_t>;
  if (cast.dtype == DType::float32 && from == DType::uint16) return widen<uint16_t>;
  if (from != DType::float32) return nullptr;
  if (cast.dtype == DType::float16) return to_float16;
  if (cast.dtype == DType::bfloat16) return to_bfloat16;
  if (cast.dtype == DType::uint8 && !cast.saturate) return to_bytes<false, true>;
  if (cast.dtype == DType::uint8)
    return cast.truncate ? to_bytes<true, true> : to_bytes<true, false>;
  if (cast.dtype == DType::uint16 && cast.saturate && !cast.truncate) return round_to_uint16;
  return nullptr;
}

const PointKernels* point_table() {
  static constexpr PointKernels kKernels{affine,     look_up_floats, look_up_bytes,
                                         mask_bytes, arithmetic,     find_cast};
  return &kKernels;
}

#endif
}  // namespace pyflame_vision::backends::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pyflame_vision::backends::cpu {

HWY_EXPORT(point_table);

const PointKernels* point_kernels() { return HWY_DYNAMIC_DISPATCH(point_table)(); }

}  // namespace pyflame_vision::backends::cpu
#endif
