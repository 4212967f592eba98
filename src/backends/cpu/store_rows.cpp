#include "backends/cpu/rows.h"

namespace pyflame_vision::backends::cpu {

void store_rows(Rows& rows, passes::RowOrder order, graph::Interval wanted, const Tensor& out) {
  const ImageSpec& spec = rows.spec();
  PlanarView planar;
  for (int i = 0; i < wanted.size(); ++i) {
    const int y = order == passes::RowOrder::up ? wanted.end - 1 - i : wanted.begin + i;
    const Row to{out.bytes() + y * out.byte_stride(1), out.byte_stride(0), out.byte_stride(2)};
    if (to.is_planar(spec)) {
      rows.write(y, to);
      continue;
    }
    // Between two different packed layouts, two vector passes beat one scalar pass.
    const Row from = rows.read(y);
    const bool alike =
        from.channel_stride == to.channel_stride && from.pixel_stride == to.pixel_stride;
    copy_row(alike ? from : planar(from, spec), to, spec);
  }
}

}  // namespace pyflame_vision::backends::cpu
