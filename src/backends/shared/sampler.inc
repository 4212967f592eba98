// A Warp's positions and sampler, written once for scalars and vectors. Include it after
// formulas.inc. Positions are in pixels, with the centre of the first at 0.

/// A position that every sampling reads as outside.
inline constexpr Number kOutside = -8;

inline Number on_grid(Number grid, int side) {
  return std::fma(grid + 1, static_cast<Number>(side) / 2, Number(-0.5));
}

inline void locate_on_torch_grid(const graph::Warp& warp, int y, Number* __restrict xs, Number* __restrict ys) {
  const auto& m = warp.to_source;
  const int left = warp.window.left;
  const int count = warp.window.width;
  const Size input = warp.input;
  // An affine grid is measured from the centres of both images; a projective one from the corners.
  const double x0 = warp.projective ? 0 : 0.5 * warp.canvas.width;
  const double y0 = warp.projective ? 0 : 0.5 * warp.canvas.height;
  const auto coefficients = [&](const double* row, int side) {
    const double half = 0.5 * side;
    const double offset = warp.projective ? row[2] : row[0] * x0 + row[1] * y0 + row[2] - half;
    const auto scaled = [&](double value) { return static_cast<Number>(value) / static_cast<Number>(half); };
    return std::array{scaled(row[0]), scaled(row[1]), scaled(offset)};
  };
  const auto across = coefficients(&m[0], input.width);
  const auto down = coefficients(&m[3], input.height);
  const std::array depth{static_cast<Number>(m[6]), static_cast<Number>(m[7]), Number(1)};
  const auto v = static_cast<Number>(y + 0.5 - y0);
  const auto first = static_cast<Number>(left + 0.5 - x0);
  const auto dot = [=](const std::array<Number, 3>& c, int x) {
    return std::fma(v, c[1], (first + static_cast<Number>(x)) * c[0]) + c[2];
  };
  if (warp.projective) {
    for (int x = 0; x < count; ++x) {
      xs[x] = on_grid(dot(across, x) / dot(depth, x) - 1.0F, input.width);
      ys[x] = on_grid(dot(down, x) / dot(depth, x) - 1.0F, input.height);
    }
    return;
  }
  for (int x = 0; x < count; ++x) {
    xs[x] = on_grid(dot(across, x), input.width);
    ys[x] = on_grid(dot(down, x), input.height);
  }
}

inline void locate_displaced(const graph::Warp& warp, int y, Number* __restrict xs, Number* __restrict ys) {
  const int left = warp.window.left;
  const Size canvas = warp.canvas;
  const Size input = warp.input;
  const float* offsets = warp.displacement->data<float>() + 2 * (ptrdiff_t{y} * canvas.width + left);
  const auto centre = [](int i, int side) { return static_cast<Number>(2 * i + 1 - side) / static_cast<Number>(side); };
  for (int x = 0, count = warp.window.width; x < count; ++x) {
    xs[x] = on_grid(centre(left + x, canvas.width) + offsets[2 * x], input.width);
    ys[x] = on_grid(centre(y, canvas.height) + offsets[2 * x + 1], input.height);
  }
}

// Pillow steps through an affine nearest warp in 16.16 fixed point, where the corners allow.
inline bool fits_fixed_point(const graph::Warp& warp) {
  const auto& m = warp.to_source;
  for (const int y : {0, warp.canvas.height})
    for (const int x : {0, warp.canvas.width})
      if (!(std::abs(x * m[0] + y * m[1] + m[2]) < 32768 && std::abs(x * m[3] + y * m[4] + m[5]) < 32768))
        return false;
  return true;
}

inline void locate_in_fixed_point(const double* row, int left, int y, int count, Number* __restrict out) {
  const auto fixed = [](double value) {
    return static_cast<uint32_t>(static_cast<int64_t>(std::floor(value * 65536 + 0.5)));
  };
  const uint32_t step = fixed(row[0]);
  const uint32_t start = fixed(row[2] + row[0] * 0.5 + row[1] * 0.5) + fixed(row[1]) * y + step * left;
  for (int x = 0; x < count; ++x) out[x] = static_cast<Number>(static_cast<int32_t>(start + step * x) >> 16);
}

template <bool Projective, bool Nearest>
void locate_in_doubles(const graph::Warp& warp, int y, Number* __restrict xs, Number* __restrict ys) {
  const std::array m = warp.to_source;
  const double v = y + 0.5;
  const double first = warp.window.left + 0.5;
  const double width = warp.input.width;
  const double height = warp.input.height;
  for (int x = 0, count = warp.window.width; x < count; ++x) {
    const double u = first + x;
    const double depth = Projective ? m[6] * u + m[7] * v + 1 : 1;
    const double across = (m[0] * u + m[1] * v + m[2]) / depth;
    const double down = (m[3] * u + m[4] * v + m[5]) / depth;
    const auto column = static_cast<Number>(Nearest ? std::floor(across) : across - 0.5);
    const auto row = static_cast<Number>(Nearest ? std::floor(down) : down - 0.5);
    xs[x] = across >= 0 && across < width ? column : kOutside;
    ys[x] = down >= 0 && down < height ? row : kOutside;
  }
}

/// The positions that row `y` of the warp's window samples.
inline void locate_row(const graph::Warp& warp, int y, Number* xs, Number* ys) {
  y += warp.window.top;
  if (warp.displacement) return locate_displaced(warp, y, xs, ys);
  if (warp.rule != graph::Rule::pillow) return locate_on_torch_grid(warp, y, xs, ys);
  if (warp.sampling != graph::Warp::Sampling::nearest)
    return warp.projective ? locate_in_doubles<true, false>(warp, y, xs, ys)
                           : locate_in_doubles<false, false>(warp, y, xs, ys);
  if (warp.projective || !fits_fixed_point(warp)) return locate_in_doubles<true, true>(warp, y, xs, ys);
  locate_in_fixed_point(&warp.to_source[0], warp.window.left, y, warp.window.width, xs);
  locate_in_fixed_point(&warp.to_source[3], warp.window.left, y, warp.window.width, ys);
}

/// One axis of a sample: for each tap, a position that is safe to read, and whether the true one
/// is inside the image.
template <int Taps>
struct AxisTaps {
  AxisTaps(Real position, int side) {
    const auto last = static_cast<Number>(side - 1);
    position = clamped(position, kOutside, last - kOutside);  // NaN ends up outside too.
    const Real base = Taps == 1 ? round_even(position) : floor_of(position);
    fraction = position - base;
    near_image = select(position > kOutside / 2, 1.0F, 0.0F);
#pragma GCC unroll 4
    for (int i = 0; i < Taps; ++i) {
      const Real tap = base + static_cast<Number>(i - ((Taps - 1) >> 1));
      safe[i] = clamped(tap, 0.0F, last);
      inside[i] = select(safe[i] == tap, 1.0F, 0.0F);
    }
  }

  /// The same, for positions whose taps are all inside.
  explicit AxisTaps(Real position) : fraction(position - floor_of(position)), near_image(1.0F) {
    for (int i = 0; i < Taps; ++i) safe[i] = floor_of(position) + static_cast<Number>(i - ((Taps - 1) >> 1));
    inside.fill(1.0F);
  }

  /// torch's weights: linear, or Keys' cubic with a = -0.75. Zero outside the image.
  std::array<Real, Taps> weights() const {
    const Real t = fraction;
    const auto near = [](Real x) { return (x * 1.25F - 2.25F) * x * x + 1.0F; };
    const auto far = [](Real x) { return ((x * -0.75F + 3.75F) * x - 6.0F) * x + 3.0F; };
    std::array<Real, Taps> all;
    if constexpr (Taps == 2)
      all = {1.0F - t, t};
    else
      all = {far(t + 1.0F), near(t), near(1.0F - t), far(2.0F - t)};
#pragma GCC unroll 4
    for (int i = 0; i < Taps; ++i) all[i] = all[i] * inside[i];
    return all;
  }

  /// Pillow's interpolation between the taps' values.
  Real between(const std::array<Real, Taps>& v) const {
    if constexpr (Taps == 2) {
      return v[0] + (v[1] - v[0]) * fraction;
    } else {
      const Real square = (v[0] - v[1]) * 2.0F + v[2] - v[3];
      const Real cube = v[1] - v[0] - v[2] + v[3];
      return v[1] + fraction * ((v[2] - v[0]) + fraction * (square + fraction * cube));
    }
  }

  std::array<Real, Taps> safe;
  std::array<Real, Taps> inside;
  Real fraction;
  Real near_image;
};

/// What the loop over pixels needs of a warp, for `Channels` channels from `first` on.
template <int Channels>
struct Sampler {
  /// torch's plain rule: the image fades into zeros.
  Sampler() : rule(graph::Rule::v2), fades_twice(false), fill{} {}

  Sampler(const graph::Warp& warp, int first) : input(warp.input), rule(warp.rule), fades_twice(!warp.fill.empty()) {
#pragma GCC unroll 4
    for (int c = 0; c < Channels; ++c) fill[c] = static_cast<Number>(warp.fill_of(first + c));
  }

  Size input;
  graph::Rule rule;
  bool fades_twice;
  std::array<Number, Channels> fill;
};

/// `fetch(row, column)` reads the channels. For a uint8 image the results are whole levels.
template <int Taps, bool Pillow, int Channels, class Fetch>
std::array<Real, Channels> interpolate(const Sampler<Channels>& sampler, bool integral, const AxisTaps<Taps>& across, const AxisTaps<Taps>& down, Fetch fetch) {
  std::array<Real, Channels> out;
  if constexpr (Pillow) {
    std::array<std::array<Real, Taps>, Channels> rows;
#pragma GCC unroll 4
    for (int j = 0; j < Taps; ++j) {
      std::array<std::array<Real, Taps>, Channels> values;
#pragma GCC unroll 4
      for (int i = 0; i < Taps; ++i) {
        const auto pixel = fetch(down.safe[j], across.safe[i]);
#pragma GCC unroll 4
        for (int c = 0; c < Channels; ++c) values[c][i] = pixel[c];
      }
#pragma GCC unroll 4
      for (int c = 0; c < Channels; ++c) rows[c][j] = across.between(values[c]);
    }
#pragma GCC unroll 4
    for (int c = 0; c < Channels; ++c) {
      const Real value = down.between(rows[c]);
      out[c] = select(across.near_image * down.near_image == 0.0F, sampler.fill[c], integral ? floor_of(value) : value);
    }
  } else {
    const auto across_weights = across.weights();
    const auto down_weights = down.weights();
    Real coverage = 0.0F;
    out.fill(0.0F);
#pragma GCC unroll 4
    for (int j = 0; j < Taps; ++j) {
#pragma GCC unroll 4
      for (int i = 0; i < Taps; ++i) {
        const Real weight = down_weights[j] * across_weights[i];
        const auto pixel = fetch(down.safe[j], across.safe[i]);
        coverage = coverage + weight;
#pragma GCC unroll 4
        for (int c = 0; c < Channels; ++c) out[c] = fused(pixel[c], weight, out[c]);
      }
    }
#pragma GCC unroll 4
    for (int c = 0; c < Channels; ++c) {
      if (sampler.fades_twice) {
        const Number fill = sampler.fill[c];
        out[c] = sampler.rule == graph::Rule::v1 ? out[c] * coverage + (1.0F - coverage) * fill
                                              : (out[c] - fill) * coverage + fill;
      }
      if (integral) out[c] = round_even(out[c]);
    }
  }
#pragma GCC unroll 4
  for (int c = 0; c < Channels && integral; ++c) out[c] = clamped(out[c], 0.0F, 255.0F);
  return out;
}

/// Calls `visit.operator()<Taps, Pillow>()` for a warp that interpolates.
template <class Visit>
void with_sampler(const graph::Warp& warp, Visit visit) {
  const bool pillow = warp.rule == graph::Rule::pillow;
  if (warp.sampling == graph::Warp::Sampling::bilinear)
    return pillow ? visit.template operator()<2, true>() : visit.template operator()<2, false>();
  return pillow ? visit.template operator()<4, true>() : visit.template operator()<4, false>();
}
