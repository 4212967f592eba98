#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "pyflame_vision/runtime/image.h"

namespace pyflame_vision {

enum class Backend : uint8_t {
  /// The fused, vectorised row pipeline.
  cpu,
  /// Each node alone in plain loops, for checking the others.
  reference,
};

/// Computes the image into a new contiguous tensor of `image.shape()`. An image on a GPU is
/// computed there, whatever `backend` is.
Tensor evaluate(const Image& image, Backend backend = Backend::cpu);

/// Computes it into `out`, which may have any strides. A wrong `out` is refused before it changes.
void evaluate_into(const Image& image, const Tensor& out, Backend backend = Backend::cpu);

/// Throws unless `out` has this shape and dtype, and each of its elements can be written.
void check_output(const Tensor& out, const Dims& shape, DType dtype);

/// Computes images of one shape and dtype, spread over the pool, into `out`: [N, ...]. A wrong
/// `out` is refused before it changes.
void evaluate_each_into(std::span<const Image> images, const Tensor& out);

/// Patches are an image only once they are stored. This computes them, and returns any other image.
Image without_patch_store(Image image);

/// A view of the source, if all that is pending is cropping.
std::optional<Tensor> view_of(const Image& image);

/// The plan that evaluation would follow.
std::string explain(const Image& image);

/// The CUDA kernels that would compute these images as one batch. It needs no GPU.
std::string cuda_source(std::span<const Image> images);

/// A tensor of the image's shape, with the graph's axes: [..., C, H, W]. Not for patches.
Tensor as_graph_axes(const Image& image, const Tensor& tensor);

/// The vector instruction sets that this build and this machine share, best first.
std::vector<std::string> vector_targets();

/// Makes the CPU back end use one of them; an empty name restores the best. For tests and
/// benchmarks: nothing may be running meanwhile.
void use_vector_target(const std::string& name);

}  // namespace pyflame_vision
