#include <algorithm>
#include <climits>

#include "cerebras/tables.h"

namespace pyflame_vision::cerebras {
namespace {

/// The positions that some taps read.
struct Reach {
  int low = INT_MAX;
  int high = -1;

  void add(const SampleAxis& axis, int taps) {
    for (const int position : std::span(axis.positions).first(taps)) {
      if (position < 0) continue;
      low = std::min(low, position);
      high = std::max(high, position);
    }
  }
  int first() const { return high < 0 ? 0 : low; }
  int size() const { return high < 0 ? 1 : high - low + 1; }
};

struct SampledBox {
  Reach rows;
  Reach columns;
};

/// The samples of every tile, with each tile's pixels numbered as in its padded shape.
class TileSamples {
 public:
  TileSamples(const Step& step, const Cuts& cuts)
      : sampling_(std::get<Sampling>(step.reach)), cuts_(cuts), width_(step.output.size.width) {}

  /// Calls `visit(tile, pixel, down, across)` for each sample that reads the image.
  template <class Visit>
  void for_each(Visit visit) const {
    const int tile_width = longest(cuts_.columns);
    const int64_t rows = std::ssize(cuts_.rows), columns = std::ssize(cuts_.columns);
    std::vector<SampleAxis> down(width_), across(width_);
    for (int64_t i = 0; i < rows; ++i) {
      for (int y = cuts_.rows[i].begin; y < cuts_.rows[i].end; ++y) {
        sampling_.locate(y, down, across);
        for (int64_t j = 0; j < columns; ++j) {
          const auto [left, right] = cuts_.columns[j];
          for (int x = left; x < right; ++x)
            if (reads(down[x]) && reads(across[x]))
              visit(cuts_.turned ? j * rows + i : i * columns + j,
                    int64_t{y - cuts_.rows[i].begin} * tile_width + x - left, down[x], across[x]);
        }
      }
    }
  }

  /// A box around the taps of each tile, or of each of its `pieces` pixels.
  std::vector<SampledBox> boxes(int64_t pieces) const {
    std::vector<SampledBox> all(cuts_.rows.size() * cuts_.columns.size() * pieces);
    for_each([&](int64_t tile, int64_t pixel, const SampleAxis& down, const SampleAxis& across) {
      SampledBox& box = all[tile * pieces + pixel % pieces];
      box.rows.add(down, sampling_.taps);
      box.columns.add(across, sampling_.taps);
    });
    return all;
  }

 private:
  bool reads(const SampleAxis& axis) const {
    return *std::max_element(axis.positions.begin(), axis.positions.begin() + sampling_.taps) >= 0;
  }

  const Sampling& sampling_;
  const Cuts& cuts_;
  int width_;
};

}  // namespace

Instruction sampling_instruction(PassBuilder& pass, const Chain& chain, const Job& job,
                                 int64_t channels, const Cuts& output, bool locates) {
  const Step& step = chain.steps.front();
  const auto& sampling = std::get<Sampling>(step.reach);
  const int taps = sampling.taps;
  const int64_t pixels = output.padded(1).count();
  const TileSamples samples(step, output);

  std::vector<SampledBox> boxes = locates ? samples.boxes(1) : std::vector<SampledBox>();
  Extent box{channels};
  for (const auto& [rows, columns] : boxes)
    box = {channels, std::max<int64_t>(box.height, rows.size()),
           std::max<int64_t>(box.width, columns.size())};
  // Scattered samples have no small window, so each pixel gets its own neighbours.
  const int64_t pieces = box.height * box.width > pixels * taps * taps ? pixels : 1;
  if (pieces > 1) box = {channels, taps, taps};

  const int64_t plane_width = job.planes[chain.from.plane].shape.width;
  pass.upload(chain.from, box, {channels}, pieces, [&](Window& window) {
    if (pieces > 1) boxes = samples.boxes(pieces);
    window.pieces.clear();
    for (const auto& [rows, columns] : boxes)
      window.pieces.push_back(rows.first() * plane_width + columns.first());
  });

  const int entry = 2 * (taps + sampling.weights);
  const int64_t table = pass.upload_whole_table(pixels * entry, [&](std::span<float> all) {
    std::fill(all.begin(), all.end(), -1);
    samples.for_each([&](int64_t tile, int64_t pixel, const auto& down, const auto& across) {
      const auto& [rows, columns] = boxes[tile * pieces + pixel % pieces];
      float* to = &all[(tile * pixels + pixel) * entry];
      for (int i = 0; i < taps; ++i) {
        if (down.positions[i] >= 0)
          to[i] = pixel % pieces * box.count() + (down.positions[i] - rows.low) * box.width;
        if (across.positions[i] >= 0) to[taps + i] = across.positions[i] - columns.low;
      }
      std::copy_n(down.weights.begin(), sampling.weights, to + 2 * taps);
      std::copy_n(across.weights.begin(), sampling.weights, to + 2 * taps + sampling.weights);
    });
  });
  return {.kernel = step.kernel,
          .output = output.padded(channels),
          .arguments = {1.0 * table, 1.0 * pixels},
          .scratch_words = 2 * taps,
          .taps = 1.0 * taps * taps};
}

}  // namespace pyflame_vision::cerebras
