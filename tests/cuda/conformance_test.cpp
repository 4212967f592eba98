// The conformance list on whichever driver the environment names: the stand-in, or a real one.

#include "backends/backend.h"
#include "conformance_cases.h"
#include "fixtures.h"
#include "pyflame_vision/backends/copies.h"
#include "pyflame_vision/cuda/cuda.h"

namespace pyflame_vision::testing {
namespace {

/// With the same strides.
Tensor uploaded_as_it_lies(const Tensor& tensor) {
  const int64_t element = size_of(tensor.dtype()), span = (tensor.end() - tensor.begin()) / element;
  const Tensor whole(const_cast<std::byte*>(tensor.begin()), tensor.dtype(), {span}, {1},
                     tensor.owner());
  return moved_to(0, whole)
      .select(0, (tensor.bytes() - tensor.begin()) / element)
      .restrided(tensor.shape(), tensor.strides());
}

/// The graph with its main source on the GPU. Its operands' sources are uploaded with each run.
graph::Graph on_gpu(const graph::Graph& graph) {
  graph::Source source = graph.source();
  if (auto* tensor = std::get_if<Tensor>(&source)) *tensor = uploaded_as_it_lies(*tensor);
  if (auto* derived = std::get_if<std::shared_ptr<const graph::Derived>>(&source))
    *derived = std::make_shared<const graph::Derived>(
        graph::Derived{on_gpu((*derived)->input), (*derived)->barrier});
  graph::Graph moved(source);
  for (const graph::Node& node : graph.nodes()) moved.append(node);
  return moved;
}

TEST(Cuda, GivesTheReferencesBits) {
  for (int number = 0; number < kConformanceCases; ++number) {
    const Image image = conformance_case(number);
    const Tensor out = empty_on(0, image.shape(), image.dtype());
    backends::cuda_backend().run(on_gpu(image.graph), as_graph_axes(image, out));
    EXPECT_TRUE(same_bits(moved_to(kCpu, out), evaluate(image, Backend::reference)))
        << "case " << number << '\n'
        << explain(image);
  }
  cuda::synchronize();
  EXPECT_EQ(cuda::statistics().bytes_in_use, 0);
}

}  // namespace
}  // namespace pyflame_vision::testing
