#include "backends/backend.h"
#include "backends/cpu/ops/ops.h"

namespace pyflame_vision::backends {
namespace {

class ImmediateQueue final : public Queue {
 public:
  explicit ImmediateQueue(const Engine& engine) : engine_(engine) {}

  bool in_order() const override { return false; }
  void add(const graph::Graph& graph, const Tensor& out) override { engine_.run(graph, out); }
  void finish() override {}

 private:
  const Engine& engine_;
};

}  // namespace

std::unique_ptr<Queue> Engine::queue(Device /*device*/) const {
  return std::make_unique<ImmediateQueue>(*this);
}

Ops Engine::ops() const { return {cpu::pool_regions, cpu::sample_planes}; }

const Engine& backend_for(Device device) {
  if (device != kCpu) return cuda_backend();
  return cpu_backend().available() ? cpu_backend() : reference_backend();
}

}  // namespace pyflame_vision::backends
