#include <algorithm>
#include <bit>
#include <cstring>
#include <numeric>

#include "backends/cpu/band_filter.h"
#include "backends/cpu/rows.h"

namespace pyflame_vision::backends::cpu {
namespace {

/// A horizontal filter on bytes. It makes a band of rows at a time, and keeps the latest bands.
class BandRows final : public Rows {
 public:
  BandRows(RowsPtr input, const graph::Filter& filter, const passes::Stage& stage)
      : Rows(filter.output(input->spec())),
        input_(std::move(input)),
        filter_(filter),
        order_(stage.read_order),
        place_of_(spec().size.height) {
    const graph::Filter& last = stage.filters.back();
    if (last.axis == graph::Axis::y) {
      want_rows_under(last);
    } else {
      wanted_.resize(place_of_.size());
      std::iota(wanted_.begin(), wanted_.end(), 0);
      place_of_ = wanted_;
      if (stage.filters.size() > 1) order_ = stage.point_order;
    }
  }

  bool hold(int count) override {
    band_in_slot_.assign(std::bit_ceil<size_t>((count + 2 * band_rows_ - 2) / band_rows_), -1);
    return true;
  }

  Row read(int y) override {
    const int place = place_of_[y];
    const int band = place >> band_bits_;
    const int last_slot = static_cast<int>(band_in_slot_.size()) - 1;
    if (band_in_slot_[band & last_slot] != band) make(band, band & last_slot);
    return (*made_)[place & ((last_slot + 1) * band_rows_ - 1)];
  }

 private:
  // Without antialiasing, a vertical filter may pass over most rows.
  void want_rows_under(const graph::Filter& down) {
    const int count = down.entries.size();
    wanted_.reserve(place_of_.size());
    for (int i = 0, y = 0; i < count; ++i) {
      const int output = down.entries.is_mirror() ? count - 1 - i : i;
      const int first = down.first(output);
      for (y = std::max(y, first); y < first + down.count(output); ++y) {
        place_of_[y] = static_cast<int>(wanted_.size());
        wanted_.push_back(y);
      }
    }
  }

  [[gnu::noinline]] void make(int band, int slot) {
    const int first = band * band_rows_;
    const int count = std::min(band_rows_, static_cast<int>(wanted_.size()) - first);
    BandFilter::Band rows;
    for_each_row(order_, count, [&](int i) {
      const Row row = input_->read(wanted_[first + i]);
      if (!prepared_) prepare_for(row);
      if (row.row_stride != 0 && (is_packed_ || row.pixel_stride == 1))
        rows[i] = {row.data - to_lowest_, row.channel_stride};
      else
        rows[i] = copy_of(row, i);
    });
    std::fill(rows.begin() + count, rows.end(), rows[0]);
    Row out = (*made_)[slot * band_rows_];
    out.row_stride = (*made_)[1].data - (*made_)[0].data;
    const int next = std::min(first + band_rows_, static_cast<int>(wanted_.size()) - 1);
    prepared_->run(rows, out, (wanted_[next] - wanted_[first]) * row_stride_);
    band_in_slot_[slot] = band;
  }

  void prepare_for(const Row& row) {
    const ImageSpec& in = input_->spec();
    is_packed_ = !row.is_planar(in) && row.is_packed(in);
    to_lowest_ = is_packed_ ? row.data - row.lowest(in) : 0;
    row_stride_ = row.row_stride;
    made_.emplace(spec(), static_cast<int>(band_in_slot_.size()) * band_rows_);
    prepared_.emplace(filter_, in, is_packed_ || row.is_planar(in) ? row : Row{.pixel_stride = 1});
  }

  /// Planar or packed, and valid beyond the next read.
  BandFilter::Start copy_of(const Row& row, int index) {
    const ImageSpec& in = input_->spec();
    if (!copies_)
      copies_.emplace(ImageSpec{is_packed_ ? 4 : in.channels, in.size, in.dtype}, band_rows_);
    const Row copy = (*copies_)[index];
    if (is_packed_)
      std::memcpy(copy.data, row.data - to_lowest_, in.size.width * row.pixel_stride);
    else
      copy_row(row, copy, in);
    return {copy.data, copy.channel_stride};
  }

  RowsPtr input_;
  const graph::Filter& filter_;
  passes::RowOrder order_;
  const int band_rows_ = band_kernels()->rows;
  const int band_bits_ = std::countr_zero(static_cast<unsigned>(band_rows_));
  /// The rows that will be asked for, and where each stands among them.
  std::vector<int> wanted_;
  std::vector<int> place_of_;
  std::vector<int> band_in_slot_{-1};
  bool is_packed_ = false;
  ptrdiff_t to_lowest_ = 0;
  ptrdiff_t row_stride_ = 0;
  std::optional<BandFilter> prepared_;
  std::optional<RowBuffer> made_;
  std::optional<RowBuffer> copies_;
};

}  // namespace

RowsPtr filter_bands(RowsPtr input, const graph::Filter& filter, const passes::Stage& stage) {
  return std::make_unique<BandRows>(std::move(input), filter, stage);
}

}  // namespace pyflame_vision::backends::cpu
