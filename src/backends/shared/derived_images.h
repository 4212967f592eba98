#pragma once

#include <map>

#include "pyflame_vision/graph/graph.h"

namespace pyflame_vision::backends {

/// The derived sources of one run, each computed once however many branches read it.
class DerivedImages {
 public:
  /// `compute(graph, index)` gives one image of a graph as contiguous [C, H, W].
  template <class Compute>
  const Tensor& get(const graph::Derived& source, int64_t index, Compute compute) {
    const std::pair key{&source, index};
    if (const auto found = images_.find(key); found != images_.end()) return found->second;
    Tensor image = compute(source.input, index);
    if (source.barrier) source.barrier->run_in_place(image);
    return images_.emplace(key, std::move(image)).first->second;
  }

 private:
  std::map<std::pair<const graph::Derived*, int64_t>, Tensor> images_;
};

inline Tensor allocate_image(const graph::ImageSpec& spec) {
  return Tensor::empty({spec.channels, spec.size.height, spec.size.width}, spec.dtype);
}

}  // namespace pyflame_vision::backends
