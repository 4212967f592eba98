#include "pyflame_vision/core/distributions.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <numbers>
#include <numeric>

namespace pyflame_vision {
namespace {

constexpr double kTurn = 2 * std::numbers::pi;
constexpr size_t kNormalBlock = 16;

double unit_double(Random& random) {
  return static_cast<double>(random.next_pair() & ((uint64_t{1} << 53) - 1)) * 0x1p-53;
}

double normal_double(Random& random) {
  if (const std::optional<double> spare = random.exchange_spare_normal(std::nullopt)) return *spare;
  const double angle = kTurn * unit_double(random);
  const double radius = std::sqrt(-2 * std::log1p(-unit_double(random)));
  random.exchange_spare_normal(radius * std::sin(angle));
  return radius * std::cos(angle);
}

// Marsaglia and Tsang (2000).
double gamma_variate(Random& random, double alpha) {
  const double boost = alpha < 1 ? std::pow(1 - unit_double(random), 1 / alpha) : 1;
  const double d = (alpha < 1 ? alpha + 1 : alpha) - 1.0F / 3;  // torch's third is a float.
  for (;;) {
    const double x = normal_double(random);
    const double root = 1 + x / std::sqrt(9 * d);
    if (root <= 0) continue;
    const double v = root * root * root;
    if (std::log(1 - unit_double(random)) < 0.5 * x * x + d * (1 - v + std::log(v)))
      return boost * d * v;
  }
}

// The two functions below are series, not library calls, so that the compiler can vectorise them
// and every machine gives the same bits.
float log_of_normal_float(float x) {
  const int32_t exponent =
      (std::bit_cast<int32_t>(x) - 0x3F3504F3) >> 23;  // Leaves sqrt(1/2)..sqrt(2).
  const auto mantissa = std::bit_cast<float>(std::bit_cast<int32_t>(x) - exponent * (1 << 23));
  const float s = (mantissa - 1) / (mantissa + 1);
  const float t = s * s;
  const float series = 2 + t * (2.0F / 3 + t * (2.0F / 5 + t * (2.0F / 7 + t * (2.0F / 9))));
  return static_cast<float>(exponent) * std::numbers::ln2_v<float> + s * series;
}

// sin(2 pi turns), for turns in [-1/4, 1/4].
float sine_of_turns(float turns) {
  const float x = turns * static_cast<float>(kTurn);
  const float t = x * x;
  const float tail = 1.0F / 362880 - t * (1.0F / 39916800);
  return x * (1 - t * (1.0F / 6 - t * (1.0F / 120 - t * (1.0F / 5040 - t * tail))));
}

// Box and Muller: the first half of a block gives the radii and the second the angles.
void to_normal(float* block) {
  constexpr size_t kHalf = kNormalBlock / 2;
#pragma GCC unroll 1
  for (size_t i = 0; i < kHalf; ++i) {
    const float radius = std::sqrt(std::abs(2 * log_of_normal_float(1 - block[i])));
    const float past_half = block[i + kHalf] - 0.5F;
    const float beyond_quarter = std::abs(past_half) - 0.25F;
    block[i] = radius * sine_of_turns(beyond_quarter);
    block[i + kHalf] =
        -radius * std::copysign(sine_of_turns(0.25F - std::abs(beyond_quarter)), past_half);
  }
}

}  // namespace

void fill_unit(Random& random, std::span<float> values) {
  std::array<uint32_t, 1024> words;
  for (size_t start = 0; start < values.size(); start += words.size()) {
    const size_t count = std::min(words.size(), values.size() - start);
    random.fill_words({words.data(), count});
    for (size_t i = 0; i < count; ++i)
      values[start + i] = static_cast<float>(static_cast<int32_t>(words[i] & 0xFFFFFF)) * 0x1p-24F;
  }
}

void fill_normal(Random& random, std::span<float> values) {
  if (values.size() < kNormalBlock) {
    for (float& value : values) value = static_cast<float>(normal_double(random));
    return;
  }
  fill_unit(random, values);
  for (size_t start = 0; start + kNormalBlock <= values.size(); start += kNormalBlock)
    to_normal(&values[start]);
  if (values.size() % kNormalBlock == 0) return;
  fill_unit(random, values.last(kNormalBlock));
  to_normal(values.last(kNormalBlock).data());
}

std::vector<float> dirichlet(Random& random, double alpha, int count) {
  std::vector<double> gammas(count);
  for (double& value : gammas)
    value = std::max(gamma_variate(random, static_cast<float>(alpha)),
                     std::numeric_limits<double>::min());
  const double total = std::accumulate(gammas.begin(), gammas.end(), 0.0);
  std::vector<float> shares(count);
  for (int i = 0; i < count; ++i)
    shares[i] = std::clamp(static_cast<float>(gammas[i] / total), std::numeric_limits<float>::min(),
                           std::nextafter(1.0F, 0.0F));
  return shares;
}

int weighted_index(Random& random, std::span<const double> weights) {
  // Each index waits an exponential time at the rate of its weight, and the first to come wins.
  std::vector<double> speeds;
  speeds.reserve(weights.size());
  for (const double weight : weights)
    speeds.push_back(
        weight / std::max(-std::log1p(-unit_double(random)), std::numeric_limits<double>::min()));
  return static_cast<int>(std::max_element(speeds.begin(), speeds.end()) - speeds.begin());
}

}  // namespace pyflame_vision
