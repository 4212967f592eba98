#include "backends/cpu/band_filter.h"

#include <algorithm>
#include <cstring>

#include "backends/cpu/weight_pairs.h"

namespace pyflame_vision::backends::cpu {
namespace {

constexpr int kGroup = BandSums::kGroup;
constexpr int kInputsPerPiece = 256;

int parts_of(int count, int each) { return (count + each - 1) / each; }

}  // namespace

BandFilter::BandFilter(const graph::Filter& filter, const ImageSpec& input, const Row& layout)
    : input_(input),
      pixel_bytes_(static_cast<int>(layout.pixel_stride)),
      pixels_per_load_(pixel_bytes_ == 1 ? 16 : 4) {
  sums_.shift = filter.table->shift;
  cut_into_pieces(filter);
  pack_taps(filter);
  prepare_turn(layout);
  plan_fetches(layout);
}

void BandFilter::cut_into_pieces(const graph::Filter& filter) {
  const int width = filter.entries.size();
  const int each = kGroup * parts_of(parts_of(width, kGroup),
                                     parts_of(input_.size.width, kInputsPerPiece));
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
  taps_.resize(size_t{1} * parts_of(width, kGroup) * kGroup * (1 + pairs));
  int32_t* to = taps_.data();
  for (const Piece& piece : pieces_) {
    for (int x = piece.outputs.begin; x < piece.outputs.end; ++x) {
      const int first = filter.first(x);
      const WeightPairs weights(filter, x);
      *to++ = (first - piece.inputs.begin) / 2 * kernels_.rows;
      for (int pair = 0; pair < pairs; ++pair) *to++ = weights.from(2 * pair - first % 2);
    }
  }
}

void BandFilter::prepare_turn(const Row& layout) {
  int widest = 0;
  for (const Piece& piece : pieces_) widest = std::max(widest, piece.inputs.size());
  const ptrdiff_t column = kernels_.rows;
  sums_.channel_stride = (parts_of(widest, 16) * 8 + sums_.pairs) * column;
  // Weights of zero may meet columns that are never written.
  const size_t bytes = sizeof(int32_t) * sums_.channel_stride * std::clamp(input_.channels, 3, 4);
  columns_ = Scratch(bytes);
  std::memset(columns_.data(), 0, bytes);

  const bool is_planar = pixel_bytes_ == 1;
  turn_.step = ptrdiff_t{pixels_per_load_} * pixel_bytes_;
  turn_.words = is_planar || input_.channels == 4 ? 4 : 3;
  turn_.word_stride = is_planar ? 2 * column : sums_.channel_stride;
  turn_.load_stride = pixels_per_load_ / 2 * column;
  for (int word = 0; word < 4; ++word) {
    const ptrdiff_t first =
        is_planar ? ptrdiff_t{4} * word
                  : layout.channel(std::min(word, input_.channels - 1)) - layout.lowest(input_);
    uint8_t* to = &turn_.selector[ptrdiff_t{4} * word];
    for (const ptrdiff_t pixel : {0, 2, 1, 3}) *to++ = static_cast<uint8_t>(first + pixel * pixel_bytes_);
  }
}

// Main memory is slower than the arithmetic, so it must be kept busy through both kernels.
void BandFilter::plan_fetches(const Row& layout) {
  constexpr ptrdiff_t kCacheLine = 64;
  const int planes = pixel_bytes_ == 1 ? input_.channels : 1;
  const ptrdiff_t row_bytes = ptrdiff_t{input_.size.width} * pixel_bytes_;
  for (int y = 0; y < kernels_.rows && layout.row_stride != 0; ++y)
    for (int c = 0; c < planes; ++c)
      for (ptrdiff_t at = 0; at < row_bytes + kCacheLine - 1; at += kCacheLine)
        lines_.push_back(y * layout.row_stride + c * layout.channel_stride + at);
  int loads = 0;
  for (const Piece& piece : pieces_) loads += planes * parts_of(piece.inputs.size(), pixels_per_load_);
  const int sums = input_.channels / 3 + input_.channels % 3;
  const int fours = sums * parts_of(pieces_.back().outputs.end, kGroup) * kGroup / 4;
  sums_.lines_per_four = parts_of(std::max(static_cast<int>(lines_.size()) - loads, 0), fours);
  lines_.resize(loads + size_t{1} * fours * sums_.lines_per_four);
}

void BandFilter::run(const Band& in, const Row& out, const std::byte* upcoming) {
  Upcoming ahead{reinterpret_cast<uintptr_t>(upcoming), lines_.data()};
  auto* columns = columns_.data<int32_t>();
  const auto turn = [&](auto start_of, int32_t* to) {
    for (int y = 0; y < kernels_.rows; ++y) turn_.rows[y] = start_of(in[y]);
    turn_.out = to;
    kernels_.turn(turn_, ahead);
  };
  const bool is_planar = pixel_bytes_ == 1;
  for (const Piece& piece : pieces_) {
    turn_.begin = ptrdiff_t{piece.inputs.begin} * pixel_bytes_;
    turn_.end = ptrdiff_t{piece.inputs.end} * pixel_bytes_;
    sums_.taps = &taps_[size_t{1} * piece.outputs.begin * (1 + sums_.pairs)];
    sums_.width = piece.outputs.size();
    sums_.out = out.from_column(piece.outputs.begin);
    if (!is_planar) turn([&](const Row& row) { return row.lowest(input_); }, columns);
    for (int c = 0; c < input_.channels; c += sums_.channels) {
      sums_.channels = input_.channels - c >= 3 ? 3 : 1;
      for (int i = 0; is_planar && i < sums_.channels; ++i)
        turn([&](const Row& row) { return row.channel(c + i); }, columns + i * sums_.channel_stride);
      sums_.columns = columns + (is_planar ? 0 : c * sums_.channel_stride);
      kernels_.sum(sums_, ahead);
      sums_.out.data += sums_.channels * out.channel_stride;
    }
  }
}

}  // namespace pyflame_vision::backends::cpu
