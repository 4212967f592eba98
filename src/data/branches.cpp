#include "pyflame_vision/data/branches.h"

#include "backends/backend.h"
#include "pyflame_vision/core/error.h"
#include "pyflame_vision/runtime/evaluate.h"

namespace pyflame_vision::data {
namespace {

constexpr int kGroupedAxes = 8;

void store_grouped(const Image& image, const Tensor& out) {
  const Dims& shape = out.shape();
  const int64_t side = shape[3];
  const int64_t group = shape[2] * side;
  if (image.shape() != Dims{shape[0], shape[1] * group, shape[5] * group} || shape[6] != shape[2] ||
      shape[7] != side || out.strides()[7] != 1)
    fail("out", "the result is ", image.shape(), ", which does not fit groups of shape ", shape);
  check_output(out, shape, image.dtype());
  const backends::Engine& engine = backends::backend_for(kCpu);
  if (engine.stores_tiles()) return engine.run(image.graph, out);
  const Tensor whole = evaluate(image);
  const int64_t row = whole.strides()[1];
  const Dims strides{whole.strides()[0], group * row, side * row, row, 0, group, side, 1};
  evaluate_into(Image(whole.restrided(shape, strides)), out);
}

void follow(Image image, const Branch& branch) {
  if (image.graph.device() != kCpu) fail("batch", "the image is on a GPU; move it to the CPU");
  for (const transforms::Transform& step : branch.steps) image = step(std::move(image));
  if (branch.out && branch.out->ndim() == kGroupedAxes)
    store_grouped(image, *branch.out);
  else if (branch.out)
    evaluate_into(image, *branch.out);
  if (branch.branches.size() > 1 && !view_of(image))
    image = Image(evaluate(image), image.kind, image.mode);
  for (const Branch& next : branch.branches) follow(image, next);
}

}  // namespace

std::vector<std::exception_ptr> follow_branches(std::span<const Image> images,
                                                std::span<const Branch> branches) {
  if (images.size() != branches.size())
    fail("batch", "there are ", images.size(), " images, but ", branches.size(), " branches");
  std::vector<std::exception_ptr> errors(images.size());
  parallel_for(std::ssize(images), [&](int64_t i) {
    try {
      follow(images[i], branches[i]);
    } catch (const Error&) {
      errors[i] = std::current_exception();
    }
  });
  return errors;
}

}  // namespace pyflame_vision::data
