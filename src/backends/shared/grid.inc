// What `grid_sample` adds to the Warp's sampler: corners that may be aligned, and paddings other
// than zeros. Include it after sampler.inc. Each line keeps torch's order of operations.

class GridAxis {
 public:
  GridAxis(const graph::GridRule& rule, int side)
      : padding_(rule.padding),
        side_(side),
        last_(static_cast<float>(side - 1)),
        span_(rule.align_corners ? last_ : static_cast<float>(side)),
        edge_(rule.align_corners ? 0.0F : -0.5F) {}

  /// In pixels. A cubic pads each tap; the others pad the position.
  template <int Taps>
  Real position(Real grid) const {
    const Real plain = fused(grid + 1.0F, 0.5F * span_, edge_);
    return Taps < 4 && padding_ != Padding::zeros ? padded(plain) : plain;
  }

  template <int Taps>
  AxisTaps<Taps> taps(Real position) const {
    if (Taps < 4 || padding_ == Padding::zeros) return {position, side_};
    AxisTaps<Taps> around(position);
    for (Real& tap : around.safe) tap = padded(tap);
    return around;
  }

 private:
  using Padding = graph::GridRule::Padding;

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
template <int Taps, class Fetch>
Real inner_grid_value(const AxisTaps<Taps>& across, const AxisTaps<Taps>& down, Fetch fetch) {
  if constexpr (Taps == 1) {
    return fetch(0, 0);
  } else {
    int next = 0;  // `interpolate` asks row by row.
    return interpolate<Taps, false>(Sampler<1>(), false, across, down, [&](Real, Real) {
      const int tap = next++;
      return std::array<Real, 1>{fetch(tap / Taps, tap % Taps)};
    })[0];
  }
}

/// The same anywhere. A tap outside is zero, even if the pixel read in its place is not finite.
template <int Taps, class Fetch>
Real grid_value(const AxisTaps<Taps>& across, const AxisTaps<Taps>& down, Fetch fetch) {
  return inner_grid_value(across, down, [&](int j, int i) {
    return select(down.inside[j] * across.inside[i] == 0.0F, 0.0F, fetch(j, i));
  });
}
