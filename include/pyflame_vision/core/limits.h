#pragma once

#include <atomic>
#include <cstdint>
#include <string_view>

#include "pyflame_vision/core/error.h"

namespace pyflame_vision {

/// One adjustable bound. Sizes are checked against it before memory is taken.
class Limit {
 public:
  constexpr Limit(const char* name, int64_t value, int64_t ceiling = INT64_MAX)
      : name_(name), ceiling_(ceiling), value_(value) {}

  const char* name() const { return name_; }
  int64_t get() const { return value_.load(std::memory_order_relaxed); }
  void set(int64_t value);

  void check(std::string_view op, std::string_view what, int64_t value) const {
    if (value > get()) fail(op, what, " is ", value, ", over limits.", name_, " = ", get());
  }

 private:
  const char* name_;
  int64_t ceiling_;
  std::atomic<int64_t> value_;
};

struct Limits {
  /// Keeps coordinates exact in a float, and byte offsets within a row inside an int.
  static constexpr int64_t kLargestSide = 1 << 23;

  Limit max_image_width{"max_image_width", 1 << 16, kLargestSide};
  Limit max_image_height{"max_image_height", 1 << 16, kLargestSide};
  Limit max_image_pixels{"max_image_pixels", 1 << 28};
  Limit max_image_channels{"max_image_channels", 1 << 16, kLargestSide};
  Limit max_tensor_bytes{"max_tensor_bytes", int64_t{1} << 36};
  Limit max_graph_nodes{"max_graph_nodes", 4096};
  Limit max_file_size{"max_file_size", 1 << 30};
  Limit max_path_length{"max_path_length", 4096};
  Limit max_directory_depth{"max_directory_depth", 100};
  Limit max_dataset_size{"max_dataset_size", 1 << 30};
  Limit max_batch_size{"max_batch_size", 1 << 16};
  Limit max_num_workers{"max_num_workers", 64};
  Limit max_prefetch_factor{"max_prefetch_factor", 100};
  Limit max_nms_boxes{"max_nms_boxes", 100'000, 1 << 30};
  Limit max_rois{"max_rois", 10'000};
  Limit max_roi_output_size{"max_roi_output_size", 256, 1 << 14};
  Limit max_grid_sample_size{"max_grid_sample_size", 4096, kLargestSide};
  Limit max_grid_coordinate{"max_grid_coordinate", 1'000'000, 1 << 28};

  template <class Visit>
  void for_each(Visit&& visit) {
    for (Limit* limit : {&max_image_width, &max_image_height, &max_image_pixels,
                         &max_image_channels, &max_tensor_bytes, &max_graph_nodes, &max_file_size,
                         &max_path_length, &max_directory_depth, &max_dataset_size, &max_batch_size,
                         &max_num_workers, &max_prefetch_factor, &max_nms_boxes, &max_rois,
                         &max_roi_output_size, &max_grid_sample_size, &max_grid_coordinate})
      visit(*limit);
  }
};

/// The process-wide limits.
Limits& limits();

/// Refuses an empty image, or one over the limits.
void check_image_size(std::string_view op, int64_t height, int64_t width);

}  // namespace pyflame_vision
