#include "backends/reference/grid.h"

#include <array>
#include <cmath>

#include "backends/shared/scalar.h"

namespace pyflame_vision::backends::precise {

#include "backends/shared/grid.inc"

template <int Taps>
bool sample_run(const GridRun<double>& run, double largest) {
  const GridAxis x_axis(run.rule, run.size.width);
  const GridAxis y_axis(run.rule, run.size.height);
  for (ptrdiff_t at = 0; at < run.count; ++at) {
    const double x = run.grid[2 * at];
    const double y = run.grid[2 * at + 1];
    if (!(std::abs(x) <= largest && std::abs(y) <= largest)) return false;
    const auto across = x_axis.taps<Taps>(x_axis.position<Taps>(x));
    const auto down = y_axis.taps<Taps>(y_axis.position<Taps>(y));
    for (int64_t c = 0; c < run.channels; ++c)
      run.out[c * run.out_channel_stride + at] = grid_value(across, down, [&](int j, int i) {
        return run.image[c * run.channel_stride + static_cast<int>(down.safe[j]) * run.row_stride +
                         static_cast<int>(across.safe[i]) * run.column_stride];
      });
  }
  return true;
}

bool sample_grid(const GridRun<double>& run, double largest) {
  static constexpr std::array kByMode{sample_run<1>, sample_run<2>, sample_run<4>};
  return kByMode[static_cast<int>(run.rule.mode)](run, largest);
}

}  // namespace pyflame_vision::backends::precise
