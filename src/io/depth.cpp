#include "io/depth.h"

#include <bit>
#include <cmath>
#include <cstring>
#include <limits>

#include "io/codec.h"

namespace pyflame_vision::io {
namespace {

/// A picture whose brightest level is below this is as good as blank.
constexpr double kDimmestWhite = 16;
/// Filters overshoot a range a little. That is clipped.
constexpr double kOvershoot = 1.25;
constexpr double kUndershoot = 0.125;

/// A level is `(value - black) * gain + rounding`, truncated and clipped.
struct LevelScale {
  double black = 0;
  double gain = 1;
  double rounding = 0;
};

constexpr LevelScale kLevelsAsTheyAre;
constexpr LevelScale kFromZeroToOne{0, 255, 0.5};

LevelScale top_bits_of(int bits) { return {0, std::ldexp(1.0, 8 - bits), 0}; }

template <class T>
T sample_at(const std::byte* address) {
  T value;
  std::memcpy(&value, address, sizeof(T));
  return value;
}

/// Calls `visit.operator()<T>(tensor)`, with floats of 16 bits widened.
template <class Visit>
auto with_sample_type(const Tensor& samples, Visit visit) {
  switch (samples.dtype()) {
    case DType::boolean:
    case DType::uint8: return visit.template operator()<uint8_t>(samples);
    case DType::int8: return visit.template operator()<int8_t>(samples);
    case DType::uint16: return visit.template operator()<uint16_t>(samples);
    case DType::int16: return visit.template operator()<int16_t>(samples);
    case DType::int32: return visit.template operator()<int32_t>(samples);
    case DType::int64: return visit.template operator()<int64_t>(samples);
    case DType::float32: return visit.template operator()<float>(samples);
    case DType::float64: return visit.template operator()<double>(samples);
    default: break;
  }
  const Tensor halves = samples.clone();
  const Tensor floats = Tensor::empty(samples.shape(), DType::float32);
  for (int64_t i = 0, count = halves.numel(); i < count; ++i)
    floats.data<float>()[i] =
        static_cast<float>(load_value(halves.bytes() + 2 * i, halves.dtype()));
  return visit.template operator()<float>(floats);
}

/// Interleaved samples as rows of one band: loops over those are vectorised.
Tensor as_long_rows(const Tensor& samples) {
  const Dims& shape = samples.shape();
  return samples.restrided({shape[0], shape[1] * shape[2], 1}, {samples.strides()[0], 1, 1});
}

bool is_interleaved(const Tensor& samples) {
  return samples.strides()[2] == 1 && samples.strides()[1] == samples.shape()[2];
}

/// Calls `visit(y, band, first, count, step)` for each row of each band. The step is in samples.
template <class Visit>
void for_each_run(const Tensor& samples, Visit visit) {
  for (int64_t y = 0; y < samples.shape()[0]; ++y) {
    for (int64_t c = 0; c < samples.shape()[2]; ++c) {
      const std::byte* first =
          samples.bytes() + y * samples.byte_stride(0) + c * samples.byte_stride(2);
      if (samples.strides()[1] == 1)
        visit(y, c, first, samples.shape()[1], std::integral_constant<int64_t, 1>());
      else
        visit(y, c, first, samples.shape()[1], samples.strides()[1]);
    }
  }
}

/// Integers that are in the order of the floats, so that the search for extremes is vectorised.
template <class Key>
Key in_order(Key bits) {
  return bits < 0 ? bits ^ std::numeric_limits<Key>::max() : bits;
}

template <class T>
ValueRange range_as(const Tensor& samples) {
  constexpr bool kIsFloat = std::is_floating_point_v<T>;
  using Key = std::conditional_t<kIsFloat, std::conditional_t<sizeof(T) == 4, int32_t, int64_t>, T>;
  constexpr Key kMost = std::numeric_limits<Key>::max();
  constexpr Key kLeast = std::numeric_limits<Key>::min();
  Key low = kMost;
  Key high = kLeast;
  for_each_run(samples, [&](int64_t, int64_t, const std::byte* in, int64_t count, auto step) {
    Key least = low;
    Key most = high;
    for (int64_t x = 0; x < count; ++x) {
      const Key bits = sample_at<Key>(in + x * step * int64_t{sizeof(T)});
      Key key = bits;
      Key skips = 0;
      if constexpr (kIsFloat) {
        constexpr Key kInfinity = std::bit_cast<Key>(std::numeric_limits<T>::infinity());
        key = in_order(bits);
        skips = -Key{(bits & kMost) >= kInfinity};
      }
      least = std::min(least, static_cast<Key>((key & ~skips) | (kMost & skips)));
      most = std::max(most, static_cast<Key>((key & ~skips) | (kLeast & skips)));
    }
    low = least;
    high = most;
  });
  if (low > high) return {0, 0};
  if constexpr (kIsFloat)
    return {std::bit_cast<T>(in_order(low)), std::bit_cast<T>(in_order(high))};
  else
    return {static_cast<double>(low), static_cast<double>(high)};
}

bool are_whole_numbers(const Tensor& samples) {
  bool are_whole = true;
  for_each_run(samples, [&](int64_t, int64_t, const std::byte* in, int64_t count, int64_t step) {
    for (int64_t x = 0; x < count && are_whole; ++x) {
      const double value = load_value(in + x * step * size_of(samples.dtype()), samples.dtype());
      are_whole = std::isnan(value) || value == std::floor(value);
    }
  });
  return are_whole;
}

std::optional<LevelScale> usual_scale(const Tensor& samples, ValueRange found, int bits) {
  const auto [low, high] = found;
  if (low < -kUndershoot * high) return std::nullopt;
  if (is_floating(samples.dtype())) {
    if (high <= kOvershoot) return kFromZeroToOne;
    if (high < 256 && (high >= kDimmestWhite || are_whole_numbers(samples)))
      return kLevelsAsTheyAre;
    return std::nullopt;
  }
  if (high <= 255) return kLevelsAsTheyAre;
  if (bits <= 16) return top_bits_of(bits);
  // Wider integers mostly hold 16-bit levels, or counts that have no white.
  for (const int depth : {16, bits})
    if (high <= std::ldexp(1.0, depth) - 1 && high >= std::ldexp(kDimmestWhite, depth - 8))
      return top_bits_of(depth);
  return std::nullopt;
}

LevelScale colour_scale(const Tensor& colours, int bits) {
  // One high value settles it for these, and the first row mostly has one.
  if (colours.dtype() == DType::uint16 && bits <= 16 &&
      finite_range(colours.narrow(0, 0, 1)).second > 255)
    return top_bits_of(bits);
  const ValueRange found = finite_range(colours);
  if (const std::optional<LevelScale> scale = usual_scale(colours, found, bits)) return *scale;
  throw UnknownRange(concat("its ", colours.dtype(), " values run from ", found.first, " to ",
                            found.second,
                            ", which fits no usual range of levels. State black and white, as in "
                            "open_image(file, value_range=(",
                            found.first, ", ", found.second, ")), or read it in mode UNCHANGED"));
}

LevelScale alpha_scale(const Tensor& alpha, int bits, bool are_colours_levels) {
  const double high = finite_range(alpha).second;
  if (is_floating(alpha.dtype())) return high <= kOvershoot ? kFromZeroToOne : kLevelsAsTheyAre;
  return are_colours_levels && high <= 255 ? kLevelsAsTheyAre : top_bits_of(bits);
}

template <class T>
void scale_as(const Tensor& samples, LevelScale scale, const Tensor& levels) {
  using Real = std::conditional_t<sizeof(T) <= 2 || std::is_same_v<T, float>, float, double>;
  const auto black = static_cast<Real>(scale.black);
  const auto gain = static_cast<Real>(scale.gain);
  const auto rounding = static_cast<Real>(scale.rounding);
  const int64_t out_step = levels.strides()[1];
  for_each_run(samples, [=](int64_t y, int64_t c, const std::byte* in, int64_t count, auto step) {
    uint8_t* __restrict out = levels.data<uint8_t>() + y * levels.strides()[0] + c;
    if constexpr (std::is_same_v<T, uint16_t>) {
      if (black == 0 && rounding == 0 && gain == Real{1} / 256) {  // The commonest by far.
        for (int64_t x = 0; x < count; ++x)
          out[x * out_step] = static_cast<uint8_t>(sample_at<T>(in + x * step * 2) >> 8);
        return;
      }
    }
    for (int64_t x = 0; x < count; ++x) {
      const auto value = static_cast<Real>(sample_at<T>(in + x * step * int64_t{sizeof(T)}));
      const Real level = (value - black) * gain + rounding;
      const Real lit = level > 0 ? level : 0;  // A NaN is black.
      out[x * out_step] = static_cast<uint8_t>(static_cast<int>(lit < 255 ? lit : 255));
    }
  });
}

void scale_into(const Tensor& samples, LevelScale scale, const Tensor& levels) {
  const bool is_flat = is_interleaved(samples) && is_interleaved(levels);
  with_sample_type(is_flat ? as_long_rows(samples) : samples, [&]<class T>(const Tensor& typed) {
    scale_as<T>(typed, scale, is_flat ? as_long_rows(levels) : levels);
  });
}

}  // namespace

ValueRange finite_range(const Tensor& samples) {
  if (samples.ndim() != 3) fail("finite_range", "it takes 3 axes, got shape ", samples.shape());
  return with_sample_type(is_interleaved(samples) ? as_long_rows(samples) : samples,
                          []<class T>(const Tensor& typed) { return range_as<T>(typed); });
}

Tensor to_eight_bits(const Tensor& samples, int colours, int bits,
                     const std::optional<ValueRange>& stated) {
  const Tensor picture = samples.narrow(2, 0, colours);
  const LevelScale scale =
      stated ? LevelScale{stated->first, 255 / (stated->second - stated->first), 0.5}
             : colour_scale(picture, bits);
  Tensor levels = Tensor::empty(samples.shape(), DType::uint8);
  scale_into(picture, scale, levels.narrow(2, 0, colours));
  if (samples.shape()[2] > colours) {
    const Tensor alpha = samples.narrow(2, colours, 1);
    scale_into(alpha, alpha_scale(alpha, bits, scale.gain >= 1), levels.narrow(2, colours, 1));
  }
  return levels;
}

std::string mode_of_samples(const Tensor& samples) {
  const int64_t bands = samples.shape()[2];
  const DType dtype = samples.dtype();
  if (bands == 1 && dtype == DType::uint16) return "I;16";
  if (bands == 1 && dtype == DType::int32) return "I";
  if (bands == 1 && dtype == DType::float32) return "F";
  const bool is_named = bands <= 4 && (dtype == DType::uint8 || dtype == DType::uint16);
  return is_named ? pillow_mode_for(static_cast<int>(bands)) : "";
}

}  // namespace pyflame_vision::io
