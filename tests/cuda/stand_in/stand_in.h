#pragma once

// Stands in for libcuda and NVRTC. Kernels are compiled by the host's compiler.

#include <cstdint>
#include <string>
#include <vector>

#define EXPORTED extern "C" __attribute__((visibility("default"))) int

namespace stand_in {

struct Index {
  unsigned x, y, z;
};

/// What a compiled kernel and the stand-in share. device.inc has the other side.
struct Kernel {
  Index block;
  Index thread;
  void (*wait_at_barrier)(bool is_for_block, int line);
  void (*count_turn)(int line);
  void (*run_thread)(const void* argument);
  size_t argument_bytes;
  void* shared_memory;
  size_t shared_bytes;
};

inline constexpr int kPoison = 0xCD;

/// Null if a GPU of this architecture would refuse the image.
Kernel* load_kernel(const std::string& image, int architecture);

/// False if the threads of a block did not all meet the same barriers.
bool run_grid(Kernel& kernel, Index blocks, unsigned threads, const void* argument);

}  // namespace stand_in
