#include "backends/cpu/rows/band_filter.h"

#include <algorithm>
#include <cstring>

#include "backends/cpu/kernels/weight_pairs.h"

namespace pyflame_vision::backends::cpu {
namespace {

constexpr int kGroup = BandSums::kGroup;
constexpr int kInputsPerPiece = 192;

int parts_of(int count, int each) { return (count + each - 1) / each; }

}  // namespace

BandFilter::BandFilter(const graph::Filter& filter, const ImageSpec& input, const Row& layout)
    : input_(input),
      pixel_bytes_(static_cast<int>(layout.pixel_stride)),
      pixels_per_load_(pixel_bytes_ == 1 ? 16 : 4) {
  sums_.shift = filter.table->shift;
  sums_.digits = digits_of(filter);
  cut_into_pieces(filter);
  pack_taps(filter);
  prepare_turn(layout);
  plan_fetches(layout);
}

void BandFilter::cut_into_pieces(const graph::Filter& filter) {
  const int width = filter.entries.size();
  const int each =
      kGroup * parts_of(parts_of(width, kGroup), parts_of(input_.size.width, kInputsPerPiece));
  for (int x = 0; x < width; x += each) {
    const Rect under = filter.required({0, x, 1, std::min(each, width - x)});
    pieces_.push_back({{x, std::min(x + each, width)}, {under.left & ~1, under.right()}});
  }
}

// A column starts at an even input, so a window that starts at an odd one begins with a zero.
void BandFilter::pack_taps(const graph::Filter& filter) {
  const int width = filter.entries.size();
  int pairs = 0;
  for (int x = 0; x < width; ++x)
    pairs = std::max(pairs, parts_of(filter.first(x) % 2 + filter.count(x), 2));
  sums_.pairs = pairs;
  taps_.resize(size_t{1} * parts_of(width, kGroup) * kGroup * (1 + pairs * sums_.digits));
  int32_t* to = taps_.data();
  for (const Piece& piece : pieces_) {
    for (int x = piece.outputs.begin; x < piece.outputs.end; ++x) {
      const int first = filter.first(x);
      *to++ = (first - piece.inputs.begin) / 2 * 3 * kernels_.rows;
      to = WeightPairs(filter, x).write(-(first % 2), pairs, to);
    }
  }
}

void BandFilter::prepare_turn(const Row& layout) {
  int widest = 0;
  for (const Piece& piece : pieces_) widest = std::max(widest, piece.inputs.size());
  // Weights of zero may meet columns that are never written.
  const size_t bytes =
      sizeof(int32_t) * 3 * kernels_.rows * (parts_of(widest, 16) * 8 + sums_.pairs);
  columns_ = Scratch(bytes);
  std::memset(columns_.data(), 0, bytes);
  sums_.columns = columns_.data<int32_t>();

  turn_.is_planar = pixel_bytes_ == 1;
  turn_.step = ptrdiff_t{pixels_per_load_} * pixel_bytes_;
  for (int c = 0; c < (turn_.is_planar ? 1 : input_.channels); ++c) {
    uint8_t* to = selectors_[c];
    for (int word = 0; word < 4; ++word) {
      const std::byte* channel = layout.channel(std::min(c + word, input_.channels - 1));
      const ptrdiff_t first =
          turn_.is_planar ? ptrdiff_t{4} * word : channel - layout.lowest(input_);
      for (const ptrdiff_t pixel : {0, 2, 1, 3})
        *to++ = static_cast<uint8_t>(first + pixel * pixel_bytes_);
    }
  }
}

// Main memory must be kept busy through both kernels. It is a fifth faster if the rows take turns.
void BandFilter::plan_fetches(const Row& layout) {
  constexpr ptrdiff_t kCacheLine = 64;
  const int sums = input_.channels / 3 + input_.channels % 3;
  const int planes = turn_.is_planar ? input_.channels : 1;
  const ptrdiff_t row_bytes = ptrdiff_t{input_.size.width} * pixel_bytes_;
  lines_.reserve((row_bytes / kCacheLine + 4) * planes * kernels_.rows);
  for (ptrdiff_t at = 0; at < row_bytes + kCacheLine - 1 && layout.row_stride != 0;
       at += kCacheLine)
    for (int c = 0; c < planes; ++c)
      for (int y = 0; y < kernels_.rows; ++y)
        lines_.push_back(y * layout.row_stride + c * layout.channel_stride + at);
  int loads = 0;
  for (const Piece& piece : pieces_)
    loads += (turn_.is_planar ? planes : sums) * parts_of(piece.inputs.size(), pixels_per_load_);
  const int groups = sums * parts_of(pieces_.back().outputs.end, kGroup);
  sums_.lines_per_group = parts_of(std::max(static_cast<int>(lines_.size()) - loads, 0), groups);
  lines_.resize(loads + size_t{1} * groups * sums_.lines_per_group);
}

void BandFilter::run(const Band& in, const Row& out, ptrdiff_t to_next) {
  Upcoming ahead{reinterpret_cast<uintptr_t>(in[0].data) + to_next, lines_.data()};
  for (const Piece& piece : pieces_) {
    turn_.begin = ptrdiff_t{piece.inputs.begin} * pixel_bytes_;
    turn_.end = ptrdiff_t{piece.inputs.end} * pixel_bytes_;
    sums_.taps = &taps_[size_t{1} * piece.outputs.begin * (1 + sums_.pairs * sums_.digits)];
    sums_.width = piece.outputs.size();
    sums_.out = out.from_column(piece.outputs.begin);
    for (int c = 0; c < input_.channels; c += sums_.channels) {
      sums_.channels = input_.channels - c >= 3 ? 3 : 1;
      turn_.selector = selectors_[turn_.is_planar ? 0 : c];
      for (ptrdiff_t i = 0; i < (turn_.is_planar ? sums_.channels : 1); ++i) {
        const ptrdiff_t plane = turn_.is_planar ? c + i : 0;
        for (int y = 0; y < kernels_.rows; ++y)
          turn_.rows[y] = in[y].data + plane * in[y].channel_stride;
        turn_.out = columns_.data<int32_t>() + i * kernels_.rows;
        kernels_.turn(turn_, ahead);
      }
      kernels_.sum(sums_, ahead);
      sums_.out.data += sums_.channels * out.channel_stride;
    }
  }
}

}  // namespace pyflame_vision::backends::cpu
