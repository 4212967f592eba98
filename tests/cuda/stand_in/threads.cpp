// Runs a grid. Each thread of a block runs alone, as far as the barriers let it, and so does each
// warp. The order changes from block to block, and shared memory starts as poison. So a thread that
// skips a barrier reads what is not written yet, or overwrites what others have yet to read.

#include <ucontext.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <map>
#include <memory>
#include <numeric>
#include <random>

#include "stand_in.h"

namespace stand_in {
namespace {

constexpr unsigned kLanes = 32;
constexpr size_t kStackBytes = 1 << 16;

struct Stop {
  enum class Kind { warp_barrier, block_barrier, end } kind = Kind::warp_barrier;
  int line = 0;

  bool operator==(const Stop&) const = default;
};

struct Thread {
  ucontext_t context;
  Stop stop;
  std::unique_ptr<char[]> stack{new char[kStackBytes]};
};

/// The driver runs one kernel at a time.
struct Machine {
  Kernel* kernel = nullptr;
  const void* argument = nullptr;
  ucontext_t scheduler{};
  std::vector<Thread> threads;
  std::minstd_rand random;
  int skipped_line = 0;
  /// By a loop's line and a warp of this block: each lane's turns.
  std::map<std::pair<int, unsigned>, std::array<int64_t, kLanes>> turns_in_block;
  std::map<int, int64_t> turns_of_warps;
};

Machine& machine = *new Machine;

void stop_at(Stop stop) {
  Thread& thread = machine.threads[machine.kernel->thread.x];
  thread.stop = stop;
  swapcontext(&thread.context, &machine.scheduler);
}

void wait_at_barrier(bool is_for_block, int line) {
  if (line != machine.skipped_line)
    stop_at({is_for_block ? Stop::Kind::block_barrier : Stop::Kind::warp_barrier, line});
}

void count_turn(int line) {
  const unsigned thread = machine.kernel->thread.x;
  ++machine.turns_in_block[{line, thread / kLanes}][thread % kLanes];
}

void thread_main() {
  machine.kernel->run_thread(machine.argument);
  machine.threads[machine.kernel->thread.x].stop = {Stop::Kind::end};
}

/// Rising, falling or shuffled.
std::vector<unsigned> some_order(unsigned count) {
  std::vector<unsigned> order(count);
  std::iota(order.begin(), order.end(), 0);
  const auto choice = machine.random() % 4;
  if (choice == 0) std::reverse(order.begin(), order.end());
  if (choice > 1) std::shuffle(order.begin(), order.end(), machine.random);
  return order;
}

bool stopped_alike(unsigned first, unsigned count) {
  const Thread* threads = &machine.threads[first];
  return std::all_of(threads, threads + count,
                     [&](const Thread& thread) { return thread.stop == threads->stop; });
}

bool run_warp(unsigned first) {
  do {
    for (const unsigned lane : some_order(kLanes)) {
      machine.kernel->thread.x = first + lane;
      swapcontext(&machine.scheduler, &machine.threads[first + lane].context);
    }
    if (!stopped_alike(first, kLanes)) return false;
  } while (machine.threads[first].stop.kind == Stop::Kind::warp_barrier);
  return true;
}

bool run_block(unsigned count) {
  std::memset(machine.kernel->shared_memory, kPoison, machine.kernel->shared_bytes);
  for (Thread& thread : machine.threads) {
    getcontext(&thread.context);
    thread.context.uc_stack = {thread.stack.get(), 0, kStackBytes};
    thread.context.uc_link = &machine.scheduler;
    makecontext(&thread.context, thread_main, 0);
    // AddressSanitizer would otherwise forget all that it knows of the stack, at every switch.
    thread.context.uc_stack = {};
  }
  do {
    for (const unsigned warp : some_order(count / kLanes))
      if (!run_warp(warp * kLanes)) return false;
    if (!stopped_alike(0, count)) return false;
  } while (machine.threads[0].stop.kind != Stop::Kind::end);

  machine.turns_of_warps[machine.turns_in_block.empty() ? -1 : 0] += count / kLanes;
  for (const auto& [place, lanes] : machine.turns_in_block)
    machine.turns_of_warps[place.first] += *std::max_element(lanes.begin(), lanes.end());
  machine.turns_in_block.clear();
  return true;
}

}  // namespace

bool run_grid(Kernel& kernel, Index blocks, unsigned threads, const void* argument) {
  machine.kernel = &kernel;
  machine.argument = argument;
  kernel.wait_at_barrier = wait_at_barrier;
  kernel.count_turn = count_turn;
  if (kernel.shared_bytes != 0) machine.threads.resize(threads);
  for (const unsigned block : some_order(blocks.x * blocks.y * blocks.z)) {
    kernel.block = {block % blocks.x, block / blocks.x % blocks.y, block / blocks.x / blocks.y};
    if (kernel.shared_bytes == 0) {
      for (kernel.thread.x = threads; kernel.thread.x-- > 0;) kernel.run_thread(argument);
    } else if (!run_block(threads)) {
      return false;
    }
  }
  return true;
}

/// The barrier on this line of a kernel's source does nothing from now on.
EXPORTED stand_in_skip_barrier(int line) { return machine.skipped_line = line, 0; }

/// How often warps have run the loop on this line since it was last asked. Line 0 stands for the
/// warps of blocks that ran any loop, and -1 for the others.
EXPORTED stand_in_take_turns(int line) {
  const auto taken = machine.turns_of_warps.extract(line);
  return taken ? static_cast<int>(taken.mapped()) : 0;
}

}  // namespace stand_in
