// The arithmetic of the mixing ops, written once for scalars and vectors. The including file first
// defines Real, its scalar type Number, and: fused, floor_of, round_even and select.
// Each line keeps its oracle's order of operations; regrouping one changes the last bit.

#ifndef PYFLAME_VISION_HAS_MIN_AND_MAX
inline Real min_of(Real a, Real b) { return select(a < b, a, b); }
inline Real max_of(Real a, Real b) { return select(b < a, a, b); }
#endif
inline Real clamped(Real x, Real low, Real high) { return min_of(max_of(x, low), high); }

struct Rgb {
  Real r;
  Real g;
  Real b;
};

struct Hsv {
  Real h;
  Real s;
  Real v;
};

inline Real gray_of(const Rgb& p, graph::Rule rule, bool integral) {
  if (rule == graph::Rule::pillow)  // Exact: the sum stays below 2^24.
    return floor_of((p.r * 19595.0F + p.g * 38470.0F + p.b * 7471.0F + 32768.0F) * 0x1p-16F);
  const Real gray = rule == graph::Rule::v1 ? (p.r * Number(0.2989) + p.g * Number(0.587)) + p.b * Number(0.114)
                                            : fused(p.b, Number(0.114), fused(p.g, Number(0.587), p.r * Number(0.2989)));
  return integral ? floor_of(gray) : gray;
}

inline Real blend(Real x, Real other, double amount, graph::Rule rule) {
  const auto keep = static_cast<Number>(amount);
  const auto rest = static_cast<Number>(1 - amount);
  if (rule == graph::Rule::pillow) return other + (x - other) * keep;
  return rule == graph::Rule::v1 ? x * keep + other * rest : fused(other, rest, x * keep);
}

inline Real fraction_of(Real x) { return x - floor_of(x); }

inline Rgb by_sector(Real sector, Real v, Real p, Real q, Real t) {
  const auto before = [&](float end, Real yes, Real no) { return select(sector < end, yes, no); };
  return {before(2.0F, before(1.0F, v, q), before(4.0F, p, before(5.0F, t, v))),
          before(3.0F, before(1.0F, t, v), before(4.0F, q, before(6.0F, p, t))),
          before(3.0F, before(2.0F, p, t), before(5.0F, v, before(6.0F, q, p)))};
}

inline Hsv to_hsv(const Rgb& p, graph::Rule rule) {
  const Real v = max_of(p.r, max_of(p.g, p.b));
  const Real chroma = v - min_of(p.r, min_of(p.g, p.b));
  const Real divisor = select(chroma == 0.0F, 1.0F, chroma);
  const Real r = (v - p.r) / divisor;
  const Real g = (v - p.g) / divisor;
  const Real b = (v - p.b) / divisor;
  const Real sixths = select(v == p.r, b - g, select(v == p.g, (r + 2.0F) - b, (g + 4.0F) - r));
  const Real turns = rule == graph::Rule::v1 ? sixths / 6.0F : sixths * static_cast<Number>(1.0 / 6);
  return {fraction_of(turns + 1.0F), chroma / select(chroma == 0.0F, 1.0F, v), v};
}

inline Rgb to_rgb(const Hsv& p, graph::Rule rule) {
  const Real sector = floor_of(p.h * 6.0F);
  const Real e = p.h * 6.0F - sector;
  const Real rising = rule == graph::Rule::v1 ? 1.0F - p.s * (1.0F - e) : p.s * e + (1.0F - p.s);
  const auto scaled = [&](Real share) { return clamped(p.v * share, 0.0F, 1.0F); };
  return by_sector(sector, p.v, scaled(1.0F - p.s), scaled(1.0F - p.s * e), scaled(rising));
}

// Pillow's hue goes through 8-bit HSV and computes in double. One step of H moves a colour by up to
// six levels, so these carry each rounding error along to land on its H exactly.
inline Real floor_of_255ths(Real x) {
  const Real level = floor_of(x * 255.0F);
  return select(fused(x, 255.0F, 0.0F - level) < 0.0F, level - 1.0F, level);
}

inline Real sum_rounded_once(Real large, Real plus, Real minus) {
  const Real first = large + plus;
  const Real second = first - minus;
  return second + (((large - first) + plus) + ((first - second) - minus));
}

// H and V are levels, and S is a share.
inline Hsv to_pillow_hsv(const Rgb& p) {
  const Real v = max_of(p.r, max_of(p.g, p.b));
  const Real chroma = v - min_of(p.r, min_of(p.g, p.b));
  const Real divisor = max_of(chroma, 1.0F);
  const auto red = v == p.r;
  const auto green = v == p.g;
  const Real plus = (v - select(red, p.b, select(green, p.r, p.g))) / divisor;
  const Real minus = (v - select(red, p.g, select(green, p.b, p.r))) / divisor;
  const Real sixths = select(red, plus - minus, sum_rounded_once(select(green, 2.0F, 4.0F), plus, minus));
  const Real share = sixths / 6.0F;
  const Real wrapped = sum_rounded_once(1.0F, share, fused(share, 6.0F, 0.0F - sixths) * (1.0F / 6));
  const Real saturation = floor_of_255ths(chroma / max_of(v, 1.0F)) * (1.0F / 255);
  return {floor_of_255ths(select(sixths < 0.0F, wrapped, share)), saturation, v};
}

inline Rgb shifted_from_pillow_hsv(const Hsv& p, double turns) {
  const Real shifted = p.h + static_cast<Number>(static_cast<int>(turns * 255) & 255);
  const Real position = select(shifted < 256.0F, shifted, shifted - 256.0F) * 6.0F / 255.0F;
  const Real sector = floor_of(position);
  const Real e = position - sector;
  const auto scaled = [&](Real lost) { return floor_of(p.v * (1.0F - p.s * lost) + 0.5F); };
  return by_sector(sector, p.v, scaled(1.0F), scaled(e), scaled(1.0F - e));
}

inline Rgb apply_formula(const graph::ColorFormula& op, const Rgb& p) {
  switch (op.function) {
    case graph::ColorFormula::Function::gray: return {gray_of(p, op.rule, op.integral), p.g, p.b};
    case graph::ColorFormula::Function::saturation: {
      const Real gray = gray_of(p, op.rule, op.integral);
      return {blend(p.r, gray, op.amount, op.rule), blend(p.g, gray, op.amount, op.rule),
              blend(p.b, gray, op.amount, op.rule)};
    }
    case graph::ColorFormula::Function::hue: {
      if (op.rule == graph::Rule::pillow) return shifted_from_pillow_hsv(to_pillow_hsv(p), op.amount);
      const Hsv hsv = to_hsv(p, op.rule);
      return to_rgb({fraction_of(hsv.h + static_cast<Number>(op.amount)), hsv.s, hsv.v}, op.rule);
    }
    case graph::ColorFormula::Function::rgb_to_hsv: {
      const Hsv hsv = to_hsv(p, op.rule);
      return {hsv.h, hsv.s, hsv.v};
    }
    case graph::ColorFormula::Function::hsv_to_rgb: break;
  }
  return to_rgb({fraction_of(p.r), p.g, p.b}, op.rule);
}

/// `second` is the operand's second column, which only `stretch` reads.
inline Real apply_combine(const graph::Combine& op, Real x, Real other, Real second) {
  switch (op.function) {
    case graph::Combine::Function::add: return x + other;
    case graph::Combine::Function::multiply: return x * other;
    case graph::Combine::Function::blend: return blend(x, other, op.amount, op.rule);
    case graph::Combine::Function::sharpen: {
      const Real mean = fused(other, 4.0F, x) * (Number(1) / 13);
      const Real smooth = op.integral ? round_even(mean) : mean;
      if (op.rule != graph::Rule::v2) return blend(other, smooth, op.amount, op.rule);
      return fused(smooth - other, static_cast<Number>(1 - op.amount), other);
    }
    case graph::Combine::Function::divide: return x / other;
    case graph::Combine::Function::stretch: break;
  }
  const Real span = second - other;
  const Real stretched = op.rule == graph::Rule::v1
                             ? (x - other) * (1.0F / span * static_cast<Number>(op.amount))
                             : (x - other) / (span * static_cast<Number>(1 / op.amount));
  return select(span == 0.0F, x, stretched);
}
