#pragma once

#include <map>
#include <optional>

#include "backends/cuda/band_jobs.h"
#include "backends/cuda/recorder.h"

namespace pyflame_vision::backends::cuda {

/// Graphs that run together, with one upload. Those that the band kernel computes go to it. Any
/// other is cut into jobs at each Reduce and at each resampling after its first, and the jobs of
/// all graphs that can run at once share a launch.
class Submission {
 public:
  /// For kCpu it can only give its `source`.
  explicit Submission(Device device);

  /// `out` has the graph's shape, or is null. What the graph reads on the CPU is copied, or
  /// decoded, now.
  void add(const graph::Graph& graph, const Tensor* out);
  /// Of any size, unlike an image.
  void add_copy(const Tensor& from, const Tensor& to);
  void launch();

  /// The kernels, and the launches that use them.
  std::string source();

 private:
  /// Pixels that exist once the first `after` rounds of launches have run.
  struct Ready {
    Planes planes;
    size_t after = 0;
  };

  /// Jobs that depend only on earlier rounds.
  struct Round {
    std::vector<JobRecord> jobs;
    std::vector<ReduceRecord> reduces;
    int64_t job_blocks = 0;
    int64_t reduce_blocks = 0;
    Variant variant;
  };

  class Job;

  Ready compute(const graph::Graph& graph, const std::optional<Planes>& out);
  Ready source_of(const graph::Graph& graph, Rect region);
  Ready derived(const std::shared_ptr<const graph::Derived>& source);
  Ready reduce(const graph::Reduce& node, const Ready& input, const graph::ImageSpec& spec,
               const Dims& batch);
  Planes reach(const Tensor& tensor);
  Planes decoded(const graph::EncodedImage& image, Rect region);
  Offset take_scratch(int64_t bytes);
  Planes temporary(const Dims& batch, const graph::ImageSpec& spec);
  Round& round(size_t number);
  Variant variant_of(const Round& round) const;

  Device device_;
  pyflame_vision::cuda::Staging upload_;
  Recorder recorder_{upload_};
  BandJobs bands_{device_, upload_};
  std::vector<Round> rounds_;
  std::vector<Tensor> on_device_;
  std::map<std::shared_ptr<const graph::Derived>, Ready> derived_;
  int64_t scratch_bytes_ = 0;
};

}  // namespace pyflame_vision::backends::cuda
