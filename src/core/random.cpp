#include "pyflame_vision/core/random.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

#include "core/fork_safe_mutex.h"
#include "pyflame_vision/core/error.h"
#include "pyflame_vision/core/limits.h"

namespace pyflame_vision {
namespace {

// SplitMix64 (Steele, Lea and Flood, 2014).
constexpr uint64_t kGoldenGamma = 0x9E3779B97F4A7C15;

uint64_t mix(uint64_t value) {
  value = (value ^ (value >> 30)) * 0xBF58476D1CE4E5B9;
  value = (value ^ (value >> 27)) * 0x94D049BB133111EB;
  return value ^ (value >> 31);
}

uint64_t entropy() {
  std::random_device device;
  return (uint64_t{device()} << 32) | device();
}

// In three stretches with no wrapping inside, so that the loops vectorise.
void twist(std::array<uint32_t, TwisterState::kWords>& words) {
  constexpr int kWords = TwisterState::kWords;
  constexpr int kLag = 397;
  const auto renew = [&](int i, int following, int lagged) {
    const uint32_t joined = (words[i] & 0x80000000U) | (words[following] & 0x7FFFFFFFU);
    words[i] = words[lagged] ^ (joined >> 1) ^ (-(joined & 1) & 0x9908B0DFU);
  };
  for (int i = 0; i < kWords - kLag; ++i) renew(i, i + 1, i + kLag);
  for (int i = kWords - kLag; i < kWords - 1; ++i) renew(i, i + 1, i + kLag - kWords);
  renew(kWords - 1, 0, kLag - 1);
}

Generator* const shared_generator = new Generator;

}  // namespace

void Random::fill_words(std::span<uint32_t> words) {
  for (uint32_t& word : words) word = next_word();
}

float Random::log_uniform(double low, double high) {
  return std::exp(uniform(std::log(static_cast<float>(low)), std::log(static_cast<float>(high))));
}

uint64_t Random::next_pair() {
  const uint64_t high = next_word();
  return (high << 32) | next_word();
}

float Random::unit() { return static_cast<float>(next_word() & 0xFFFFFF) * 0x1p-24F; }

float Random::uniform(double low, double high) {
  const auto from = static_cast<float>(low);
  return std::fma(unit(), static_cast<float>(high) - from, from);
}

int64_t Random::integer(int64_t low, int64_t high) {
  if (low >= high) fail("randint", "the range [", low, ", ", high, ") is empty");
  const uint64_t range = static_cast<uint64_t>(high) - static_cast<uint64_t>(low);
  const uint64_t bits = range >= (1U << 28) ? next_pair() : next_word();
  return static_cast<int64_t>(static_cast<uint64_t>(low) + bits % range);
}

std::vector<int64_t> Random::permutation(int64_t count) {
  if (count < 0) fail("randperm", "the count is ", count, "; it cannot be negative");
  limits().max_dataset_size.check("randperm", "the count", count);
  std::vector<int64_t> order(count);
  std::iota(order.begin(), order.end(), 0);
  for (int64_t i = 0; i + 1 < count; ++i) std::swap(order[i], order[i + next_word() % (count - i)]);
  return order;
}

// <random> has this generator, but hides the state that torch and we must hand back and forth.
TwisterState TwisterState::seeded(uint64_t seed) {
  TwisterState state;
  state.words[0] = static_cast<uint32_t>(seed);
  for (uint32_t i = 1; i < kWords; ++i)
    state.words[i] = 1812433253U * (state.words[i - 1] ^ (state.words[i - 1] >> 30)) + i;
  return state;
}

uint32_t TwisterState::next() {
  uint32_t word = 0;
  fill({&word, 1});
  return word;
}

void TwisterState::fill(std::span<uint32_t> out) {
  while (!out.empty()) {
    if (position >= kWords) {
      twist(words);
      position = 0;
    }
    const auto count = static_cast<int>(std::min<size_t>(out.size(), kWords - position));
    std::transform(&words[position], words.data() + position + count, out.begin(),
                   [](uint32_t word) { return tempered(word); });
    position += count;
    out = out.subspan(count);
  }
}

Generator::Generator() : Generator(entropy()) {}

void Generator::manual_seed(uint64_t seed) {
  const auto lock = ForkSafeMutex<Generator>::lock();
  seed_ = seed;
  state_ = TwisterState::seeded(seed);
}

uint64_t Generator::initial_seed() const {
  const auto lock = ForkSafeMutex<Generator>::lock();
  return seed_;
}

TwisterState Generator::state() const {
  const auto lock = ForkSafeMutex<Generator>::lock();
  return state_;
}

void Generator::set_state(const TwisterState& state) {
  if (state.position < 0 || state.position > TwisterState::kWords)
    fail("Generator", "position ", state.position, " is not that of an MT19937 state");
  const auto lock = ForkSafeMutex<Generator>::lock();
  state_ = state;
}

uint32_t Generator::next_word() {
  const auto lock = ForkSafeMutex<Generator>::lock();
  return state_.next();
}

void Generator::fill_words(std::span<uint32_t> words) {
  const auto lock = ForkSafeMutex<Generator>::lock();
  state_.fill(words);
}

std::optional<double> Generator::exchange_spare_normal(std::optional<double> spare) {
  const auto lock = ForkSafeMutex<Generator>::lock();
  return std::exchange(state_.spare_normal, spare);
}

Generator& default_generator() { return *shared_generator; }

SampleStream::SampleStream(uint64_t seed, uint64_t epoch, uint64_t position)
    : counter_(mix(mix(mix(seed + kGoldenGamma) + epoch) + position)) {}

uint32_t SampleStream::next_word() {
  counter_ += kGoldenGamma;
  return static_cast<uint32_t>(mix(counter_) >> 32);
}

}  // namespace pyflame_vision
