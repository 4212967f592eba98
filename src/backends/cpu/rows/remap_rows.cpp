#include <cstring>
#include <vector>

#include "backends/cpu/kernels/kernels.h"
#include "backends/cpu/rows/rows.h"

namespace pyflame_vision::backends::cpu {
namespace {

using graph::AxisMap;
using graph::Interval;
using graph::Remap;

ImageSpec remapped(const ImageSpec& input, const Remap& remap) {
  return {input.channels, {remap.rows.size(), remap.columns.size()}, input.dtype};
}

// The longest stretch of outputs that shows neighbouring inputs, if it is worth a block copy.
Interval longest_run(const AxisMap& map) {
  constexpr int kShortestRun = 8;
  Interval longest;
  for (int begin = 0, end = 0; begin < map.size(); begin = end) {
    const bool is_fill = map[begin] == AxisMap::kFill;
    end = begin + map.run_length(begin, is_fill ? 0 : 1);
    if (!is_fill && end - begin > longest.size()) longest = {begin, end};
  }
  return longest.size() >= kShortestRun ? longest : Interval{};
}

/// A crop or a vertical flip moves no pixel.
class ReorderedRows final : public Rows {
 public:
  ReorderedRows(RowsPtr input, const Remap& remap)
      : Rows(remapped(input->spec(), remap)), input_(std::move(input)), remap_(remap) {}

  Row read(int y) override { return input_->read(remap_.rows[y]).from_column(remap_.columns[0]); }

 private:
  RowsPtr input_;
  const Remap& remap_;
};

class GatheredRows final : public ComputedRows {
 public:
  GatheredRows(RowsPtr input, const Remap& remap)
      : ComputedRows(remapped(input->spec(), remap)),
        input_(std::move(input)),
        remap_(remap),
        mirrors_(remap.columns.is_mirror() && size_of(spec().dtype) <= 4),
        fill_(spec().channels) {
    for (size_t c = 0; c < remap.fill.size(); ++c)
      store_value(remap.fill[c], spec().dtype, reinterpret_cast<std::byte*>(&fill_[c]));
    if (mirrors_) return;
    run_ = longest_run(remap.columns);
    for (int x = 0; x < spec().size.width; ++x) columns_.push_back(remap.columns[x]);
  }

  void write(int y, const Row& out) override {
    const int width = spec().size.width;
    const int from = remap_.rows[y];
    if (from == AxisMap::kFill) return fill_row(out);
    if (mirrors_) {
      const Row in = input_->read_planar(from).from_column(remap_.columns[width - 1]);
      return layout_.reverse(in, out, spec());
    }
    const Row in = input_->read(from);
    gather(in, out, {0, run_.begin});
    if (run_.size() > 0)
      copy_row(in.from_column(columns_[run_.begin]), out.from_column(run_.begin),
               {spec().channels, {1, run_.size()}, spec().dtype});
    gather(in, out, {run_.end, width});
  }

 private:
  template <class T>
  T fill_value(int c) const {
    T value;
    std::memcpy(&value, &fill_[c], sizeof(T));
    return value;
  }

  void fill_row(const Row& out) const {
    with_element_type(spec().dtype, [&]<class T>(T) {
      for (int c = 0; c < spec().channels; ++c)
        std::fill_n(out.channel<T>(c), spec().size.width, fill_value<T>(c));
    });
  }

  void gather(const Row& in, const Row& out, Interval span) const {
    with_element_type(spec().dtype, [&]<class T>(T) {
      const int* columns = columns_.data();
      const ptrdiff_t stride = in.pixel_stride;
      for (int c = 0; c < spec().channels; ++c) {
        const std::byte* from = in.channel(c);
        T* to = out.channel<T>(c);
        const T fill = fill_value<T>(c);
        for (int x = span.begin, end = span.end; x < end; ++x) {
          T value = fill;
          if (columns[x] != AxisMap::kFill)
            std::memcpy(&value, from + columns[x] * stride, sizeof(T));
          to[x] = value;
        }
      }
    });
  }

  RowsPtr input_;
  const Remap& remap_;
  const LayoutKernels& layout_ = *layout_kernels();
  bool mirrors_;
  std::vector<uint64_t> fill_;
  std::vector<int> columns_;
  Interval run_;
};

}  // namespace

RowsPtr remap_rows(RowsPtr input, const Remap& remap) {
  if (remap.columns.is_range() && !remap.rows.has_fill())
    return std::make_unique<ReorderedRows>(std::move(input), remap);
  return std::make_unique<GatheredRows>(std::move(input), remap);
}

}  // namespace pyflame_vision::backends::cpu
