#include "pyflame_vision/transforms/pipe.h"

#include "pyflame_vision/core/limits.h"
#include "pyflame_vision/cuda/cuda.h"
#include "pyflame_vision/runtime/evaluate.h"
#include "pyflame_vision/transforms/crop.h"
#include "pyflame_vision/transforms/normalize.h"
#include "pyflame_vision/transforms/pipe_steps.h"
#include "pyflame_vision/transforms/resize.h"

namespace pyflame_vision::transforms {
namespace {

void check_pipe_batch(std::string_view op, int64_t count) {
  if (count == 0) fail(op, "the batch is empty");
  limits().max_batch_size.check(op, "the batch size", count);
}

std::vector<Image> split_batch(const Image& batch) {
  const Dims& axes = batch.graph.batch_shape();
  if (axes.empty() || batch.patch_size != 0) return {batch};
  if (axes.size() > 1) fail("pipe", "shape ", batch.shape(), " has more than one batch axis");
  check_pipe_batch("pipe", axes[0]);
  // Pending nodes may mix the images of a batch, so they cannot be split with it.
  Image planar = batch;
  planar.kind = Kind::tensor;
  planar.has_channel_axis = true;
  const std::optional<Tensor> view = view_of(planar);
  const Tensor pixels = view ? *view : evaluate(planar);
  std::vector<Image> images;
  images.reserve(axes[0]);
  for (int64_t i = 0; i < axes[0]; ++i) {
    images.emplace_back(pixels.select(0, i));
    images.back().has_channel_axis = batch.has_channel_axis;
  }
  return images;
}

}  // namespace

Pipe::Pipe(const Image& image)
    : images_(split_batch(image)), is_batch_(!image.graph.batch_shape().empty()) {
  adopt_sources();
}

Pipe::Pipe(std::vector<Image> images) : images_(std::move(images)), is_batch_(true) {
  check_pipe_batch("pipe", std::ssize(images_));
  adopt_sources();
}

void Pipe::adopt_sources() {
  const Image& first = images_.front();
  for (Image& image : images_) {
    const auto index = &image - &first;
    if (image.patch_size != 0) fail<TypeError>("pipe", "it takes images, got patches");
    if (!image.graph.batch_shape().empty())
      fail("pipe", "entry ", index, " of the batch, of shape ", image.shape(),
           ", is a batch itself");
    if (image.mode == "P" || image.mode == "PA")
      fail("pipe", "the image holds palette indices, not colours; convert it to RGB first");
    if (image.channels() != first.channels() || image.dtype() != first.dtype())
      fail("pipe", "image ", index, " has ", image.channels(), " channels of ", image.dtype(),
           ", but the first has ", first.channels(), " of ", first.dtype());
    if (image.graph.device() != first.graph.device())
      fail("pipe", "image ", index, " is on ", name_of_device(image.graph.device()),
           ", but the first on ", name_of_device(first.graph.device()));
    image.kind = Kind::array;
    image.mode.clear();
    image.has_channel_axis = first.has_channel_axis;
  }
}

Pipe Pipe::apply(const Transform& step, Random& random) const {
  Pipe next = *this;
  for (Image& image : next.images_) image = step(std::move(image), random);
  return next;
}

Image Pipe::cropped(const Image& image, Rect rect) const {
  Crop{rect}.check();
  Image result = without_patch_store(image);
  const auto [height, width] = result.size();
  Pad window = outside_;
  window.padding = {-rect.left, -rect.top, rect.right() - width, rect.bottom() - height};
  window.apply_to(result);
  return result;
}

Pipe Pipe::crop(Rect rect) const {
  Pipe next = *this;
  for (Image& image : next.images_) image = cropped(image, rect);
  return next;
}

Pipe Pipe::crop(const std::vector<Rect>& rects) const {
  if (is_batch_)
    fail("crop", "a list of regions needs one source image, but this is a batch of ",
         images_.size());
  check_pipe_batch("crop", std::ssize(rects));
  Pipe next = *this;
  next.is_batch_ = true;
  next.images_.clear();
  for (const Rect& rect : rects) next.images_.push_back(cropped(images_.front(), rect));
  return next;
}

Pipe Pipe::resize(Lengths size, InterpolationMode mode, bool antialias) const {
  return apply(Resize{std::move(size), mode, std::nullopt, antialias});
}

Pipe Pipe::border(Padding padding, PaddingMode mode, Fill fill) const {
  return apply(Pad{padding, std::move(fill), mode});
}

Pipe Pipe::border(PaddingMode mode, Fill fill) const {
  Pipe next = *this;
  next.outside_ = {{}, std::move(fill), mode};
  return next;
}

Pipe Pipe::normalize(std::vector<double> mean, std::vector<double> stddev) const {
  const Transform step = Normalize{std::move(mean), std::move(stddev)};
  return is_floating(dtype()) ? apply(step) : cast(DType::float32).apply(step);
}

Pipe Pipe::add(std::vector<double> values) const { return apply(Add{std::move(values)}); }
Pipe Pipe::sub(std::vector<double> values) const { return apply(Sub{std::move(values)}); }
Pipe Pipe::mul(std::vector<double> values) const { return apply(Mul{std::move(values)}); }
Pipe Pipe::div(std::vector<double> values) const { return apply(Div{std::move(values)}); }
Pipe Pipe::cast(DType dtype) const { return apply(CastTo{dtype, false}); }
Pipe Pipe::saturate_cast(DType dtype) const { return apply(CastTo{dtype, true}); }
Pipe Pipe::to_planar() const { return apply(ToPlanar{}); }

Dims Pipe::shape() const {
  const Image& first = images_.front();
  const Dims each = first.shape();
  for (const Image& image : images_)
    if (image.shape() != each || image.dtype() != first.dtype() || image.kind != first.kind)
      fail("pipe", "image ", &image - &first, " ends as ", image.shape(), ' ', image.dtype(),
           ", but the first as ", each, ' ', first.dtype(), "; resize or crop them to one size");
  return is_batch_ ? Dims{std::ssize(images_)} + each : each;
}

Tensor Pipe::run() const {
  Tensor out = empty_on(images_.front().graph.device(), shape(), dtype());
  evaluate_each_into(images_, is_batch_ ? out : out.unsqueeze(0));
  return out;
}

void Pipe::run(const Tensor& out) const {
  check_output(out, shape(), dtype());
  evaluate_each_into(images_, is_batch_ ? out : out.unsqueeze(0));
}

std::string Pipe::source() const {
  if (!is_batch_) return explain(images_.front());
  std::vector<std::string> plans;
  plans.reserve(images_.size());
  for (const Image& image : images_) plans.push_back(explain(image));
  std::string text;
  for (size_t first = 0, last = 0; first < plans.size(); first = ++last) {
    while (last + 1 < plans.size() && plans[last + 1] == plans[first]) ++last;
    text += concat(first == 0 ? "" : "\n", "images   ", first, ':', last + 1, '\n', plans[first]);
  }
  return text;
}

}  // namespace pyflame_vision::transforms
