// What the wafer promises to the bit holds however its division and its @fmacs round.

#include <bit>

#include "cerebras/executors.h"
#include "cerebras/options.h"
#include "cerebras/pe_program.h"
#include "cerebras/planning/planner.h"
#include "cerebras/player.h"
#include "fixtures.h"

namespace pyflame_vision::testing {
namespace {

using Formula = graph::ColorFormula;

class WaferRounding : public ::testing::TestWithParam<int> {
 protected:
  static csl::Schedule schedule() {
    return {.division_error = static_cast<int8_t>(GetParam()), .fuses_fmacs = GetParam() % 2 != 0};
  }

  static ::testing::AssertionResult is_exact(const graph::Graph& graph) {
    const cerebras::Options options{.grid = {{1, 2}}};
    const cerebras::Structure structure{options.arch, *options.grid, options.memory,
                                        cerebras::KernelSet().set()};
    csl::Machine machine(cerebras::interpreted(structure), schedule());
    graph::Graph got(
        play(cerebras::plan(graph, cerebras::room_for(options)), structure.rectangle, machine));
    got.cast(graph.spec().dtype);
    return same_bits(evaluate({got, Kind::tensor, ""}),
                     evaluate({graph, Kind::tensor, ""}, Backend::reference));
  }

  template <class Op>
  static ::testing::AssertionResult is_exact(const Tensor& pixels, const Op& op) {
    graph::Graph graph(pixels);
    graph.append_point(op);
    return is_exact(graph);
  }

  /// Every `step`th 8-bit colour from `first` on, as floats from 0 to `white`.
  static Tensor colours(int first, int step, float white) {
    constexpr int kCount = 1 << 16;
    Tensor all = Tensor::empty({3, 256, 256}, DType::float32);
    for (int i = 0; i < kCount; ++i)
      for (int c = 0; c < 3; ++c)
        all.data<float>()[c * kCount + i] = ((first + i * step) >> 8 * c & 255) / (255 / white);
    return all;
  }
};

TEST_P(WaferRounding, TheInterpreterRoundsAsItIsTold) {
  const csl::Executable program({.layout = "layout.csl",
                                 .fabric_width = 8,
                                 .fabric_height = 3,
                                 .sources = {{"layout.csl", R"(
          const memcpy = @import_module("<memcpy/get_params>", .{ .width = 1, .height = 1 });
          layout {
            @set_rectangle(1, 1);
            @set_tile_code(0, 0, "pe.csl", .{ .memcpy_params = memcpy.get_params(0) });
            @export_name("a", [*]f32, true);
            @export_name("go", fn() void);
          })"},
                                             {"pe.csl", R"(
          param memcpy_params;
          const sys = @import_module("<memcpy/memcpy>", memcpy_params);
          var a = [4]f32{ -16785408.0, 4097.0, 6.0, 0.0 };
          var a_ptr: [*]f32 = &a;
          const first = @get_dsd(mem1d_dsd, .{ .base_address = &a, .extent = 1 });
          fn go() void {
            @fmacs(first, first, @increment_dsd_offset(first, 1, f32), 4097.0);
            a[2] = a[2] / 2.0;
            a[3] = a[3] / 2.0;
            sys.unblock_cmd_stream();
          }
          comptime { @export_symbol(a_ptr, "a"); @export_symbol(go); })"}}});
  csl::Machine machine(program, schedule());
  machine.launch("go");
  std::array<uint32_t, 4> words{};
  machine.copy_out("a", {}, words);
  EXPECT_EQ(std::bit_cast<float>(words[0]), schedule().fuses_fmacs ? 1 : 0);
  EXPECT_EQ(words[2], std::bit_cast<uint32_t>(3.0F) + GetParam());
  EXPECT_EQ(words[3], 0U);
}

TEST_P(WaferRounding, Division) {
  using enum graph::Arithmetic::Operator;
  Generator random(1);
  EXPECT_TRUE(is_exact(noise({4, 90, 90}, DType::float32, random),
                       graph::Arithmetic{divide, {255, 0.229, -3, 1e-9}}));
  EXPECT_TRUE(is_exact(noise({3, 90, 90}, DType::uint16, random),
                       graph::Arithmetic{divide, {256, 257, 3}}));

  // Quotients that lie as near to halfway between two floats as any can.
  constexpr int kPairs = 500;
  constexpr uint64_t kModulus = 1 << 25;
  const Tensor dividends = Tensor::empty({kPairs, 1, 1}, DType::float32);
  std::vector<double> divisors;
  for (int i = 0; i < kPairs; ++i) {
    const uint64_t divisor = random.integer(1 << 23, 1 << 24) | 1;
    uint64_t inverse = divisor;
    for (int step = 0; step < 4; ++step) inverse = inverse * (2 - divisor * inverse) % kModulus;
    const uint64_t halfway = std::max(inverse, kModulus - inverse);
    const uint64_t dividend = (halfway * divisor + 1) / kModulus;
    dividends.data<float>()[i] = dividend;
    divisors.push_back(divisor);
  }
  EXPECT_TRUE(is_exact(dividends, graph::Arithmetic{divide, divisors}));
}

TEST_P(WaferRounding, Colours) {
  using enum graph::Rule;
  EXPECT_TRUE(is_exact(colours(0, 251, 255), Formula{Formula::Function::hue, pillow, 0.3}));
  for (const graph::Rule rule : {v1, v2}) {
    EXPECT_TRUE(is_exact(colours(7, 251, 1), Formula{Formula::Function::hue, rule, -0.2}));
    EXPECT_TRUE(is_exact(colours(9, 251, 255), Formula{Formula::Function::gray, rule, 0, true}));
  }
}

TEST_P(WaferRounding, EveryLevelUnderEveryAlpha) {
  const Tensor pairs = Tensor::empty({2, 256, 256}, DType::uint8);
  for (int i = 0; i < 1 << 16; ++i) {
    pairs.data<uint8_t>()[i] = i & 255;
    pairs.data<uint8_t>()[(1 << 16) + i] = i >> 8;
  }
  for (const bool undo : {false, true}) EXPECT_TRUE(is_exact(pairs, graph::Premultiply{undo}));
}

TEST_P(WaferRounding, EightBitSteps) {
  using namespace transforms;
  Generator random(2);
  Image dim(noise({3, 51, 50}, DType::uint8, random));
  dim.graph.append_point(graph::Arithmetic{graph::Arithmetic::Operator::divide, {3}});
  const Image picture(dim.graph, Kind::picture, "RGB");
  for (const Transform& step :
       {Transform(Equalize{}), Transform(Autocontrast{}, Api::v1), Transform(Autocontrast{}),
        Transform(Resize{{23, 77}, InterpolationMode::bicubic})})
    for (const Image& image : {dim, picture}) EXPECT_TRUE(is_exact(step(image, random).graph));
}

TEST_P(WaferRounding, OverlapsAtTheThreshold) {
  const Tensor boxes = Tensor::empty({3, 4}, DType::float32);
  const Tensor scores = Tensor::empty({3}, DType::float32);
  // Against the first box, the IoUs are exactly a half and the next float above it.
  std::ranges::copy(
      std::array{0.F, 0.F, 1.F, 1.F, 0.F, 0.F, .5F, 1.F, 0.F, 0.F, 1.F, 0x1.000002p-1F},
      boxes.data<float>());
  std::ranges::copy(std::array{3.F, 2.F, 1.F}, scores.data<float>());
  const ops::NMS rule{0.5};
  const Tensor kept = cerebras::compile(rule, boxes.shape())
                          .run(boxes, scores, {cerebras::Executor::interpreter, schedule()})
                          .values;
  EXPECT_TRUE(same_bits(kept, rule(boxes, scores)));
}

INSTANTIATE_TEST_SUITE_P(DivisionError, WaferRounding, ::testing::Values(-2, -1, 0, 1, 2));

// The Python tests do this for each class of transform; these steps have none.
TEST(WaferCode, TheReportEstimatesTheWork) {
  using namespace transforms;
  Generator random(3);
  const Image image(noise({3, 30, 30}, DType::uint8, random));
  for (const Transform& step :
       {Transform(AdjustGamma{0.6}), Transform(MixChannels{{{1, 2, 3}}, {4}}),
        Transform(ConvertColor{ColorSpace::rgb, ColorSpace::hsv})}) {
    const cerebras::Result result = cerebras::compile(step, image.shape(), {.grid = {{1, 2}}})
                                        .run(image, random, {cerebras::Executor::interpreter});
    const cerebras::Report& report = result.report;
    const csl::Counters& counted = result.counters.value();
    for (const double ratio :
         {1.0 * report.scalar_operations_per_pe() / counted.scalar_operations_per_pe,
          1.0 * report.vector_operations_per_pe() / counted.vector_operations_per_pe,
          1.0 * report.vector_starts_per_pe() / counted.vector_starts_per_pe})
      EXPECT_NEAR(std::log2(ratio), 0, 1) << report;
    EXPECT_GT(counted.vector_operations_per_pe, 20 * counted.scalar_operations_per_pe) << report;
  }
}

TEST(WaferCode, AllKernelsTogetherLeaveRoomForData) {
  EXPECT_LT(cerebras::code_bytes(cerebras::KernelSet().set()), 40 * 1024);
}

}  // namespace
}  // namespace pyflame_vision::testing
