#include "cerebras/probe.h"

#include "cerebras/planning/planner.h"

namespace pyflame_vision::cerebras {
namespace {

class TrialRandom final : public Random {
 public:
  /// With `eager`, half the words are 0, which applies a step however unlikely it is.
  TrialRandom(uint64_t seed, bool eager) : words_(seed), eager_(eager) {}

  uint32_t next_word() override {
    ++drawn_;
    const uint32_t word = words_.next_word();
    return eager_ && words_.next_word() % 2 == 0 ? 0 : word;
  }
  void yield_to(Random& /*own*/, const std::function<void(Random&)>& draw) override { draw(*this); }
  int64_t drawn() const { return drawn_; }

 private:
  Generator words_;
  bool eager_;
  int64_t drawn_ = 0;
};

}  // namespace

Tensor placeholder(const Dims& shape, DType dtype) {
  Tensor::checked_bytes(shape, dtype);
  Dims strides = shape;
  for (int axis = 0; axis < shape.size(); ++axis) strides[axis] = 0;
  const Tensor zero = Tensor::empty({1}, dtype);
  store_value(0, dtype, zero.bytes());
  return zero.restrided(shape, strides);
}

Image trial_of(const transforms::Transform& pipeline, const Image& input, uint64_t seed) {
  TrialRandom random(seed, /*eager=*/false);
  return pipeline(input, random);
}

KernelSet kernels_drawn(const transforms::Transform& pipeline, const Image& input,
                        const Room& room) {
  // Noise takes a word for each pixel, so large images get fewer trials.
  constexpr int kMostTrials = 1024, kFewestTrials = 4;
  constexpr int64_t kMostWords = 1 << 23;
  KernelSet kernels;
  include(kernels, Kernel::remap);  // It copies, where no step applies.
  int64_t words = 0;
  for (int trial = 0; trial < (words < kMostWords ? kMostTrials : kFewestTrials); ++trial) {
    TrialRandom random(trial, trial % 2 == 1);
    std::optional<Image> drawn;
    try {
      drawn = pipeline(input, random);
    } catch (const ValidationError&) {
      if (random.drawn() == 0) throw;  // Else it may be only this draw, which a run would refuse.
    }
    if (drawn && random.drawn() == 0) return kernels_of(drawn->graph, room);
    if (drawn) kernels |= kernels_of(drawn->graph, room);
    words += random.drawn();
  }
  return kernels;
}

}  // namespace pyflame_vision::cerebras
