#include "cerebras/player.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "pyflame_vision/backends/copies.h"
#include "pyflame_vision/runtime/evaluate.h"

namespace pyflame_vision::cerebras {
namespace {

/// Calls `visit(index)` for each value of a tile's window, in order.
template <class Visit>
void for_each_index(const Window& window, const Extent& tiles, const Tile& tile, Visit visit) {
  const int64_t origin =
      window.by_slab[tile.slab] + window.by_row[tile.row] + window.by_column[tile.column];
  const int64_t first =
      (tile.row * tiles.width + tile.column) * window.piece_count % std::ssize(window.pieces);
  for (const int64_t piece : std::span(window.pieces).subspan(first, window.piece_count))
    for (const int64_t offset : window.pattern) visit(origin + piece + offset);
}

struct Seat {
  int64_t pe;
  int64_t image;
  Tile tile;
};

class Player {
 public:
  Player(const Job& job, Size rectangle, csl::Machine& machine)
      : job_(job), rectangle_(rectangle), machine_(machine) {
    for (const Plane& plane : job.planes) {
      const bool is_given = plane.source || !plane.table.empty();
      planes_.push_back(is_given
                            ? values_of(plane)
                            : Tensor::empty({plane.images, plane.shape.count()}, DType::float32));
      if (!is_given) std::fill_n(planes_.back().data<float>(), planes_.back().numel(), 0.0F);
    }
  }

  /// Each launch hands a PE its next parcel and takes its last result.
  void run(const Pass& pass, const std::function<void()>& after_launch) {
    const Destination& result = pass.result;
    const Tensor& plane = planes_[result.window.plane];
    merged_.assign(result.merge == Merge::store ? 0 : plane.numel(),
                   result.merge == Merge::add ? 0 : NAN);
    const csl::Region all{0, 0, rectangle_.width, rectangle_.height};
    const int64_t pes = int64_t{all.width} * all.height;
    std::vector<Seat> at_work;
    std::vector<uint32_t> words;
    for (int64_t launch = 0; launch == 0 || !at_work.empty(); ++launch) {
      std::vector<Seat> seated = seats_of(pass, launch);
      words.assign(pes * (seated.empty() ? 1 : pass.words), 0);
      for (const Seat& seat : seated) pack(pass, seat, &words[seat.pe * pass.words]);
      machine_.copy_in("mailbox", all, words);
      machine_.launch("advance");
      if (!at_work.empty()) {
        words.resize(pes * result.tile.count());
        machine_.copy_out("mailbox", all, words);
        for (const Seat& seat : at_work)
          put_back(pass, seat, &words[seat.pe * result.tile.count()]);
      }
      at_work = std::move(seated);
      if (after_launch) after_launch();
    }
    std::transform(merged_.begin(), merged_.end(), plane.data<float>(),
                   [&](double value) { return static_cast<float>(value / result.divisor); });
  }

  Tensor output() const {
    return planes_[job_.output].restrided(job_.output_shape,
                                          Tensor::contiguous_strides(job_.output_shape));
  }

 private:
  /// Each copy of the grid takes one round of one image.
  std::vector<Seat> seats_of(const Pass& pass, int64_t launch) const {
    const auto [rows, columns] = job_.grid;
    const int64_t across = rectangle_.width / columns;
    const int64_t copies = rectangle_.height / rows * across;
    const int64_t rounds = pass.report.rounds;
    std::vector<Seat> seats;
    for (int64_t copy = 0, turn = launch * copies; copy < copies && turn < pass.images * rounds;
         ++copy, ++turn) {
      const int64_t corner = copy / across * rows * rectangle_.width + copy % across * columns;
      for (int64_t place = 0; place < int64_t{rows} * columns; ++place)
        if (const int64_t tile = pass.seats[turn % rounds * rows * columns + place]; tile >= 0)
          seats.push_back({corner + place / columns * rectangle_.width + place % columns,
                           turn / rounds, Tile::numbered(tile, pass.tiles)});
    }
    return seats;
  }

  void pack(const Pass& pass, const Seat& seat, uint32_t* parcel) const {
    for (const Window& window : pass.windows) {
      const Plane& plane = job_.planes[window.plane];
      const int64_t size = plane.shape.count();
      const int64_t image =
          ((seat.image - window.roll) % plane.images + plane.images) % plane.images;
      const float* values = planes_[window.plane].data<float>() + image * size;
      for_each_index(window, pass.tiles, seat.tile, [&](int64_t index) {
        *parcel++ = std::bit_cast<uint32_t>(values[std::clamp<int64_t>(index, 0, size - 1)]);
      });
    }
  }

  void put_back(const Pass& pass, const Seat& seat, const uint32_t* words) {
    const Destination& result = pass.result;
    const Window& window = result.window;
    const int64_t size = job_.planes[window.plane].shape.count();
    float* const stored = planes_[window.plane].data<float>();
    int64_t next = 0;
    for_each_index(window, pass.tiles, seat.tile, [&](int64_t index) {
      const Tile at = Tile::numbered(next, result.tile);
      const auto value = std::bit_cast<float>(words[next++]);
      if (seat.tile.slab * result.tile.channels + at.slab >= result.extent.channels ||
          seat.tile.row * result.tile.height + at.row >= result.extent.height ||
          seat.tile.column * result.tile.width + at.column >= result.extent.width || index >= size)
        return;
      index += seat.image * size;
      if (result.merge == Merge::store)
        stored[index] = value;
      else if (result.merge == Merge::add)
        merged_[index] += value;
      else
        merged_[index] =
            at.column == 0 ? std::fmin(merged_[index], value) : std::fmax(merged_[index], value);
    });
  }

  const Job& job_;
  Size rectangle_;
  csl::Machine& machine_;
  std::vector<Tensor> planes_;
  std::vector<double> merged_;
};

}  // namespace

Tensor values_of(const Plane& plane) {
  if (!plane.source)
    return {const_cast<float*>(plane.table.data()),
            DType::float32,
            {std::ssize(plane.table)},
            {1},
            nullptr,
            /*read_only=*/true};
  graph::Graph given(*plane.source);
  given.cast(DType::float32);
  return moved_to(kCpu, evaluate({std::move(given), Kind::tensor, ""}));
}

Tensor play(const Job& job, Size rectangle, csl::Machine& machine,
            const std::function<void()>& after_launch) {
  Player player(job, rectangle, machine);
  for (const Pass& pass : job.passes) player.run(pass, after_launch);
  return player.output();
}

}  // namespace pyflame_vision::cerebras
