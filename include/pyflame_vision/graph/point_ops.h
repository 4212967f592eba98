#pragma once

// Point ops that treat each value alone, or with its alpha. The scalar definitions here are the
// specification: the reference back end and the table builder run them, and vector kernels must
// give the same bits. Values travel as doubles, which hold every dtype exactly (int64 up to 2^53).

#include <algorithm>
#include <array>
#include <cstdint>
#include <functional>
#include <iosfwd>
#include <memory>
#include <vector>

#include "pyflame_vision/graph/image_spec.h"
#include "pyflame_vision/graph/plan_cache.h"

namespace pyflame_vision::graph {

/// An op that treats each value alone. On 8-bit input, a run of these folds into a table.
template <class Op>
concept PerChannel = requires(const Op& op, CacheKey& key) {
  op.map(0.0, 0, DType::uint8);
  op.identify(key);
};

struct Cast {
  DType dtype;
  /// Clamp to an integer dtype's range and round ties to even, instead of truncating and wrapping.
  bool saturate = false;
  /// With `saturate`: clamp, but still truncate.
  bool truncate = false;

  ImageSpec output(const ImageSpec& input) const { return {input.channels, input.size, dtype}; }
  double map(double value, int channel, DType input) const;
  void identify(CacheKey& key) const { key.add(dtype, saturate, truncate); }
};

/// Combines each value with a constant, and rounds once to the image's dtype.
struct Arithmetic {
  enum class Operator : uint8_t { add, subtract, multiply, divide };

  Operator op;
  /// One for all channels, or one for each. On float32 images they are rounded to float32 first.
  std::vector<double> constants;

  double constant(int channel) const { return constants[constants.size() == 1 ? 0 : channel]; }
  ImageSpec output(const ImageSpec& input) const;
  double map(double value, int channel, DType input) const;
  void identify(CacheKey& key) const { key.add(op, constants); }
};

/// A fixed function of each value, rounded once to the image's dtype.
struct Curve {
  enum class Function : uint8_t {
    /// To [a, b].
    clamp,
    floor,
    truncate,
    /// To the power a.
    power,
    /// Values from a up become b minus themselves.
    invert_from,
  };

  Function function;
  double a = 0;
  double b = 0;

  ImageSpec output(const ImageSpec& input) const { return input; }
  double map(double value, int channel, DType input) const;
  void identify(CacheKey& key) const { key.add(function, a, b); }
};

/// y = (x scale + offset) gain. Each factor is a high and a low float, applied as
/// fma(v, high, v low), which can stand in for a division.
struct AffineForm {
  float scale_high = 1;
  float scale_low = 0;
  float offset = 0;
  float gain_high = 1;
  float gain_low = 0;

  float operator()(float value) const;
};

/// 256 results per channel, as uint8 or float32.
struct LookupTable {
  static constexpr int kEntries = 256;

  DType dtype = DType::uint8;
  std::vector<std::array<float, kEntries>> channels;
  /// One per channel where it gives every entry to the bit (arithmetic beats a gather), else none.
  std::vector<AffineForm> forms;
  /// What the table stands for. Only `explain` asks, so the text is made then.
  std::function<std::string()> name;

  size_t bytes() const { return channels.size() * sizeof(channels[0]); }
};

/// Replaces each uint8 value by its table entry.
struct Lookup {
  std::shared_ptr<const LookupTable> table;

  ImageSpec output(const ImageSpec& input) const;
  double map(double value, int channel, DType input) const;
  void identify(CacheKey& key) const;
};

/// Multiplies uint8 colours by the last channel, or undoes that, with Pillow's rounding.
struct Premultiply {
  bool undo = false;

  uint8_t apply(int colour, int alpha) const {
    if (!undo) return static_cast<uint8_t>((colour * alpha + 127) / 255);
    return static_cast<uint8_t>(alpha == 0 ? colour : std::min(255 * colour / alpha, 255));
  }
  ImageSpec output(const ImageSpec& input) const;
};

std::ostream& operator<<(std::ostream& out, const Cast& op);
std::ostream& operator<<(std::ostream& out, const Arithmetic& op);
std::ostream& operator<<(std::ostream& out, const Curve& op);
std::ostream& operator<<(std::ostream& out, const Lookup& op);
std::ostream& operator<<(std::ostream& out, const Premultiply& op);

}  // namespace pyflame_vision::graph
