#include "pyflame_vision/runtime/evaluate.h"

#include <hwy/targets.h>

#include <algorithm>
#include <cstdlib>
#include <list>
#include <set>

#include "backends/backend.h"
#include "backends/cuda/submission.h"
#include "passes/plan.h"
#include "pyflame_vision/core/error.h"
#include "pyflame_vision/cuda/cuda.h"
#include "runtime/image_queue.h"
#include "runtime/tiles.h"

namespace pyflame_vision {
namespace {

Tensor as_user_axes(const Image& image, const Tensor& tensor) {
  if (!image.has_channel_axis) return tensor.select(-3, 0);
  return image.channels_last() ? tensor.move_axis(-3, -1) : tensor;
}

/// Whether graphs read any of a tensor's memory.
class Overlap {
 public:
  explicit Overlap(const Tensor& memory)
      : device_(memory.device()), begin_(memory.begin()), end_(memory.end()) {}

  bool is_read_by(const graph::Graph& graph) {
    for (const graph::Node& node : graph.nodes())
      if (const auto* point = std::get_if<graph::Point>(&node);
          point && point->operand.graph && is_read_by_input(*point->operand.graph))
        return true;
    if (const auto* derived = std::get_if<std::shared_ptr<const graph::Derived>>(&graph.source()))
      return is_read_by_input((*derived)->input);
    const auto* source = std::get_if<Tensor>(&graph.source());
    return source != nullptr && source->device() == device_ && source->begin() < end_ &&
           begin_ < source->end();
  }

 private:
  // Graphs may share their inputs, so each is visited once.
  bool is_read_by_input(const graph::Graph& input) {
    return seen_.insert(&input).second && is_read_by(input);
  }

  Device device_;
  const std::byte* begin_;
  const std::byte* end_;
  std::set<const graph::Graph*> seen_;
};

// Each axis must step over all that the finer ones span.
bool elements_may_coincide(const Tensor& tensor) {
  if (tensor.is_contiguous()) return false;
  std::vector<std::pair<int64_t, int64_t>> axes;
  for (int axis = 0; axis < tensor.ndim(); ++axis)
    if (tensor.shape()[axis] > 1)
      axes.emplace_back(std::abs(tensor.strides()[axis]), tensor.shape()[axis]);
  std::sort(axes.begin(), axes.end());
  int64_t span = 0;
  for (const auto& [stride, size] : axes) {
    if (stride <= span) return true;
    span += stride * (size - 1);
  }
  return false;
}

const backends::Engine& chosen(Backend backend, const Tensor& out) {
  if (backend == Backend::reference && out.device() == kCpu) return backends::reference_backend();
  return backends::backend_for(out.device());
}

/// `out` as the back end writes it, unless that cannot store patches.
std::optional<Tensor> as_stored(const Image& image, const Tensor& out, const backends::Engine& by) {
  if (image.patch_size == 0) return as_graph_axes(image, out);
  if (!by.stores_tiles() || image.graph.batch_shape().size() + kTileAxes > Dims::kMaxRank)
    return std::nullopt;
  return tiles_of_patches(out, image.size(), image.patch_size);
}

/// Copies from some tensors to others, in one call of a back end.
class Copies {
 public:
  void add(const Tensor& from, const Tensor& to) {
    tasks_.push_back({&graphs_.emplace_back(from), to});
  }
  /// Both have the shape of `image`.
  void add_result(const Image& image, const Tensor& from, const Tensor& to) {
    const auto axes = [&](const Tensor& tensor) {
      return image.patch_size != 0 ? tensor.unsqueeze(-3) : as_graph_axes(image, tensor);
    };
    add(axes(from), axes(to));
  }
  /// `whole` is the image's pixels, [..., C, H, W].
  void add_patches(const Image& image, const Tensor& whole, const Tensor& to) {
    const Dims& batch = image.graph.batch_shape();
    for (int64_t i = 0; i < batch.product(); ++i)
      add(tiles_of_image(whole.select_flat(batch.size(), i), image.patch_size),
          tiles_of_patches(to.select_flat(batch.size(), i), image.size(), image.patch_size));
  }
  void run(const backends::Engine& by) const { by.run_all(tasks_); }

 private:
  std::list<graph::Graph> graphs_;
  std::vector<backends::Task> tasks_;
};

/// `out_of(i)` is where image i goes.
template <class OutOf>
void run_all(std::span<const Image> images, OutOf out_of, const backends::Engine& by) {
  std::vector<backends::Task> tasks;
  tasks.reserve(images.size());
  Copies to_patches;
  for (int64_t i = 0; i < std::ssize(images); ++i) {
    const Image& image = images[i];
    const Tensor out = out_of(i);
    std::optional<Tensor> stored = as_stored(image, out, by);
    tasks.push_back(
        {&image.graph,
         stored ? std::move(*stored) : empty_on(out.device(), image.graph.shape(), image.dtype())});
    if (!stored) to_patches.add_patches(image, tasks.back().out, out);
  }
  by.run_all(tasks);
  to_patches.run(by);
}

void run(const Image& image, const Tensor& out, Backend backend) {
  const backends::Engine& by = chosen(backend, out);
  if (const auto stored = as_stored(image, out, by)) return by.run(image.graph, *stored);
  run_all(
      {&image, 1}, [&](int64_t) { return out; }, by);
}

// A back end does not say which of its tasks failed, so they are tried again one by one.
void name_the_bad_file(std::span<const Image> images) {
  for (size_t i = 0; i < images.size(); ++i) {
    try {
      evaluate(images[i]);
    } catch (const DecodeError& error) {
      throw DecodeError(concat(error.what(), " (image ", i, " of the batch)"));
    }
  }
}

bool has_layout_of(const Image& image, const Image& other) {
  return image.spec() == other.spec() && image.graph.batch_shape() == other.graph.batch_shape() &&
         image.kind == other.kind && image.has_channel_axis == other.has_channel_axis &&
         image.patch_size == other.patch_size;
}

void check_device(const Image& image, const Tensor& out) {
  if (image.graph.device() != out.device())
    fail("out", "an image is on ", name_of_device(image.graph.device()), ", but the result on ",
         name_of_device(out.device()), "; move them all to one device");
}

}  // namespace

Tensor as_graph_axes(const Image& image, const Tensor& tensor) {
  if (!image.has_channel_axis && image.channels() == 1) return tensor.unsqueeze(-3);
  return image.channels_last() ? tensor.move_axis(-1, -3) : tensor;
}

Tensor evaluate(const Image& image, Backend backend) {
  Tensor out = empty_on(image.graph.device(), image.shape(), image.dtype());
  run(image, out, backend);
  return out;
}

void check_output(const Tensor& out, const Dims& shape, DType dtype) {
  if (out.shape() != shape || out.dtype() != dtype)
    fail("out", "the result is ", shape, ' ', dtype, ", but out is ", out.shape(), ' ',
         out.dtype());
  if (out.read_only()) fail("out", "out is read-only");
  if (elements_may_coincide(out))
    fail("out", "out has strides ", out.strides(),
         ": it is broadcast or overlaps itself, so its elements share memory");
}

void evaluate_into(const Image& image, const Tensor& out, Backend backend) {
  check_output(out, image.shape(), image.dtype());
  check_device(image, out);
  if (!Overlap(out).is_read_by(image.graph)) return run(image, out, backend);
  Copies back;
  back.add_result(image, evaluate(image, backend), out);
  back.run(chosen(backend, out));
}

void evaluate_each_into(std::span<const Image> images, const Tensor& out) {
  if (images.empty()) fail("out", "there are no images to compute");
  const int64_t count = std::ssize(images);
  Overlap overlap(out);
  bool overwrites_a_source = false;
  for (const Image& image : images) {
    if (&image == &images[0] || !has_layout_of(image, images[0]))
      check_output(out, Dims{count} + image.shape(), image.dtype());
    check_device(image, out);
    overwrites_a_source = overwrites_a_source || overlap.is_read_by(image.graph);
  }
  const Tensor first = overwrites_a_source ? empty_on(out.device(), out.shape(), out.dtype()) : out;
  const backends::Engine& by = chosen(Backend::cpu, out);
  try {
    run_all(
        images, [&](int64_t i) { return first.select(0, i); }, by);
  } catch (const DecodeError&) {
    if (count > 1) name_the_bad_file(images);
    throw;
  }
  Copies back;
  for (int64_t i = 0; overwrites_a_source && i < count; ++i)
    back.add_result(images[i], first.select(0, i), out.select(0, i));
  back.run(by);
}

void ImageQueue::add(const Image& image, const Tensor& out) {
  // Every back end reads the host's memory, and only there can a picture be held.
  if (image.graph.device() != kCpu) check_device(image, out);
  if (image.kind == Kind::picture && out.device() != kCpu)
    fail<TypeError>("DataLoader",
                    "on a GPU, the transform must end in a tensor of pixels, as after ToTensor");
  if (const auto stored = as_stored(image, out, engine_)) return queue_->add(image.graph, *stored);
  queue_->add(graph::Graph(evaluate(image).unsqueeze(-3)), out.unsqueeze(-3));
}

Image without_patch_store(Image image) {
  if (image.patch_size == 0) return image;
  return Image(evaluate(image), image.kind);
}

std::optional<Tensor> view_of(const Image& image) {
  const auto* source = std::get_if<Tensor>(&image.graph.source());
  if (source == nullptr || image.patch_size != 0) return std::nullopt;
  Tensor view = *source;
  for (const graph::Node& node : image.graph.nodes()) {
    const auto* crop = std::get_if<graph::Remap>(&node);
    if (crop == nullptr || !crop->is_crop()) return std::nullopt;
    view = view.narrow(-2, crop->rows[0], crop->rows.size())
               .narrow(-1, crop->columns[0], crop->columns.size());
  }
  return as_user_axes(image, view);
}

std::string explain(const Image& image) {
  std::string plan = passes::describe(image.graph, passes::make_plan(image.graph));
  if (image.patch_size != 0)
    plan += concat("\n         stored as patches of ", Size{image.patch_size, image.patch_size},
                   ", ", image.shape());
  return plan;
}

std::string cuda_source(std::span<const Image> images) {
  backends::cuda::Submission submission(kCpu);
  for (const Image& image : images) submission.add(image.graph, nullptr);
  return submission.source();
}

std::vector<std::string> vector_targets() {
  std::vector<std::string> names;
  for (const int64_t target : backends::cpu_targets()) names.emplace_back(hwy::TargetName(target));
  return names;
}

void use_vector_target(const std::string& name) {
  if (name.empty()) return hwy::SetSupportedTargetsForTest(0);
  for (const int64_t target : backends::cpu_targets())
    if (name == hwy::TargetName(target)) return hwy::SetSupportedTargetsForTest(target);
  fail("use_vector_target", "'", name, "' is not among this machine's targets");
}

}  // namespace pyflame_vision
