// The Points, on one pixel. The generated preamble sets Value and kLean.

struct Pixel {
  Value v[kChannels];
};

constexpr bool kHasDoubles = sizeof(Value) == 8;

/// Over at most one group of channels. It is unrolled, so that a pixel stays in registers.
template <class Visit>
__forceinline__ void for_channels(int count, Visit visit) {
#pragma unroll
  for (int c = 0; c < kChannels; ++c)
    if (c < count) visit(c);
}

__forceinline__ Value channel_of(const Pixel& pixel, int wanted) {
  Value value = 0;
  for_channels(kChannels, [&](int c) { value = c == wanted ? pixel.v[c] : value; });
  return value;
}

/// One group of channels, of one image of one job.
struct Context {
  template <class T>
  const T* at(Offset offset) const {
    return uploaded<const T>(upload, offset);
  }
  uint8_t* image_of(const Planes& planes) const { return image_in(planes, image, upload, scratch); }

  uint64_t upload;
  uint64_t scratch;
  const JobRecord* job;
  int64_t image;
  uint8_t* source;
  int first_channel;
};

/// For a saturating cast, `a` and `b` are the dtype's range.
inline Value cast(const StepRecord& step, Value value) {
  if (step.flag) {
    const auto low = static_cast<Value>(step.a), high = static_cast<Value>(step.b);
    value = value != value ? 0 : value < low ? low : high < value ? high : value;
    if (!step.second_flag) value = std::rint(value);
  }
  return represent(value, step.output);
}

template <class T>
T calculate(const StepRecord& step, T value, T other) {
  const T result = step.function == 0   ? value + other
                   : step.function == 1 ? value - other
                   : step.function == 2 ? value * other
                                        : value / other;
  return represent(step.function == 3 && !is_floating(step.input) ? std::floor(result) : result,
                   step.input);
}

/// The host has rounded the constants as the dtype asks. A float32 operation gives what a rounded
/// float64 one does.
inline Value arithmetic(const StepRecord& step, Value value, double other) {
  if (kLean || step.input == DType::float32) return calculate<float>(step, value, other);
  return calculate<double>(step, value, other);
}

__noinline__ inline double curve(const StepRecord& step, double value) {
  switch (step.function) {
    case 0: return represent(value < step.a ? step.a : step.b < value ? step.b : value, step.input);
    case 1: return std::floor(value);
    case 2: return ::trunc(value);
    case 3: return represent(::pow(value, step.a), step.input);
    default: return value < step.a ? value : represent(step.b - value, step.input);
  }
}

inline void premultiply(const StepRecord& step, Pixel& pixel) {
  const auto alpha = static_cast<int>(channel_of(pixel, step.input_channels - 1));
  for_channels(step.input_channels - 1, [&](int c) {
    const auto colour = static_cast<int>(pixel.v[c]);
    const int undone = alpha == 0 ? colour : 255 * colour / alpha;
    pixel.v[c] = !step.flag ? (colour * alpha + 127) / 255 : undone < 255 ? undone : 255;
  });
}

/// `read(k)` gives the input's channel k.
template <class Read>
__forceinline__ Pixel mixed_channels(const Context& context, const StepRecord& step, Read read) {
  Pixel pixel{};
  const double* weights = context.at<double>(step.values);
  const bool in_doubles = kHasDoubles && step.input == DType::float64;
  for_channels(step.output_channels - context.first_channel, [&](int c) {
    const int row = context.first_channel + c;
    Value sum = weights[step.output_channels * step.input_channels + row];
#pragma unroll 1
    for (int k = 0; k < step.input_channels; ++k) {
      const double weight = weights[row * step.input_channels + k];
      const Value value = read(k);
      sum = in_doubles ? sum + value * weight : std::fma(Real(value), Real(weight), Real(sum));
    }
    pixel.v[c] = sum;
  });
  return pixel;
}

__noinline__ inline Value operand_at(const Planes& planes, uint8_t* image, int c, int y, int x) {
  return load<Value>(element_in(planes, image, planes.channels == 1 ? 0 : c, y, x), planes.dtype);
}

__noinline__ inline Value combined(const StepRecord& step, Value value, Value other, Value second) {
  const graph::Combine combine{graph::Combine::Function(step.function), graph::Rule(step.rule),
                               step.a, step.flag};
  if (kHasDoubles && step.input == DType::float64)
    return precise::apply_combine(combine, value, other, second);
  return apply_combine(combine, value, other, second);
}

__noinline__ inline std::array<Value, 3> by_formula(const StepRecord& step, Value r, Value g, Value b) {
  const graph::ColorFormula op{graph::ColorFormula::Function(step.function), graph::Rule(step.rule),
                               step.a, step.flag};
  const auto values = [](auto p) { return std::array<Value, 3>{Value(p.r), Value(p.g), Value(p.b)}; };
  if (kHasDoubles && step.input == DType::float64)
    return values(precise::apply_formula(op, {r, g, b}));
  return values(apply_formula(op, {Real(r), Real(g), Real(b)}));
}

inline void apply_with_operand(const Context& context, const StepRecord& step, int y, int x,
                               Pixel& pixel) {
  const Planes& planes = *context.at<Planes>(step.operand);
  uint8_t* const image = context.image_of(planes);
  const auto operand = [&](int c, int row, int column) {
    return operand_at(planes, image, context.first_channel + c, row, column);
  };
  const int row = y - step.rows.start, column = x - step.columns.start;
  for_channels(step.output_channels - context.first_channel, [&](int c) {
    if (step.kind == StepKind::lookup_in_operand) {
      pixel.v[c] = operand(c, 0, static_cast<int>(pixel.v[c]));
    } else if (step.kind == StepKind::combine) {
      const Value other = step.second_flag ? operand(c, y, x) : operand(c, 0, 0);
      pixel.v[c] =
          combined(step, pixel.v[c], other, step.second_flag ? 0 : operand(c, 0, planes.width - 1));
    } else if (row >= 0 && row < step.rows.step && column >= 0 && column < step.columns.step) {
      pixel.v[c] = operand(c, row, column);
    }
  });
}

/// (y, x) is where the pixel is when it reaches this step.
inline void apply_point(const Context& context, const StepRecord& step, int y, int x,
                        Pixel& pixel) {
  const auto map = [&](auto function) {
    for_channels(step.output_channels - context.first_channel,
                 [&](int c) { pixel.v[c] = function(context.first_channel + c, pixel.v[c]); });
  };
  switch (step.kind) {
    case StepKind::remap: return;
    case StepKind::cast: return map([&](int, Value value) { return cast(step, value); });
    case StepKind::arithmetic:
      return map([&](int c, Value value) {
        return arithmetic(step, value, context.at<double>(step.values)[c]);
      });
    case StepKind::lookup:
      return map([&](int c, Value value) {
        return context.at<float>(step.values)[256 * c + static_cast<int>(value)];
      });
    case StepKind::select_channels:
      return map([&, in = pixel](int c, Value) {
        return channel_of(in, context.at<int>(step.values)[c]);
      });
    default: break;
  }
  if constexpr (!kLean) {
    if (step.kind == StepKind::curve)
      return map([&](int, Value value) { return curve(step, value); });
    if (step.kind == StepKind::premultiply) return premultiply(step, pixel);
    if (step.kind == StepKind::color_matrix) {
      pixel = mixed_channels(context, step, [&](int k) { return channel_of(pixel, k); });
      return;
    }
    if (step.kind != StepKind::color_formula) return apply_with_operand(context, step, y, x, pixel);
    if (context.first_channel != 0) return;
    const auto result = by_formula(step, pixel.v[0], pixel.v[1], pixel.v[2]);
    for_channels(3, [&](int c) { pixel.v[c] = result[c]; });
  }
}
