// Fixed-point sums of bytes, two taps an instruction. They do not depend on their order, so they
// have the CPU's bits. The generated preamble sets kPixelBytes, and kParts: how many 16-bit parts a
// weight has.

template <class T>
__forceinline__ T& global(uint64_t address) {
  return *static_cast<T*>(__cvta_global_to_generic(address));
}

/// Adds two signed 16-bit weights times the low or the high two bytes.
template <int Half>
__forceinline__ uint32_t add_products(uint32_t weights, uint32_t bytes, uint32_t sum) {
#if __CUDA_ARCH__ >= 610 && !(defined(GPU_ARCHITECTURE) && GPU_ARCHITECTURE < 61)
  if constexpr (Half == 0)
    asm("dp2a.lo.s32.u32 %0, %1, %2, %0;" : "+r"(sum) : "r"(weights), "r"(bytes));
  else
    asm("dp2a.hi.s32.u32 %0, %1, %2, %0;" : "+r"(sum) : "r"(weights), "r"(bytes));
  return sum;
#else
  sum += static_cast<int16_t>(weights) * (bytes >> 16 * Half & 255);
  asm("" : "+r"(sum));  // Or NVRTC, which targets a newer GPU, would make a dp2a of the two.
  return sum + static_cast<int16_t>(weights >> 16) * (bytes >> (16 * Half + 8) & 255);
#endif
}

/// A group's, as the low parts and then any high parts.
struct alignas(8 * kParts) Weights {
  uint32_t pairs[kParts][2];
};

struct Sum {
  __forceinline__ void start(int shift) {
    parts[0] = 1U << (shift - 1);
    if constexpr (kParts == 2) parts[kParts - 1] = 0;
  }

  template <int Half>
  __forceinline__ void add_pair(const Weights& weights, int pair, uint32_t bytes) {
#pragma unroll
    for (int i = 0; i < kParts; ++i)
      parts[i] = add_products<Half>(weights.pairs[i][pair], bytes, parts[i]);
  }

  __forceinline__ void add_group(const Weights& weights, uint32_t bytes) {
    add_pair<0>(weights, 0, bytes);
    add_pair<1>(weights, 1, bytes);
  }

  __forceinline__ uint32_t level(int shift) const {
    const uint32_t total = parts[0] + (kParts == 2 ? parts[kParts - 1] << 16 : 0);
    return max(min(static_cast<int>(total) >> shift, 255), 0);
  }

  uint32_t parts[kParts];
};

__forceinline__ uint32_t pack_bytes(uint32_t a, uint32_t b, uint32_t c, uint32_t d) {
  return __byte_perm(__byte_perm(a, b, 0x40), __byte_perm(c, d, 0x40), 0x5410);
}

__forceinline__ uint32_t pack_levels(const Sum (&sums)[kGroup], int shift) {
  return pack_bytes(sums[0].level(shift), sums[1].level(shift), sums[2].level(shift),
                    sums[3].level(shift));
}

/// The taps of one output.
struct Taps {
  __forceinline__ Taps(const TapsRecord& record, int output) {
    const uint32_t entry = record.start + record.step * output;
    window = global<const TapWindow>(record.table + uint64_t{entry} * sizeof(TapWindow));
    weights = record.table + record.entries * uint64_t{sizeof(TapWindow)} +
              uint64_t{entry} * sizeof(Weights);
    group_stride = record.entries * sizeof(Weights);
  }

  __forceinline__ Weights of_group(uint32_t group) const {
    return global<const Weights>(weights + uint64_t{group} * group_stride);
  }

  TapWindow window;
  uint64_t weights;
  uint32_t group_stride;
};

/// The input positions under `count` outputs.
__forceinline__ TapWindow span_of(const TapsRecord& record, int first, int count) {
  const TapWindow a = Taps(record, first).window, b = Taps(record, first + count - 1).window;
  return {min(a.first, b.first), max(a.end, b.end)};
}
