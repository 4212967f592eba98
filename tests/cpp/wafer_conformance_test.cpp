// The conformance list on the wafer back end, through the interpreter. Each node is held to the
// reference alone, and the whole chain must then give the bits of its nodes run one by one.
// Division is off by an ulp or two throughout, and the other way for the whole chain.

#include <numeric>

#include "cerebras/executors.h"
#include "cerebras/options.h"
#include "cerebras/planning/planner.h"
#include "cerebras/player.h"
#include "conformance_cases.h"
#include "fixtures.h"

namespace pyflame_vision::testing {
namespace {

using graph::Graph;

constexpr Size kWaferGrids[] = {{1, 1}, {2, 3}, {4, 4}, {8, 8}};
constexpr int kWaferSetups = 8;

Tensor reference_of(const Graph& graph) {
  return evaluate({graph, Kind::tensor, ""}, Backend::reference);
}

Tensor converted(const Tensor& values, DType dtype) {
  Graph graph(values);
  graph.cast(dtype);
  return reference_of(graph);
}

/// The gap between neighbouring values of a dtype near `size`, or the tolerance for float32.
double allowed_error(DType dtype, double size) {
  if (!is_floating(dtype)) return 1;
  if (dtype == DType::float16) return std::max(0x1p-10 * size, 0x1p-24);
  return dtype == DType::bfloat16 ? 0x1p-7 * size : 1e-5 * std::max(size, 1.0);
}

::testing::AssertionResult close_to(const Tensor& got, const Tensor& want, double scale) {
  for (int64_t i = 0; i < want.numel(); ++i) {
    const auto at = [&](const Tensor& tensor) {
      return load_value(tensor.bytes() + i * size_of(tensor.dtype()), tensor.dtype());
    };
    const double x = at(got), y = at(want);
    if (x != y && !(std::isnan(x) && std::isnan(y)) &&
        !(std::abs(x - y) <= allowed_error(want.dtype(), std::max(scale, std::abs(y)))))
      return ::testing::AssertionFailure()
             << concat("element ", i, " of ", want.shape(), " is ", x, ", not ", y);
  }
  return ::testing::AssertionSuccess();
}

class Wafer {
 public:
  Wafer(int setup, int seed) : schedule_{static_cast<uint64_t>(seed), seed % 3 == 0} {
    constexpr int8_t kDivisionErrors[] = {-2, -1, 1, 2};
    schedule_.division_error = kDivisionErrors[seed / kWaferSetups % 4];
    schedule_.fuses_fmacs = seed % 5 == 0;
    const cerebras::Options options{.arch = static_cast<cerebras::Arch>(setup % 2),
                                    .grid = kWaferGrids[setup / 2]};
    room_ = cerebras::room_for(options);
    structure_ = {options.arch, *options.grid, options.memory, cerebras::KernelSet().set()};
  }

  Tensor run(const Graph& graph) const {
    csl::Machine machine(cerebras::interpreted(structure_), schedule_);
    const Tensor values = play(cerebras::plan(graph, room_), structure_.rectangle, machine);
    machine.stop();
    return converted(values, graph.spec().dtype);
  }

  /// Runs each node alone on the last one's result, and compares it with the reference's.
  Tensor run_each_node(const Graph& graph) {
    Tensor image = source_of(graph);
    for (graph::Node node : graph.nodes()) {
      if (auto* point = std::get_if<graph::Point>(&node); point && point->operand.graph)
        point->operand.graph = std::make_shared<const Graph>(run_each_node(*point->operand.graph));
      Graph one(image);
      one.append(node);
      const Tensor next = run(one), want = reference_of(one);
      EXPECT_TRUE(std::holds_alternative<graph::Remap>(node)
                      ? same_bits(next, as_a_pe_holds(want))
                      : close_to(next, want, scale_of(node, image)))
          << concat(node, " on ", one.source_spec());
      if (const auto* reduce = std::get_if<graph::Reduce>(&node))
        sums_floats |= reduce->statistic == graph::Reduce::Statistic::mean && !is_whole(image);
      image = next;
    }
    return image;
  }

  void reverse_division_error() {
    schedule_.division_error = static_cast<int8_t>(-schedule_.division_error);
  }

  /// A barrier has no kernel, so a chain with one runs only node by node.
  bool met_barrier = false;
  /// The last bit of such a sum depends on the tiles, which a fused chain cuts differently.
  bool sums_floats = false;

 private:
  static Tensor as_a_pe_holds(const Tensor& values) {
    return converted(converted(values, DType::float32), values.dtype());
  }

  template <class Visit>
  static void for_each_value(const Tensor& image, Visit visit) {
    const Tensor values = converted(image, DType::float32);
    std::for_each(values.data<float>(), values.data<float>() + values.numel(), visit);
  }

  static bool is_whole(const Tensor& image) {
    bool whole = true;
    for_each_value(image, [&](float value) { whole &= value == std::floor(value); });
    return whole;
  }

  /// A weighted sum's error goes by its terms: floats of 0 to 255 are 1.5e-5 apart.
  static double scale_of(const graph::Node& node, const Tensor& input) {
    double largest = 0;
    if (!std::holds_alternative<graph::Point>(node))
      for_each_value(input,
                     [&](float value) { largest = std::max<double>(largest, std::abs(value)); });
    return largest;
  }

  Tensor source_of(const Graph& graph) {
    const auto* derived = std::get_if<std::shared_ptr<const graph::Derived>>(&graph.source());
    if (derived == nullptr) return reference_of(Graph(graph.source()));
    if (!shared_.contains(derived->get())) {
      Graph input(run_each_node((*derived)->input));
      if ((*derived)->barrier) input.append_barrier((*derived)->barrier);
      met_barrier |= (*derived)->barrier != nullptr;
      shared_.emplace(derived->get(), reference_of(input));
    }
    return shared_.at(derived->get());
  }

  csl::Schedule schedule_;
  cerebras::Room room_{};
  cerebras::Structure structure_{};
  std::map<const graph::Derived*, Tensor> shared_;
};

void check_on_wafer(int number, int setup) {
  const Graph graph = conformance_case(number).graph;
  SCOPED_TRACE(concat("case ", number, " on ", kWaferGrids[setup / 2], " of wse", 2 + setup % 2));
  Wafer wafer(setup, number);
  const Tensor stepwise = wafer.run_each_node(graph);
  if (wafer.met_barrier) {
    EXPECT_THROW(wafer.run(graph), TypeError);
    return;
  }
  wafer.reverse_division_error();
  const Tensor fused = wafer.run(graph);
  EXPECT_TRUE(wafer.sums_floats || graph.nodes().empty() ? close_to(fused, stepwise, 0)
                                                         : same_bits(fused, stepwise));
}

TEST(WaferConformance, ASampleOfTheListOnEachGridAndArchitecture) {
  constexpr int kCases = 400;
  for (int number = 0; number < kCases && !HasFailure(); ++number)
    check_on_wafer(number, number % kWaferSetups);
}

void check_points_on(const std::vector<float>& values) {
  using enum graph::Curve::Function;
  const Tensor pixels = Tensor::empty({1, 1, std::ssize(values)}, DType::float32);
  std::copy(values.begin(), values.end(), pixels.data<float>());
  const Wafer wafer(0, 1);
  const auto with = [&](const auto& op) {
    Graph graph(pixels);
    graph.append_point(op);
    return graph;
  };
  for (const DType dtype : {DType::boolean, DType::uint8, DType::int8, DType::uint16, DType::int16,
                            DType::float16, DType::bfloat16})
    for (const graph::Cast cast : {graph::Cast{dtype}, {dtype, true}, {dtype, true, true}}) {
      const Tensor got = wafer.run(with(cast)), want = reference_of(with(cast));
      for (int i = 0; i < std::ssize(values); ++i)
        EXPECT_TRUE(got.at({0, 0, i}) == want.at({0, 0, i}) ||
                    (std::isnan(got.at({0, 0, i})) && std::isnan(want.at({0, 0, i}))))
            << concat(cast, " of ", values[i], " is ", got.at({0, 0, i}));
    }
  for (const graph::Curve curve : {graph::Curve{power, 0},
                                   {power, 0.3},
                                   {power, 1},
                                   {power, 3},
                                   {power, -2},
                                   {clamp, -1, 2},
                                   {floor},
                                   {truncate},
                                   {invert_from, 0.5, 1},
                                   {invert_from, -INFINITY, 255}})
    EXPECT_TRUE(close_to(wafer.run(with(curve)), reference_of(with(curve)), 0)) << concat(curve);

  auto table = std::make_shared<graph::LookupTable>();
  table->channels.resize(1);
  std::iota(table->channels[0].rbegin(), table->channels[0].rend(), 0.0F);
  Graph inverted = with(graph::Cast{DType::uint8});
  inverted.append_point(graph::Lookup{table});
  EXPECT_TRUE(same_bits(wafer.run(inverted), reference_of(inverted)));
}

TEST(WaferConformance, PointsOnValuesThatTheListLacks) {
  std::vector<float> values{0,     -0.0F, 0.5F,   1.5F,    2.5F,        -0.5F,       -1.5F,
                            1,     -1,    127.9F, -128.9F, 255.5F,      256,         -300,
                            6e-8F, 3e-8F, 1e-30F, -1e-30F, 1.00390625F, 0.49999997F, 2049};
  check_points_on(values);
  // With these, a strip is too large for float16's vector operations, and then for all.
  values.insert(values.end(), {65504, 65520, 70000, -3e6F - 0.25F});
  check_points_on(values);
  values.insert(values.end(), {4194304.5F, 1e9F, -1e9F, 3e38F, NAN, INFINITY, -INFINITY});
  check_points_on(values);
}

TEST(WaferConformance, ColoursThatTheListLacks) {
  using enum graph::ColorFormula::Function;
  constexpr float kLevels[] = {0, 0.25F, 1, -0.25F, 1e-40F, NAN, INFINITY, -INFINITY};
  const Tensor pixels = Tensor::empty({3, 8, 64}, DType::float32);
  for (int i = 0; i < pixels.numel(); ++i)
    pixels.data<float>()[i] = kLevels[i % 512 >> 3 * (i / 512) & 7];
  const Wafer wafer(0, 1);
  for (const graph::Rule rule : {graph::Rule::v1, graph::Rule::v2})
    for (const auto function : {gray, saturation, hue, rgb_to_hsv, hsv_to_rgb}) {
      Graph graph(pixels);
      graph.append_point(graph::ColorFormula{function, rule, 0.3});
      EXPECT_TRUE(close_to(wafer.run(graph), reference_of(graph), 0)) << concat(graph.nodes()[0]);
    }
}

TEST(WaferConformance, ThePublicApiDrawsAsThePipelineDoes) {
  using namespace transforms;
  const Transform pipeline = Compose{{RandomCrop{{20, 17}}, Resize{{9, 31}}}};
  Generator pixels(0), ours(5), theirs(5);
  const Image image(noise({2, 3, 40, 40}, DType::uint8, pixels));
  const cerebras::Program program = cerebras::compile(pipeline, image.shape(), {.grid = {{2, 2}}});
  const cerebras::Result result =
      program.run(image, ours, {.executor = cerebras::Executor::interpreter});
  EXPECT_TRUE(same_bits(result.values, evaluate(pipeline(image, theirs))));
  EXPECT_EQ(program.report().rectangle, (Size{2, 4}));
}

class WholeList : public ::testing::TestWithParam<int> {};

// `make test-wafer` runs these.
TEST_P(WholeList, DISABLED_OnTheWafer) {
  for (int number = 0; number < kConformanceCases; ++number) check_on_wafer(number, GetParam());
}

INSTANTIATE_TEST_SUITE_P(WaferConformance, WholeList, ::testing::Range(0, kWaferSetups));

}  // namespace
}  // namespace pyflame_vision::testing
