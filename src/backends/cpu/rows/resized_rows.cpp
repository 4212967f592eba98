#include <algorithm>
#include <bit>
#include <cstring>
#include <numeric>

#include "backends/cpu/kernels/weight_pairs.h"
#include "backends/cpu/rows/band_filter.h"
#include "backends/cpu/rows/rows.h"

namespace pyflame_vision::backends::cpu {
namespace {

using graph::Filter;

Filter unchanging_filter(int height) {
  graph::TapTable table;
  table.stride = table.shift = 1;
  table.first.resize(height);
  std::iota(table.first.begin(), table.first.end(), 0);
  table.count.assign(height, 1);
  table.fixed_weights.assign(height, 2);
  return {graph::Axis::y, std::make_shared<graph::TapTable>(std::move(table))};
}

/// Filters a band of rows at a time across, keeps the latest bands, and filters those down.
class ResizedRows final : public ComputedRows {
 public:
  ResizedRows(RowsPtr input, const ByteResize& resize)
      : ComputedRows(resize.output(input->spec())),
        input_(std::move(input)),
        across_(resize.across),
        down_(resize.down != nullptr ? *resize.down
                                     : unchanging_filter(input_->spec().size.height)),
        order_(resize.order),
        band_in_slot_(
            std::bit_ceil<size_t>((down_.table->stride + 2 * band_rows_ - 2) / band_rows_), -1),
        ring_({spec().channels, spec().size, DType::int32}, ring_pairs()),
        rows_(down_.table->stride / 2 + 1),
        weights_(rows_.size() * digits_of(down_)),
        sums_{rows_.data(),       weights_.data(), digits_of(down_), ring_[0].channel_stride,
              down_.table->shift, resize.forms} {
    choose_rows();
  }

  void write(int y, const Row& out) override {
    const int first = first_places_[y];
    const int last = first + down_.count(y) - 1;
    const int first_band = first >> band_bits_;
    for_each_row(order_, (last >> band_bits_) - first_band + 1, [&](int i) {
      const int slot = (first_band + i) & (static_cast<int>(band_in_slot_.size()) - 1);
      if (band_in_slot_[slot] != first_band + i) make(first_band + i, slot);
    });
    const int pairs = last / 2 - first / 2 + 1;
    for (int i = 0; i < pairs; ++i) rows_[i] = ring_[(first / 2 + i) & (ring_pairs() - 1)].data;
    WeightPairs(down_, y).write(-(first % 2), pairs, weights_.data());
    kernels_.down(sums_, pairs, out, spec());
  }

 private:
  int ring_pairs() const { return static_cast<int>(band_in_slot_.size()) * band_rows_ / 2; }

  // Without antialiasing, the vertical filter may pass over most rows.
  void choose_rows() {
    const int count = down_.entries.size();
    first_places_.resize(count);
    wanted_.resize(input_->spec().size.height);
    int places = 0;
    for (int i = 0, y = 0; i < count; ++i) {
      const int output = down_.entries.is_mirror() ? count - 1 - i : i;
      const int first = down_.first(output);
      y = std::max(y, first);
      first_places_[output] = places - (y - first);
      for (const int end = first + down_.count(output); y < end; ++y) wanted_[places++] = y;
    }
    wanted_.resize(places);
  }

  [[gnu::noinline]] void make(int band, int slot) {
    const int first = band * band_rows_;
    const int count = std::min(band_rows_, static_cast<int>(wanted_.size()) - first);
    BandFilter::Band rows;
    for_each_row(order_, count, [&](int i) {
      if (is_computed_) {
        const Row row = own_row(i);
        input_->write(wanted_[first + i], row);
        if (!prepared_) prepare_for(row);
        rows[i] = {row.data, row.channel_stride};
        return;
      }
      const Row row = input_->read(wanted_[first + i]);
      if (!prepared_) prepare_for(row);
      if (row.row_stride != 0 && (is_packed_ || row.pixel_stride == 1))
        rows[i] = {row.data - to_lowest_, row.channel_stride};
      else
        rows[i] = copy_of(row, i);
    });
    std::fill(rows.begin() + count, rows.end(), rows[0]);
    Row out = ring_[slot * band_rows_ / 2];
    out.row_stride = ring_[1].data - ring_[0].data;
    const int next = std::min(first + band_rows_, static_cast<int>(wanted_.size()) - 1);
    prepared_->run(rows, out, (wanted_[next] - wanted_[first]) * row_stride_);
    band_in_slot_[slot] = band;
  }

  void prepare_for(const Row& row) {
    const ImageSpec& in = input_->spec();
    is_packed_ = !row.is_planar(in) && row.is_packed(in);
    to_lowest_ = is_packed_ ? row.data - row.lowest(in) : 0;
    row_stride_ = row.row_stride;
    prepared_.emplace(across_, in, is_packed_ || row.is_planar(in) ? row : Row{.pixel_stride = 1});
  }

  Row own_row(int index) {
    const ImageSpec& in = input_->spec();
    if (!copies_)
      copies_.emplace(ImageSpec{is_packed_ ? 4 : in.channels, in.size, in.dtype}, band_rows_);
    return (*copies_)[index];
  }

  /// Planar or packed, and valid beyond the next read.
  BandFilter::Start copy_of(const Row& row, int index) {
    const ImageSpec& in = input_->spec();
    const Row copy = own_row(index);
    if (is_packed_)
      std::memcpy(copy.data, row.data - to_lowest_, in.size.width * row.pixel_stride);
    else
      copy_row(row, copy, in);
    return {copy.data, copy.channel_stride};
  }

  RowsPtr input_;
  /// Such rows are written straight to where the filter reads them.
  const bool is_computed_ = dynamic_cast<ComputedRows*>(input_.get()) != nullptr;
  const Filter& across_;
  const Filter down_;
  passes::RowOrder order_;
  const BandKernels& kernels_ = *band_kernels();
  const int band_rows_ = kernels_.rows;
  const int band_bits_ = std::countr_zero(static_cast<unsigned>(band_rows_));
  /// The input rows that are needed, and where each output's first stands among them.
  std::vector<int> wanted_;
  std::vector<int> first_places_;
  std::vector<int> band_in_slot_;
  /// Each of its rows is a pair of rows that were filtered across.
  RowBuffer ring_;
  std::vector<const std::byte*> rows_;
  std::vector<int32_t> weights_;
  DownSums sums_;
  bool is_packed_ = false;
  ptrdiff_t to_lowest_ = 0;
  ptrdiff_t row_stride_ = 0;
  std::optional<BandFilter> prepared_;
  std::optional<RowBuffer> copies_;
};

}  // namespace

ImageSpec ByteResize::output(const ImageSpec& input) const {
  ImageSpec result = across.output(input);
  if (down != nullptr) result = down->output(result);
  if (!forms.empty()) result.dtype = DType::float32;
  return result;
}

RowsPtr resized_rows(RowsPtr input, const ByteResize& resize) {
  return std::make_unique<ResizedRows>(std::move(input), resize);
}

}  // namespace pyflame_vision::backends::cpu
