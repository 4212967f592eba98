// What `grid_sample` adds to the Warp's sampler: corners that may be aligned, and paddings other
// than zeros. Include it after sampler.inc. Each line keeps torch's order of operations.

class GridAxis {
 public:
  GridAxis(const ops::GridSample& rule, int side)
      : padding_(rule.padding),
        side_(side),
        last_(static_cast<float>(side - 1)),
        span_(rule.align_corners ? last_ : static_cast<float>(side)),
        edge_(rule.align_corners ? 0.0F : -0.5F) {}

  /// In pixels.
  Real position(Real grid) const { return fused(grid + 1.0F, 0.5F * span_, edge_); }

  /// A cubic pads each tap; the others pad the position.
  template <int Taps>
  AxisTaps<Taps> taps(Real position) const {
    if (padding_ == Padding::zeros) return {position, side_};
    if (Taps < 4) return {padded(position), side_};
    AxisTaps<Taps> around(position);
    for (Real& tap : around.safe) tap = padded(tap);
    return around;
  }

 private:
  using Padding = ops::GridSample::Padding;

  Real padded(Real position) const {
    if (padding_ == Padding::reflection && span_ > 0) {
      const float period = 2 * span_;
      const Real distance = max_of(position - edge_, edge_ - position);
      const Real rest = distance - floor_of(distance / period) * period;
      position = min_of(rest, period - rest) + edge_;
    }
    return clamped(position, 0.0F, last_);
  }

  Padding padding_;
  int side_;
  float last_;
  float span_;
  float edge_;
};

/// One channel's value. `fetch(j, i)` reads the tap in row j and column i of the neighbourhood.
/// A tap outside counts as zero, even if the pixel that was read in its place is not finite.
template <int Taps, class Fetch>
Real grid_value(Size size, const AxisTaps<Taps>& across, const AxisTaps<Taps>& down, Fetch fetch) {
  int next = 0;  // `interpolate` asks row by row.
  const auto tap = [&](Real, Real) {
    const int j = next / Taps;
    const int i = next++ % Taps;
    return std::array<Real, 1>{select(down.inside[j] * across.inside[i] == 0.0F, 0.0F, fetch(j, i))};
  };
  if constexpr (Taps == 1)
    return tap(0.0F, 0.0F)[0];
  else
    return interpolate<Taps, false>(Sampler<1>(size), false, across, down, tap)[0];
}
