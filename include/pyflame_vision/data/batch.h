#pragma once

#include <exception>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "pyflame_vision/core/error.h"
#include "pyflame_vision/core/time_spent.h"
#include "pyflame_vision/data/reader.h"
#include "pyflame_vision/transforms/transform.h"

namespace pyflame_vision::data {

/// Where a batch stands in a run. Sample i draws from SampleStream(seed, epoch, position + i *
/// step).
struct BatchKey {
  uint64_t seed = 0;
  uint64_t epoch = 0;
  uint64_t position = 0;
  /// The number of ranks that take turns at an epoch's samples.
  uint64_t step = 1;
};

/// The failure of one sample. Its text names the file.
struct SampleError : Error {
  SampleError(const std::string& text, int64_t index, std::exception_ptr original)
      : Error(text), sample(index), cause(std::move(original)) {}

  /// The sample's index in the batch.
  int64_t sample;
  std::exception_ptr cause;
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
  /// The samples that were left out, in order.
  std::vector<SampleError> skipped;
  /// Summed over the threads that took part.
  TimeSpent time;
};

struct BatchOptions {
  /// Leaves out a sample that fails, instead of throwing its SampleError.
  bool skip_errors = false;
  /// Called before each sample, on any thread. It stops the batch by throwing.
  std::function<void()> poll = {};
  /// On a GPU, the caller's thread decodes what the transforms need into pinned memory, and the
  /// upload and the kernels go on a stream of their own. Whatever uses the batch waits for them.
  Device device = kCpu;
};

/// Reads, decodes and transforms images, and writes each straight into its place in a batch.
struct BatchJob {
  transforms::Transform transform;
  Reader reader = {};

  Batch run(std::span<const Input> inputs, const BatchKey& key,
            const BatchOptions& options = {}) const;
};

/// One sample of a batch that may mix datasets. The job must outlive it.
struct BatchItem {
  Input input;
  const BatchJob* job = nullptr;
};

/// Each sample draws from its own stream, so the threads that run it do not matter.
Batch load_batch(std::span<const BatchItem> items, const BatchKey& key,
                 const BatchOptions& options = {});

/// Samples draw in turn from one generator, as they would in a loop. `lend` is called once, after
/// the headers are read and before any decoding.
Batch load_batch(std::span<const BatchItem> items, const RandomLender& lend,
                 const BatchOptions& options = {});

/// The stream that a loader's sampler draws from has this position, which no sample reaches.
inline constexpr uint64_t kOrderPosition = UINT64_MAX;

/// The order in which a shuffling loader visits `count` samples in an epoch.
std::vector<int64_t> epoch_order(int64_t count, uint64_t seed, uint64_t epoch);

}  // namespace pyflame_vision::data
