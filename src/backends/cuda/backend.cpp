#include "backends/backend.h"

#include "backends/cuda/ops.h"
#include "backends/cuda/submission.h"

namespace pyflame_vision::backends {
namespace {

/// One upload and one set of launches, on a stream that is not ordered with the caller's.
class CudaQueue final : public Queue {
 public:
  explicit CudaQueue(Device device)
      : stream_(pyflame_vision::cuda::side_stream(device)), submission_(device) {}

  bool in_order() const override { return true; }
  void add(const graph::Graph& graph, const Tensor& out) override { submission_.add(graph, &out); }
  void finish() override { submission_.launch(); }

 private:
  pyflame_vision::cuda::StreamGuard stream_;
  cuda::Submission submission_;
};

class CudaBackend final : public Engine {
 public:
  bool available() const override { return pyflame_vision::cuda::device_count() > 0; }

  void run(const graph::Graph& graph, const Tensor& out) const override {
    run_all(std::array{Task{&graph, out}});
  }

  /// Each is a job of the same launches.
  void run_all(std::span<const Task> tasks) const override {
    if (tasks.empty()) return;
    cuda::Submission submission(tasks[0].out.device());
    for (const Task& task : tasks) submission.add(*task.graph, &task.out);
    submission.launch();
  }

  std::unique_ptr<Queue> queue(Device device) const override {
    return std::make_unique<CudaQueue>(device);
  }

  Ops ops() const override { return {cuda::pool_regions, cuda::sample_grid}; }
};

}  // namespace

const Engine& cuda_backend() {
  static const CudaBackend backend;
  return backend;
}

}  // namespace pyflame_vision::backends
