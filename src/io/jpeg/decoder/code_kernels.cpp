#include "io/jpeg/decoder/kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "io/jpeg/decoder/code_kernels.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace pyflame_vision::io::jpeg::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

const uint8_t* find_marker(const uint8_t* from, const uint8_t* end) {
  const hn::ScalableTag<uint8_t> d;
  const auto lanes = static_cast<ptrdiff_t>(hn::Lanes(d));
  const auto ones = hn::Set(d, 0xFF);
  for (; end - from > lanes; from += lanes) {
    const auto next = hn::LoadU(d, from + 1);
    const auto found = hn::AndNot(hn::Or(hn::Eq(next, hn::Zero(d)), hn::Eq(next, ones)),
                                  hn::Eq(hn::LoadU(d, from), ones));
    if (!hn::AllFalse(d, found)) return from + hn::FindFirstTrue(d, found);
  }
  for (; end - from > 1; ++from)
    if (from[0] == 0xFF && from[1] != 0 && from[1] != 0xFF) return from;
  return end;
}

uint8_t* copy_codes(const uint8_t*& source, const uint8_t* end, uint8_t* to,
                    const uint8_t* enough) {
  const hn::ScalableTag<uint8_t> d;
  const auto lanes = static_cast<ptrdiff_t>(hn::Lanes(d));
  const uint8_t* from = source;
  while (to < enough && from != end) {
    if (end - from >= lanes) {
      const auto bytes = hn::LoadU(d, from);
      hn::StoreU(bytes, d, to);
      const ptrdiff_t found = hn::FindFirstTrue(d, hn::Eq(bytes, hn::Set(d, 0xFF)));
      if (HWY_LIKELY(found < 0)) {
        from += lanes;
        to += lanes;
        continue;
      }
      from += found;
      to += found;
    }
    const bool is_escape = *from == 0xFF;
    if (is_escape && (end - from < 2 || from[1] != 0)) break;
    *to++ = *from;
    from += is_escape ? 2 : 1;
  }
  source = from;
  return to;
}

// The lowest bit that is set rises with each step, and so tells how many bits have gone.
HWY_INLINE uint64_t marked_bits_at(const uint8_t* bytes, int64_t position) {
  return bits_at(bytes, position) | 1;
}

HWY_INLINE void store_leads(const Entry& entry, int16_t* out) {
#if HWY_TARGET == HWY_SCALAR
  std::copy_n(entry.leads, Entry::kLeads, out);
#else
  const auto all = hn::LoadU(hn::Full64<int8_t>(), reinterpret_cast<const int8_t*>(&entry));
  const hn::Full64<int16_t> d;
  hn::StoreU(hn::LowerHalf(d, hn::PromoteTo(hn::Full128<int16_t>(), all)), d, out);
#endif
}

/// A lane in registers. A store whose place is known late holds up the other lanes' loads, so each
/// step's last coefficient waits for the next step.
struct Runner {
  uint64_t bits;
  const State* state;
  Block* block;
  int16_t waiting;

  static HWY_INLINE Runner at(const Lane& lane, const uint8_t* bytes) {
    return {marked_bits_at(bytes, lane.position), lane.state, lane.block,
            lane.state->place_in(lane.block)[-1]};
  }
  HWY_INLINE void flush() const { state->place_in(block)[-1] = waiting; }
  HWY_INLINE Lane since(const Lane& loaded) const {
    return {loaded.position + __builtin_ctzll(bits), state, block};
  }

  HWY_INLINE void step(const Machine& machine, const uint8_t* bytes, Lane& loaded) {
    flush();
    const Entry& entry = state->entry(bits);
    const unsigned count = entry.bits;
    if (__builtin_expect_with_probability(count != 0, 1, 0.999)) {
      store_leads(entry, state->place_in(block));
      state = state->after(entry, block);
      waiting = entry.last(std::exchange(bits, bits << count), count);
    } else {
      machine.step(bytes, loaded = since(loaded));
      *this = at(loaded, bytes);
    }
  }
};

template <int Count>
void run_lanes(const Machine& machine, const uint8_t* bytes, Lanes* trail, int groups) {
  Runner runners[Count];
#pragma GCC unroll 3
  for (int i = 0; i < Count; ++i) runners[i] = Runner::at(trail[0][i], bytes);
  const Lanes* const last = trail + groups;
  do {
#pragma GCC unroll 3
    for (int step = 0; step < kGroupSteps; ++step) {
#pragma GCC unroll 3
      for (int i = 0; i < Count; ++i) runners[i].step(machine, bytes, trail[0][i]);
    }
#pragma GCC unroll 3
    for (int i = 0; i < Count; ++i) {
      trail[1][i] = runners[i].since(trail[0][i]);
      runners[i].bits = marked_bits_at(bytes, trail[1][i].position);
    }
  } while (++trail != last);
#pragma GCC unroll 3
  for (int i = 0; i < Count; ++i) runners[i].flush();
}

const CodeKernels* code_table() {
  static constexpr CodeKernels kKernels{
      find_marker, copy_codes, {run_lanes<1>, run_lanes<2>, run_lanes<3>}};
  return &kKernels;
}

}  // namespace pyflame_vision::io::jpeg::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pyflame_vision::io::jpeg {

HWY_EXPORT(code_table);

const CodeKernels& code_kernels() { return *HWY_DYNAMIC_DISPATCH(code_table)(); }

}  // namespace pyflame_vision::io::jpeg
#endif
