#include "pyflame_vision/data/batch.h"

#include <mutex>

#include "pyflame_vision/core/limits.h"
#include "pyflame_vision/core/threads.h"
#include "pyflame_vision/runtime/evaluate.h"

namespace pyflame_vision::data {
namespace {

using Paths = std::vector<std::string>;

template <class Work>
void for_sample(const Paths& paths, int64_t index, Work work) {
  try {
    work();
  } catch (const Error& error) {
    const std::string text = error.what();
    const bool names_file = text.find(paths[index]) != std::string::npos;
    throw SampleError(names_file ? text : paths[index] + ": " + text, index,
                      std::current_exception());
  }
}

Image open_picture(const std::string& path, const io::ReadOptions& options) {
  Image image = io::open_image(path, options);
  image.kind = Kind::picture;
  return image;
}

/// Takes samples from any thread. The first to arrive gives the batch its shape.
class BatchBuilder {
 public:
  explicit BatchBuilder(int64_t count) : entries_(count) {
    limits().max_batch_size.check("load_batch", "the batch size", count);
  }

  void evaluate_at(int64_t index, const Image& image) {
    const Tensor place = place_for(index, image);
    evaluate_into(image, place);
    entries_[index] = {place, image.kind, image.mode};
  }

  Batch finish() && {
    Batch batch{uniform_ ? std::move(stacked_) : std::nullopt, {}};
    batch.samples.reserve(entries_.size());
    for (auto& entry : entries_) batch.samples.push_back(std::move(*entry));
    return batch;
  }

 private:
  Tensor place_for(int64_t index, const Image& image) {
    const std::lock_guard lock(mutex_);
    if (!stacked_)
      stacked_ = Tensor::empty(Dims{std::ssize(entries_)} + image.shape(), image.dtype());
    Tensor place = stacked_->select(0, index);
    if (place.shape() == image.shape() && place.dtype() == image.dtype()) return place;
    uniform_ = false;
    return Tensor::empty(image.shape(), image.dtype());
  }

  std::vector<std::optional<Batch::Entry>> entries_;
  std::mutex mutex_;
  std::optional<Tensor> stacked_;
  bool uniform_ = true;
};

}  // namespace

Batch BatchJob::run(const Paths& paths, const BatchKey& key) const {
  BatchBuilder builder(std::ssize(paths));
  parallel_for(std::ssize(paths), [&](int64_t i) {
    for_sample(paths, i, [&] {
      SampleStream stream(key.seed, key.epoch, key.position + i);
      builder.evaluate_at(i, transform(open_picture(paths[i], options), stream));
    });
  });
  return std::move(builder).finish();
}

Batch BatchJob::run(const Paths& paths, const RandomLender& lend) const {
  const int64_t count = std::ssize(paths);
  BatchBuilder builder(count);
  std::vector<std::optional<Image>> images(count);
  parallel_for(count, [&](int64_t i) {
    for_sample(paths, i, [&] { images[i] = open_picture(paths[i], options); });
  });
  lend([&](Random& random) {
    for (int64_t i = 0; i < count; ++i)
      for_sample(paths, i, [&] { images[i] = transform(std::move(*images[i]), random); });
  });
  parallel_for(count, [&](int64_t i) {
    for_sample(paths, i, [&] { builder.evaluate_at(i, *images[i]); });
    images[i].reset();
  });
  return std::move(builder).finish();
}

std::vector<int64_t> epoch_order(int64_t count, uint64_t seed, uint64_t epoch) {
  return Generator(SampleStream(seed, epoch, kOrderPosition).next_seed()).permutation(count);
}

}  // namespace pyflame_vision::data
