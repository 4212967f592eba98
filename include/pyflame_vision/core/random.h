#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <utility>
#include <vector>

namespace pyflame_vision {

/// A source of 32-bit words, and the draws made from them. Each draw uses words as torch does, so
/// the same words give torchvision's parameters.
class Random {
 public:
  virtual ~Random() = default;
  virtual uint32_t next_word() = 0;
  virtual void fill_words(std::span<uint32_t> words);
  /// Normal values come in pairs, and torch keeps the second for the next draw.
  virtual std::optional<double> exchange_spare_normal(std::optional<double> spare) {
    return std::exchange(spare_normal_, spare);
  }
  /// Called for a step that has its `own` generator. A source that must see every draw stays in
  /// the path by overriding this.
  virtual void yield_to(Random& own, const std::function<void(Random&)>& draw) { draw(own); }

  /// In [0, 1), as `torch.rand`.
  float unit();
  /// True with probability `p`, as `torch.rand(1) < p`.
  bool chance(double p) { return unit() < static_cast<float>(p); }
  /// In [low, high), as `Tensor.uniform_`.
  float uniform(double low, double high);
  /// The exponential of a uniform draw between the bounds' logarithms, in float32.
  float log_uniform(double low, double high);
  /// In [low, high), as `torch.randint`.
  int64_t integer(int64_t low, int64_t high);
  /// As `torch.randperm`.
  std::vector<int64_t> permutation(int64_t count);
  /// Two words, the high one first.
  uint64_t next_pair();
  /// A seed for another generator, as torch's loader and samplers draw theirs.
  uint64_t next_seed() { return next_pair() & INT64_MAX; }

 private:
  std::optional<double> spare_normal_;
};

/// Passes a generator to its argument, for one that can only be borrowed.
using RandomLender = std::function<void(const std::function<void(Random&)>&)>;

/// The state of an MT19937, open so that it can be exchanged with torch's.
struct TwisterState {
  static constexpr int kWords = 624;
  std::array<uint32_t, kWords> words{};
  int position = kWords;
  std::optional<double> spare_normal = {};

  static TwisterState seeded(uint64_t seed);
  /// What is drawn for one of the `words`.
  static constexpr uint32_t tempered(uint32_t word) {
    word ^= word >> 11;
    word ^= (word << 7) & 0x9D2C5680U;
    word ^= (word << 15) & 0xEFC60000U;
    return word ^ (word >> 18);
  }
  uint32_t next();
  void fill(std::span<uint32_t> out);
};

/// MT19937, seeded as `torch.manual_seed` seeds it. Threads may share one.
class Generator final : public Random {
 public:
  /// Seeded from the system's entropy.
  Generator();
  explicit Generator(uint64_t seed) { manual_seed(seed); }

  void manual_seed(uint64_t seed);
  uint64_t initial_seed() const;
  TwisterState state() const;
  void set_state(const TwisterState& state);
  uint32_t next_word() override;
  void fill_words(std::span<uint32_t> words) override;
  std::optional<double> exchange_spare_normal(std::optional<double> spare) override;

 private:
  uint64_t seed_ = 0;
  TwisterState state_;
};

/// What transforms draw from when they are given nothing else.
Generator& default_generator();

/// The private stream of one sample of one epoch. It costs nothing to make and depends on nothing
/// but its key, so it does not matter which thread loads the sample. For one thread at a time.
class SampleStream final : public Random {
 public:
  SampleStream(uint64_t seed, uint64_t epoch, uint64_t position);
  uint32_t next_word() override;

 private:
  uint64_t counter_;
};

}  // namespace pyflame_vision
