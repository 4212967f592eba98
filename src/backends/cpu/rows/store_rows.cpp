#include <cstring>

#include "backends/cpu/kernels/kernels.h"
#include "backends/cpu/rows/rows.h"

namespace pyflame_vision::backends::cpu {
namespace {

/// Every `apart`th piece of a planar row goes out, `step` bytes after the one before.
struct Deal {
  int piece;
  int apart;
  ptrdiff_t step;
};

/// `Bytes` may be a constant, which turns each copy into a few moves.
template <class Bytes>
void deal_pieces(const Row& from, const Row& to, const ImageSpec& spec, Deal deal, Bytes piece) {
  const ptrdiff_t stride = ptrdiff_t{deal.apart} * piece;
  const ptrdiff_t count = ptrdiff_t{spec.size.width} * size_of(spec.dtype) / stride;
  for (int c = 0; c < spec.channels; ++c) {
    const std::byte* source = from.channel(c);
    std::byte* target = to.channel(c);
    for (ptrdiff_t i = 0; i < count; ++i) {
      // There are too many tiles for the processor to foresee where each one's next rows go.
      __builtin_prefetch(target + i * deal.step + 2 * piece, 1);
      std::memcpy(target + i * deal.step, source + i * stride, piece);
    }
  }
}

void deal_row(const Row& from, const Row& to, const ImageSpec& spec, Deal deal) {
  switch (deal.piece) {
    case 16: return deal_pieces(from, to, spec, deal, std::integral_constant<int, 16>());
    case 28: return deal_pieces(from, to, spec, deal, std::integral_constant<int, 28>());
    case 32: return deal_pieces(from, to, spec, deal, std::integral_constant<int, 32>());
    case 56: return deal_pieces(from, to, spec, deal, std::integral_constant<int, 56>());
    case 64: return deal_pieces(from, to, spec, deal, std::integral_constant<int, 64>());
    default: return deal_pieces(from, to, spec, deal, deal.piece);
  }
}

void scatter_to_groups(const Row& from, int y, const ImageSpec& spec, const Tensor& out) {
  const auto merged = static_cast<int>(out.shape()[2]);
  const auto side = static_cast<int>(out.shape()[3]);
  std::byte* row = out.bytes() + y / side / merged * out.byte_stride(1) +
                   y / side % merged * out.byte_stride(2) + y % side * out.byte_stride(3);
  for (int copy = 0; copy < out.shape()[4]; ++copy)
    for (int x = 0; x < merged; ++x)
      deal_row(from.from_column(x * side),
               {row + copy * out.byte_stride(4) + x * out.byte_stride(6), out.byte_stride(0)}, spec,
               {side * size_of(spec.dtype), merged, out.byte_stride(5)});
}

void scatter_to_tiles(const Row& from, int y, const ImageSpec& spec, const Tensor& out) {
  const auto side = static_cast<int>(out.shape()[4]);
  const ptrdiff_t step = out.byte_stride(3);
  Row to{out.bytes() + y / side * out.byte_stride(1) + y % side * out.byte_stride(2),
         out.byte_stride(0), out.byte_stride(4)};
  if (!to.is_planar(spec)) {
    for (int x = 0; x < spec.size.width; x += side, to.data += step)
      copy_row(from.from_column(x), to, {spec.channels, {1, side}, spec.dtype});
    return;
  }
  deal_row(from, to, spec, {side * size_of(spec.dtype), 1, step});
}

}  // namespace

void store_rows(Rows& rows, passes::RowOrder order, graph::Interval wanted, const Tensor& out) {
  const ImageSpec& spec = rows.spec();
  PlanarView planar;
  const Row first = Row::first_of(out);
  const std::vector<std::byte> opaque(
      out.has_spare_channel() ? spec.size.width + graph::kRowSlack : 0, std::byte{255});
  for_each_row(order, wanted.size(), [&](int i) {
    const int y = wanted.begin + i;
    if (out.ndim() > 5) return scatter_to_groups(rows.read_planar(y), y, spec, out);
    if (out.ndim() > 3) return scatter_to_tiles(rows.read_planar(y), y, spec, out);
    const Row to = first.below(y);
    if (to.is_planar(spec)) return rows.write(y, to);
    // Between two different packed layouts, two vector passes beat one scalar pass.
    Row from = rows.read(y);
    const bool alike =
        from.channel_stride == to.channel_stride && from.pixel_stride == to.pixel_stride;
    if (!alike) from = planar(from, spec);
    if (opaque.empty()) return copy_row(from, to, spec);
    if (alike)
      std::memcpy(to.data, from.data, size_t{4} * spec.size.width);
    else
      layout_kernels()->join({from.channel(0), from.channel(1), from.channel(2), opaque.data()}, 1,
                             4, to.data, spec.size.width);
  });
}

}  // namespace pyflame_vision::backends::cpu
