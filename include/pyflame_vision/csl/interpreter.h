#pragma once

// An interpreter for a subset of CSL, the language of Cerebras wafers. It reads only source files,
// and knows nothing of who wrote them.

#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <set>
#include <span>
#include <string>
#include <vector>

namespace pyflame_vision::csl {

/// What `cslc` is told on its command line.
struct CompileOptions {
  std::filesystem::path layout;
  std::string arch = "wse3";
  int fabric_width = 0;
  int fabric_height = 0;
  int offset_x = 4;
  int offset_y = 1;
  std::map<std::string, int64_t> params = {};
  /// The bytes of data that a PE may declare. Code is not counted: only `cslc` knows its size.
  int64_t data_limit = 48 * 1024;
  /// Texts by file name. If there are any, they are all the files there are, and no disk is read.
  std::map<std::string, std::string> sources = {};
};

/// A layout and its PE programs, parsed and checked. Threads may share one.
class Executable {
 public:
  explicit Executable(const CompileOptions& options);

  int width() const;
  int height() const;
  /// The most data that any PE declares.
  int64_t data_bytes() const;
  /// The forms of the language that the sources use, such as "@fmacs" or "run-time f32 /".
  const std::set<std::string>& forms() const;
  /// The files that were read, relative to the layout's folder.
  std::vector<std::string> files() const;
  /// The arrays and functions that the layout exports.
  std::vector<std::string> names() const;

 private:
  friend class Machine;
  struct State;
  std::shared_ptr<const State> state_;
};

/// What the hardware leaves open: how ready tasks, transfers and routers take turns, and how floats
/// round. The same schedule repeats a run.
struct Schedule {
  uint64_t seed = 0;
  /// Whether some may be kept waiting for as long as anything else can run.
  bool starve = false;
  /// The steps, roughly instructions, that a PE may take between two commands before it counts as
  /// looping for ever. All PEs together may take 16 times as many.
  int64_t step_limit = 4'000'000'000;
  /// Moves each `f32` quotient by this many units in its last place, away from 0 if it is positive.
  /// Zeros, subnormals, infinities and NaNs stay.
  int8_t division_error = 0;
  /// Whether `@fmacs` rounds once instead of twice.
  bool fuses_fmacs = false;
};

/// A rectangle of PEs. As in CSL, the column comes first.
struct Region {
  int x = 0;
  int y = 0;
  int width = 1;
  int height = 1;
};

/// Each is the most of any PE, or of any link in one direction.
struct Counters {
  /// Scalar and vector operations together.
  int64_t operations_per_pe = 0;
  int64_t wavelets_per_link = 0;
  /// Float arithmetic and conversions outside DSD operations.
  int64_t scalar_operations_per_pe = 0;
  /// The elements that DSD operations have written, and the number of those operations.
  int64_t vector_operations_per_pe = 0;
  int64_t vector_starts_per_pe = 0;
};

/// A running wafer. Commands reach each PE in order, and a PE takes its next one once it has called
/// `unblock_cmd_stream()`, even if its tasks are still at work.
class Machine {
 public:
  explicit Machine(const Executable& executable, Schedule schedule = {});
  Machine(Machine&&) noexcept;
  Machine& operator=(Machine&&) noexcept;
  ~Machine();

  /// `words` is [height][width][n]; each PE's n go to the start of the exported array. With `bits`
  /// of 16, an element is the low half of its word.
  void copy_in(const std::string& name, Region region, std::span<const uint32_t> words,
               int bits = 32);
  void copy_out(const std::string& name, Region region, std::span<uint32_t> words, int bits = 32);
  /// Calls an exported function on every PE. Each argument is the bits of a scalar. It does not
  /// wait: the PEs run, and their errors surface, during the next copy or `stop()`.
  void launch(const std::string& name, const std::vector<uint32_t>& arguments = {});
  /// Runs until nothing can, and reports a deadlock if anything still waits.
  void stop();

  Counters counters() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace pyflame_vision::csl
