#pragma once

// Point ops that read more than one value: the other channels, or a second image. They are data;
// their arithmetic is in the back ends' shared formulas. Floats are float32 or float64.

#include <cstdint>
#include <iosfwd>
#include <vector>

#include "pyflame_vision/graph/image_spec.h"

namespace pyflame_vision::graph {

/// Whose order of operations to follow, where they round differently.
enum class Rule : uint8_t { v1, v2, pillow };

/// Output channel c is input channel `sources[c]`.
struct SelectChannels {
  std::vector<int> sources;

  ImageSpec output(const ImageSpec& input) const;
};

/// A function of R, G and B, as floats. Channels after the third pass through, except for `gray`.
struct ColorFormula {
  enum class Function : uint8_t { gray, saturation, hue, rgb_to_hsv, hsv_to_rgb };

  Function function;
  Rule rule = Rule::v2;
  /// The saturation factor, or the hue shift in turns.
  double amount = 0;
  /// Whether the values are whole levels, so that gray is one too.
  bool integral = false;

  ImageSpec output(const ImageSpec& input) const;
};

/// As floats: out[r] = offsets[r] + the sum over c of weights[r * channels + c] in[c].
struct ColorMatrix {
  std::vector<double> weights;
  std::vector<double> offsets;

  ImageSpec output(const ImageSpec& input) const;
};

/// A function of each float and the operand's. Operand axes of size 1 are broadcast.
struct Combine {
  enum class Function : uint8_t {
    add,
    multiply,
    /// amount * value + (1 - amount) * operand
    blend,
    /// The value is the sum of the 3x3 pixels around the operand, which is blended with their
    /// smoothed mean.
    sharpen,
    /// The operand is each channel's (min, max), which go to 0 and `amount`.
    stretch,
    divide,
  };

  Function function;
  Rule rule = Rule::v2;
  double amount = 0;
  bool integral = false;

  ImageSpec output(const ImageSpec& input, const ImageSpec& operand) const;
};

/// Replaces each uint8 value by its entry in the operand, [C, 1, 256].
struct LookupInOperand {
  ImageSpec output(const ImageSpec& input, const ImageSpec& operand) const;
};

/// Replaces `rect` by the operand, which has its size.
struct Paste {
  Rect rect;

  ImageSpec output(const ImageSpec& input, const ImageSpec& operand) const;
};

std::ostream& operator<<(std::ostream& out, const SelectChannels& op);
std::ostream& operator<<(std::ostream& out, const ColorFormula& op);
std::ostream& operator<<(std::ostream& out, const ColorMatrix& op);
std::ostream& operator<<(std::ostream& out, const Combine& op);
std::ostream& operator<<(std::ostream& out, const LookupInOperand& op);
std::ostream& operator<<(std::ostream& out, const Paste& op);

}  // namespace pyflame_vision::graph
