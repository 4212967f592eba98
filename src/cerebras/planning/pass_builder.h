#pragma once

#include <functional>
#include <span>

#include "cerebras/job.h"

namespace pyflame_vision::cerebras {

/// Part of a plane, from one corner on.
struct View {
  int plane = 0;
  int64_t channel = 0;
  int64_t top = 0;
  int64_t left = 0;
  int64_t roll = 0;
};

/// Which of a tile's coordinates a table depends on.
enum class By : uint8_t { row, column };

/// Where each tile's box begins in a view. With `turned`, its top goes by the tile's column.
struct Corners {
  int64_t channels_per_slab = 0;
  std::vector<int64_t> tops = {};
  std::vector<int64_t> lefts = {};
  bool turned = false;
};

/// One step as the PE reads it; the templates name each kernel's arguments.
struct Instruction {
  Kernel kernel;
  Extent output;
  std::vector<double> arguments = {};
  int64_t operand = 0;
  int64_t operand_stride = 0;
  /// Besides the rows that its kernel needs for strips.
  int64_t scratch_words = 0;
  /// How many times the kernel does its work for each value.
  double taps = 1;
};

/// Lays out one pass's parcel and the PE's memory. On a trial it only adds up the sizes.
class PassBuilder {
 public:
  using Fill = std::function<void(int64_t index, std::span<float> table)>;
  using Edit = std::function<void(Window&)>;

  PassBuilder(Job& job, const Extent& tiles, bool trial);

  /// Each of these adds to the parcel, and returns the address on the PE. The first is the input.
  int64_t upload(const View& view, const Extent& box, const Corners& corners, int64_t pieces = 1,
                 const Edit& edit = {});
  int64_t upload_table(By by, int64_t words, const Fill& fill);
  /// A table for each row and column of tiles, all filled at once.
  int64_t upload_whole_table(int64_t words, const std::function<void(std::span<float>)>& fill);
  int64_t upload_constants(const std::vector<float>& values);

  void add(Instruction instruction);

  const Extent& tiles() const { return pass_.tiles; }
  /// The shape of the latest result.
  const Extent& shape() const { return shape_; }
  PassReport& report() { return pass_.report; }
  /// The least budget that holds the pass so far.
  int64_t bytes_needed() const;

  /// Adds the pass to the job. Tiles that `wanted` refuses get no seat.
  void finish(int64_t images, const View& to, const Corners& corners, Destination destination,
              const std::function<bool(const Tile&)>& wanted = {});

 private:
  struct Placed {
    Instruction instruction;
    Extent input;
  };

  Window window_on(const View& view, const Extent& box, const Corners& corners) const;
  int64_t upload_tables(int64_t rows, int64_t columns, int64_t words,
                        const std::function<void(std::span<float>)>& fill);
  int64_t script_words() const;
  int64_t words_held(const Placed& step) const;
  int64_t lanes_of(const Placed& step, int64_t work_words) const;
  std::vector<float> script() const;
  void estimate_work();
  void seat_in_order(const std::function<bool(const Tile&)>& wanted);
  void seat_in_blocks();

  Job& job_;
  bool makes_tables_;
  Pass pass_;
  Extent shape_;
  std::vector<Placed> steps_;
};

/// 0, step, 2 step, ...
std::vector<int64_t> multiples(int64_t count, int64_t step);

[[noreturn]] void refuse_size(std::string_view what, int64_t needed, const Budget& budget);

}  // namespace pyflame_vision::cerebras
