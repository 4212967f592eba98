#include "pyflame_vision/transforms/transform.h"

#include "pyflame_vision/runtime/evaluate.h"

namespace pyflame_vision::transforms {

void Transform::apply(Sample& sample, const Call& outer) const {
  Random& random = outer.random;
  for (Image& image : sample.images)
    if (image.patch_size != 0) image = without_patch_store(std::move(image));
  if (api_ == Api::v1) {
    // v1 knows no tv_tensors: it sees plain tensors and returns them.
    for (Image& image : sample.images)
      if (image.kind >= Kind::image) image.kind = Kind::tensor;
  }
  const auto apply_with = [&](Random& source) {
    constexpr size_t kUsualNotes = 12;
    DrawLog::Notes notes;
    if (log_) notes.reserve(kUsualNotes);
    step_->apply(sample, {source, api_, log_ ? &notes : nullptr, outer.options});
    if (log_) log_->write(std::move(notes));
  };
  if (!lender_) return apply_with(random);
  lender_([&](Random& own) { random.yield_to(own, apply_with); });
}

Image Transform::operator()(Image image, Random& random) const {
  Sample sample;
  sample.images.push_back(std::move(image));
  apply(sample, random);
  return std::move(sample.images.front());
}

}  // namespace pyflame_vision::transforms
