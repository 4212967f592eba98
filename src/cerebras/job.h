#pragma once

// All that the host does in one run, as data: which values go to which PE, and where the results
// belong. `play` follows a job on the interpreter, and templates/host.py through the SDK.

#include <functional>
#include <optional>
#include <vector>

#include "cerebras/kernels.h"
#include "core/divided_up.h"
#include "pyflame_vision/cerebras/report.h"
#include "pyflame_vision/core/error.h"
#include "pyflame_vision/graph/graph.h"

namespace pyflame_vision::cerebras {

inline constexpr std::string_view kOp = "cerebras";

/// The sides of a block of values, or counts of tiles along them.
struct Extent {
  int64_t channels = 1;
  int64_t height = 1;
  int64_t width = 1;

  static Extent of(const graph::ImageSpec& spec) {
    return {spec.channels, spec.size.height, spec.size.width};
  }
  int64_t count() const { return channels * height * width; }
};

/// A dense array on the host for each image: given pixels, a table, or else a pass's result.
struct Plane {
  Extent shape;
  int64_t images = 1;
  std::optional<graph::Source> source = {};
  std::vector<float> table = {};
};

/// A tile's number is (slab * rows + row) * columns + column.
struct Tile {
  int64_t slab;
  int64_t row;
  int64_t column;

  static Tile numbered(int64_t number, const Extent& tiles) {
    return {number / tiles.width / tiles.height, number / tiles.width % tiles.height,
            number % tiles.width};
  }
};

/// Some values of a plane for each tile. An index outside the plane reads its nearest end.
struct Window {
  int plane = 0;
  /// Image i reads the plane's image i - roll, wrapping around.
  int64_t roll = 0;
  /// The tile's origin is the sum of an entry from each.
  std::vector<int64_t> by_slab = {};
  std::vector<int64_t> by_row = {};
  std::vector<int64_t> by_column = {};
  /// Offsets from that origin at which the pattern is read: one set, or one for each position.
  int64_t piece_count = 1;
  std::vector<int64_t> pieces = {0};
  std::vector<int64_t> pattern = {};
};

enum class Merge : uint8_t {
  store,
  add,
  /// The values are pairs; the least first and the greatest second are kept.
  extremes,
};

struct Destination {
  Window window = {};
  Extent tile = {};
  /// The tiles are laid side by side, and what lies outside this is padding.
  Extent extent;
  Merge merge = Merge::store;
  /// The whole plane is divided by this at the end.
  double divisor = 1;
};

struct Pass {
  int64_t images = 1;
  Extent tiles;
  /// A parcel is these, one after another.
  std::vector<Window> windows = {};
  int64_t words = 0;
  /// [round][grid row][grid column]: a tile's number, or -1.
  std::vector<int64_t> seats = {};
  Destination result = {};
  PassReport report = {};
};

struct Job {
  /// Without tables, it has only the sizes: enough for a report.
  bool has_tables = true;
  Size grid;
  std::vector<Plane> planes = {};
  std::vector<Pass> passes = {};
  KernelSet kernels = {};

  int output = 0;
  Dims output_shape = {};
  DType output_dtype = DType::float32;
  /// The plane that a saved job leaves for its user to give.
  std::optional<int> input = {};
  /// Whether the graph was built for a picture, so that the host script can say so.
  bool follows_pillow = false;
  /// For NMS: the boxes that the output's rows and bits stand for.
  std::optional<std::vector<int64_t>> order = {};

  int add(Plane plane) {
    planes.push_back(std::move(plane));
    return static_cast<int>(planes.size()) - 1;
  }
};

/// What a planner may use. Without a grid, it makes as many tiles as it needs.
struct Room {
  std::optional<Size> grid;
  Size fabric;
  Budget budget;
  bool halo_exchange;
  /// Whether tiles are made small enough to use the whole grid, or only to fit a PE.
  bool spreads;
};

using Planner = std::function<Job(const Room&)>;

}  // namespace pyflame_vision::cerebras
