// What a kernel finds on a GPU, for the host's compiler.

#include <math.h>

#include <initializer_list>

namespace stand_in {
struct Index {
  unsigned x, y, z;
};
struct Kernel {
  Index block;
  Index thread;
  void (*wait_at_barrier)(bool is_for_block, int line);
  void (*count_turn)(int line);
  void (*run_thread)(const void* argument);
  unsigned long argument_bytes;
  void* shared_memory;
  unsigned long shared_bytes;
} static self;

template <class Argument>
static Kernel* describe(void (*kernel)(Argument), void* shared_memory = nullptr, unsigned long bytes = 0) {
  static auto* const function = kernel;
  self.run_thread = [](const void* argument) { function(*static_cast<const Argument*>(argument)); };
  self.argument_bytes = sizeof(Argument);
  self.shared_memory = shared_memory;
  self.shared_bytes = bytes;
  return &self;
}
}  // namespace stand_in

#define __global__
#define __shared__ static
#undef __noinline__
#define __noinline__ __attribute__((noinline))
#define __forceinline__ inline
#define __launch_bounds__(...)
#define __builtin_assume(condition) ((condition) ? void() : __builtin_trap())
#define blockIdx stand_in::self.block
#define threadIdx stand_in::self.thread
#define __syncthreads() stand_in::self.wait_at_barrier(true, __LINE__)
#define __syncwarp() stand_in::self.wait_at_barrier(false, __LINE__)

static int min(int a, int b) { return a < b ? a : b; }
static int max(int a, int b) { return a < b ? b : a; }
static unsigned __float_as_uint(float value) { return __builtin_bit_cast(unsigned, value); }
static float __uint_as_float(unsigned bits) { return __builtin_bit_cast(float, bits); }
static unsigned atomicAdd(unsigned* counter, unsigned amount) { return (*counter += amount) - amount; }
static void __threadfence() {}
static void* __cvta_global_to_generic(unsigned long long address) { return (void*)address; }

static unsigned __funnelshift_r(unsigned low, unsigned high, unsigned shift) {
  return (0ULL + high << 32 | low) >> shift % 32;
}

// CUDA reads three bits of each selector, and the instruction under it four. Both must agree.
static unsigned __byte_perm(unsigned low, unsigned high, unsigned selectors) {
  if ((selectors & ~0x7777U) != 0) __builtin_trap();
  unsigned bytes = 0;
  for (int i = 0; i < 4; ++i)
    bytes |= ((0ULL + high << 32 | low) >> 8 * (selectors >> 4 * i & 7) & 255) << 8 * i;
  return bytes;
}
