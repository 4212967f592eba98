#include "pyflame_vision/data/batch.h"

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cstring>
#include <mutex>

#include "pyflame_vision/core/limits.h"
#include "pyflame_vision/core/threads.h"
#include "pyflame_vision/cuda/cuda.h"
#include "runtime/image_queue.h"

namespace pyflame_vision::data {
namespace {

/// Not so for a lack of memory or descriptors, a failure of the GPU, or a bug of ours.
bool is_fault_of_sample(const Error& error) {
  if (const auto* file = dynamic_cast<const FileError*>(&error))
    return file->code != EMFILE && file->code != ENFILE && file->code != ENOMEM;
  return dynamic_cast<const cuda::CudaError*>(&error) == nullptr &&
         dynamic_cast<const InternalError*>(&error) == nullptr;
}

/// Takes samples from any thread. The first to arrive gives the batch its shape.
class BatchBuilder {
 public:
  BatchBuilder(std::span<const BatchItem> items, const BatchOptions& options)
      : items_(items), options_(options), queue_(options.device) {
    limits().max_batch_size.check("load_batch", "the batch size", std::ssize(items));
    slots_.resize(items.size());
  }

  void for_each_sample(const std::function<void(int64_t)>& work) const {
    if (!queue_.in_order()) return parallel_for(std::ssize(slots_), work);
    for (int64_t i = 0; i < std::ssize(slots_); ++i) work(i);
  }

  Image open(int64_t index) const { return items_[index].job->reader.open(items_[index].input); }

  /// Runs one stage of a sample that has not failed, and keeps its time and its error.
  template <class Work>
  void attempt(int64_t index, Work work) {
    Slot& slot = slots_[index];
    if (slot.failure) return;
    if (options_.poll) options_.poll();
    const TimeSpent before = time_spent();
    double whole = 0;
    try {
      const Stopwatch stopwatch(whole);
      work();
    } catch (const Error& error) {
      const std::string text = error.what(), name = printable(name_of(items_[index].input));
      slot.failure.emplace(text.find(name) != std::string::npos ? text : name + ": " + text, index,
                           std::current_exception());
      if (!options_.skip_errors || !is_fault_of_sample(error)) throw *slot.failure;
    }
    const double reading = time_spent().reading - before.reading;
    const double decoding = time_spent().decoding - before.decoding;
    slot.time += {reading, decoding, whole - reading - decoding};
  }

  void evaluate_at(int64_t index, const Image& image) {
    // Samples that come in order are packed as they come, so that skipped ones leave no gap.
    const Tensor place = place_for(queue_.in_order() ? added_.load() : index, image);
    queue_.add(image, place);
    ++added_;
    slots_[index].entry = {place, image.kind, image.mode};
  }

  Batch finish() && {
    queue_.finish();
    Batch batch;
    batch.samples.reserve(slots_.size());
    for (Slot& slot : slots_) {
      batch.time += slot.time;
      if (slot.failure)
        batch.skipped.push_back(std::move(*slot.failure));
      else
        batch.samples.push_back(std::move(*slot.entry));
    }
    batch.time.transforming = std::max(batch.time.transforming, 0.0);
    if (uniform_ && !batch.samples.empty()) batch.stacked = closed_up(batch.samples);
    return batch;
  }

 private:
  struct Slot {
    std::optional<Batch::Entry> entry;
    std::optional<SampleError> failure;
    TimeSpent time;
  };

  Tensor place_for(int64_t index, const Image& image) {
    const std::lock_guard lock(mutex_);
    if (!stacked_)
      stacked_ = empty_on(options_.device, Dims{std::ssize(slots_)} + image.shape(), image.dtype());
    Tensor place = stacked_->select(0, index);
    if (place.shape() == image.shape() && place.dtype() == image.dtype()) return place;
    uniform_ = false;
    return empty_on(options_.device, image.shape(), image.dtype());
  }

  /// Moves samples into the places of skipped ones.
  Tensor closed_up(std::vector<Batch::Entry>& samples) const {
    if (samples.size() == slots_.size()) return *stacked_;
    for (int64_t i = 0; i < std::ssize(samples); ++i) {
      const Tensor place = stacked_->select(0, i);
      if (place.begin() == samples[i].pixels.begin()) continue;
      std::memmove(place.bytes(), samples[i].pixels.bytes(), place.end() - place.begin());
      samples[i].pixels = place;
    }
    return stacked_->narrow(0, 0, std::ssize(samples));
  }

  std::span<const BatchItem> items_;
  const BatchOptions& options_;
  std::vector<Slot> slots_;
  std::mutex mutex_;
  std::optional<Tensor> stacked_;
  bool uniform_ = true;
  ImageQueue queue_;
  std::atomic<int64_t> added_ = 0;
};

}  // namespace

Batch load_batch(std::span<const BatchItem> items, const BatchKey& key,
                 const BatchOptions& options) {
  BatchBuilder builder(items, options);
  builder.for_each_sample([&](int64_t i) {
    builder.attempt(i, [&] {
      SampleStream stream(key.seed, key.epoch, key.position + i * key.step);
      builder.evaluate_at(i, items[i].job->transform(builder.open(i), stream));
    });
  });
  return std::move(builder).finish();
}

Batch load_batch(std::span<const BatchItem> items, const RandomLender& lend,
                 const BatchOptions& options) {
  const int64_t count = std::ssize(items);
  BatchBuilder builder(items, options);
  std::vector<std::optional<Image>> images(count);
  parallel_for(count, [&](int64_t i) { builder.attempt(i, [&] { images[i] = builder.open(i); }); });
  lend([&](Random& random) {
    for (int64_t i = 0; i < count; ++i)
      builder.attempt(i,
                      [&] { images[i] = items[i].job->transform(std::move(*images[i]), random); });
  });
  builder.for_each_sample([&](int64_t i) {
    builder.attempt(i, [&] { builder.evaluate_at(i, *images[i]); });
    images[i].reset();
  });
  return std::move(builder).finish();
}

Batch BatchJob::run(std::span<const Input> inputs, const BatchKey& key,
                    const BatchOptions& options) const {
  std::vector<BatchItem> items;
  items.reserve(inputs.size());
  for (const Input& input : inputs) items.push_back({input, this});
  return load_batch(items, key, options);
}

std::vector<int64_t> epoch_order(int64_t count, uint64_t seed, uint64_t epoch) {
  return Generator(SampleStream(seed, epoch, kOrderPosition).next_seed()).permutation(count);
}

}  // namespace pyflame_vision::data
