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

void expect_references_bits(const Image& image, const graph::Graph& graph, const Tensor& out,
                            int number) {
  backends::cuda_backend().run(graph, as_graph_axes(image, out));
  EXPECT_TRUE(same_bits(moved_to(kCpu, out), evaluate(image, Backend::reference)))
      << "case " << number << '\n'
      << explain(image);
}

TEST(Cuda, GivesTheReferencesBits) {
  for (int number = 0; number < kConformanceCases; ++number) {
    const Image image = conformance_case(number);
    expect_references_bits(image, on_gpu(image.graph), empty_on(0, image.shape(), image.dtype()),
                           number);
  }
  cuda::synchronize();
  EXPECT_EQ(cuda::statistics().bytes_in_use, 0);
}

/// The main job, on images of several tiles, at any alignment and up to a twelvefold reduction.
Image main_job(Random& random) {
  using namespace transforms;
  const auto below = [&](int count) { return static_cast<int>(random.integer(0, count)); };
  const auto side = [&](int most) { return 1 + below(below(4) == 0 ? 6 : most); };
  const Size output{side(90), side(90)};
  const auto input_side = [&](int resized) {
    return below(5) == 0 ? resized
                         : side(below(4) == 0 ? std::min(12 * resized, 600) : 2 * resized + 2);
  };
  const Rect crop{below(5), below(17), input_side(output.height), input_side(output.width)};
  const int height = crop.bottom() + below(2), width = crop.right() + below(2) * below(17);
  const auto pixels = [&](const Dims& shape) { return noise(shape, DType::uint8, random); };
  const auto source = [&] {
    switch (below(6)) {
      case 0: return pixels({1 + below(5), height, width});
      case 1:
        return pixels({height > 40 && output.height > 40 && width + output.width < 40 ? 50 : 2,
                       height, width, 3})
            .move_axis(-1, -3);
      case 2: return pixels({height, width, 4}).move_axis(-1, -3).narrow(0, 0, 3 + below(2));
      default: return pixels({height, width, 3}).move_axis(-1, -3);
    }
  };
  constexpr InterpolationMode kModes[] = {InterpolationMode::bilinear, InterpolationMode::bicubic,
                                          InterpolationMode::lanczos};
  std::vector<Transform> steps{Crop{crop}};
  if (below(3) == 0) steps.emplace_back(HorizontalFlip{});
  if (below(4) == 0) steps.emplace_back(VerticalFlip{});
  steps.emplace_back(Resize{{output.height, output.width}, kModes[below(3)]});
  if (below(2) == 0) steps.emplace_back(HorizontalFlip{});
  if (below(4) == 0) steps.emplace_back(VerticalFlip{});
  if (below(4) == 0)
    steps.emplace_back(RandomCrop{{1 + below(output.height), 1 + below(output.width)}});
  const Transform chain = WithOptions{steps, /*pillow_exact=*/below(2) == 0};
  Image image = chain(Image(source()), random);
  constexpr DType kResults[] = {DType::uint8, DType::float32, DType::float16, DType::bfloat16};
  rescale(image, kResults[below(4)], Api::v2);
  if (is_floating(image.dtype())) {
    std::vector<double> means(image.channels());
    for (double& mean : means) mean = random.unit();
    image = Transform(Normalize{means, std::vector(means.size(), 0.3)})(image);
  }
  if (below(4) == 0) image.kind = Kind::array;
  return image;
}

TEST(Cuda, TheBandKernelGivesTheReferencesBits) {
  constexpr int kCases = 400;
  int banded = 0;
  for (int number = 0; number < kCases; ++number) {
    SampleStream random(2, 0, number);
    const Image image = main_job(random);
    banded += cuda_source({&image, 1}).find("band_kernel") != std::string::npos ? 1 : 0;
    // A source on the CPU goes up with the records, as the loader's does.
    expect_references_bits(image, number % 4 == 0 ? image.graph : on_gpu(image.graph),
                           empty_on(0, image.shape(), image.dtype()), number);
  }
  EXPECT_GT(banded, kCases * 9 / 10);
  cuda::synchronize();
  EXPECT_EQ(cuda::statistics().bytes_in_use, 0);
}

}  // namespace
}  // namespace pyflame_vision::testing
