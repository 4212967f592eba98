#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "pyflame_vision/nn/value.h"

namespace pyflame_vision::nn {

/// The working memory of plans: one arena for each run in progress, kept for the next, and as large
/// as the largest plan that used it. Copies share the arenas.
class Arenas {
 public:
  Arenas();

 private:
  friend class Plan;
  struct Pool;
  std::shared_ptr<Pool> pool_;
};

/// Computes `outputs` from `inputs`, for their shapes. Making it folds batch norms, packs weights,
/// fuses biases, residuals and activations into their layers, and lays all else out in one arena.
/// Running it allocates only the outputs. Any number of threads may run one at once.
class Plan {
 public:
  Plan(std::span<const Value> inputs, std::span<const Value> outputs, Arenas arenas = {});

  /// The inputs may be of any floating-point dtype; the outputs are contiguous float32.
  std::vector<Tensor> run(std::span<const Tensor> inputs) const;

  /// Its steps, one to a line.
  std::string explain() const;
  /// Twice the multiply-adds of the layers as they are defined, however they are computed.
  int64_t flops() const;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

/// What one core reaches on multiply-adds alone, in FLOP/s: the ceiling for any direct convolution.
double measure_peak_flops();

}  // namespace pyflame_vision::nn
