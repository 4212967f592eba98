#pragma once

#include <exception>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "pyflame_vision/core/error.h"
#include "pyflame_vision/io/decode.h"
#include "pyflame_vision/transforms/transform.h"

namespace pyflame_vision::data {

/// Where a batch stands in a run. Sample i draws from SampleStream(seed, epoch, position + i).
struct BatchKey {
  uint64_t seed = 0;
  uint64_t epoch = 0;
  uint64_t position = 0;
};

struct Batch {
  /// What each sample is, and its pixels.
  struct Entry {
    Tensor pixels;
    Kind kind;
    std::string mode;
  };

  /// The samples as one [N, ...] tensor, if they agree in shape and dtype.
  std::optional<Tensor> stacked;
  /// Views of `stacked` where that exists.
  std::vector<Entry> samples;
};

/// The failure of one sample. Its text names the file.
struct SampleError : Error {
  SampleError(const std::string& text, int64_t index, std::exception_ptr original)
      : Error(text), sample(index), cause(std::move(original)) {}

  /// The sample's index in the batch.
  int64_t sample;
  std::exception_ptr cause;
};

/// Reads, decodes and transforms files, and writes each straight into its place in a batch.
struct BatchJob {
  transforms::Transform transform;
  /// Files reach the transform as RGB pictures, as they do in torchvision's ImageFolder.
  io::ReadOptions options = {.mode = io::ImageReadMode::rgb};

  /// Each sample draws from its own stream, so the threads that run it do not matter.
  Batch run(const std::vector<std::string>& paths, const BatchKey& key) const;

  /// Samples draw in turn from one generator, as they would in a loop. `lend` is called once, after
  /// the headers are read and before any decoding.
  Batch run(const std::vector<std::string>& paths, const RandomLender& lend) const;
};

/// The stream that a loader's sampler draws from has this position, which no sample reaches.
inline constexpr uint64_t kOrderPosition = UINT64_MAX;

/// The order in which a shuffling loader visits `count` samples in an epoch.
std::vector<int64_t> epoch_order(int64_t count, uint64_t seed, uint64_t epoch);

}  // namespace pyflame_vision::data
