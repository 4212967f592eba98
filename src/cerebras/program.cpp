#include "cerebras/executors.h"
#include "cerebras/folder.h"
#include "cerebras/lowering/op_jobs.h"
#include "cerebras/options.h"
#include "cerebras/pe_program.h"
#include "cerebras/planning/planner.h"
#include "cerebras/player.h"
#include "cerebras/probe.h"
#include "core/fork_safe_mutex.h"
#include "ops/numbers.h"
#include "pyflame_vision/core/limits.h"
#include "pyflame_vision/runtime/evaluate.h"

namespace pyflame_vision::cerebras {
namespace {

using transforms::Transform;

/// What decides which nodes a pipeline builds for an input, besides its draws.
struct InputType {
  explicit InputType(const Image& image) : kind(image.kind), mode(image.mode), spec(image.spec()) {}
  bool operator==(const InputType&) const = default;

  Kind kind;
  std::string mode;
  graph::ImageSpec spec;
};

Image stand_in_for(const Transform& pipeline, const Dims& shape, DType dtype,
                   std::optional<bool> as_picture) {
  const Image tensor(placeholder(shape, dtype));
  std::vector<Image> candidates;
  if (as_picture != true) candidates.push_back(tensor);
  if (as_picture != false && shape.size() == 3 && tensor.channels() <= 4 && dtype == DType::uint8) {
    constexpr const char* kModes[] = {"L", "LA", "RGB", "RGBA"};
    candidates.emplace_back(tensor.graph, Kind::picture, kModes[tensor.channels() - 1]);
  }
  if (candidates.empty())
    fail(kOp, "a picture is uint8 [C, H, W] of 1 to 4 channels, not ", dtype, ' ', shape);
  std::string refusal;
  for (const Image& input : candidates) {
    try {
      trial_of(pipeline, input, 0);
      return input;
    } catch (const TypeError& error) {
      if (refusal.empty()) refusal = error.what();
    }
  }
  fail<TypeError>(kOp, "the pipeline refuses the ", name_of(candidates[0].kind),
                  " that input_shape ", shape, " and dtype ", dtype, " describe: ", refusal);
}

/// A step that needs its input's pixels in order to draw, or to lay them out, computes them at
/// once.
void check_is_pending(const Image& input, const Image& drawn) {
  const auto root_of = [](const Image& image) {
    const graph::Source* source = &image.graph.source();
    while (const auto* derived = std::get_if<std::shared_ptr<const graph::Derived>>(source))
      source = &(*derived)->input.source();
    const auto* tensor = std::get_if<Tensor>(source);
    return tensor != nullptr ? tensor->owner() : nullptr;
  };
  if (drawn.patch_size != 0 || root_of(input) != root_of(drawn))
    fail<TypeError>(kOp, "the pipeline has a step that runs only on the host, such as Patchify; ",
                    "run it before or after the program");
}

void add_work(csl::Counters& total, const csl::Counters& more) {
  total.operations_per_pe += more.operations_per_pe;
  total.scalar_operations_per_pe += more.scalar_operations_per_pe;
  total.vector_operations_per_pe += more.vector_operations_per_pe;
  total.vector_starts_per_pe += more.vector_starts_per_pe;
}

/// A program's text, with the estimate that its memory comes from.
struct SizedCode {
  Structure structure;
  int64_t bytes;
};

Report report_of(const Job& job, const SizedCode& code, int64_t images) {
  const Structure& structure = code.structure;
  Report report{name_of(structure.arch), job.grid, structure.rectangle, images,
                structure.memory,        {},       code.bytes};
  for (const Pass& pass : job.passes) report.passes.push_back(pass.report);
  return report;
}

}  // namespace

struct Program::State {
  /// `drawn` has the kernels that other draws than the planner's call for.
  State(const Options& given, const Planner& planner, int64_t images, const KernelSet& drawn = {})
      : options(given), room(room_for(given)), latest(code_of(drawn)) {
    if (!room.grid) room.grid = grid_for(fitted(planner).first, room.fabric);
    KernelSet kernels = drawn;
    if (room.grid == Size{1, 1}) kernels.reset(static_cast<size_t>(Kernel::exchange));
    rectangle = rectangle_for(*room.grid, images, room.fabric);
    latest = code_of(kernels);
    const auto [job, code] = fitted(planner);
    report = report_of(job, code, images);
  }

  SizedCode code_of(const KernelSet& kernels) const {
    constexpr int64_t kPeBytes = 48 * 1024;
    const int64_t bytes = code_bytes(kernels);
    return {{options.arch, rectangle, std::min(options.memory, kPeBytes - bytes), kernels}, bytes};
  }

  /// It only ever gains kernels, and so loses memory.
  SizedCode code_with(const KernelSet& needed) {
    const auto lock = ForkSafeMutex<State>::lock();
    const KernelSet& held = latest.structure.kernels;
    if ((needed & ~held).any()) latest = code_of(held | needed);
    return latest;
  }

  /// Plans again where the job's own kernels take memory that it counted on.
  std::pair<Job, SizedCode> fitted(const Planner& planner) {
    while (true) {
      Room within = room;
      within.budget.bytes = code_with({}).structure.memory;
      Job job = planner(within);
      const SizedCode code = code_with(job.kernels);
      if (code.structure.memory == within.budget.bytes) return {std::move(job), code};
    }
  }

  const Transform& own_pipeline() const {
    if (!pipeline) fail<TypeError>(kOp, "an op's program takes the op's two tensors");
    return *pipeline;
  }

  const Op& own_op() const {
    if (!op) fail<TypeError>(kOp, "a pipeline's program takes one image, or one batch");
    return *op;
  }

  void prepare_for(const Image& input) {
    const InputType type(input);
    {
      const auto lock = ForkSafeMutex<State>::lock();
      if (prepared == type) return;
    }
    code_with(kernels_drawn(own_pipeline(), input, room));
    const auto lock = ForkSafeMutex<State>::lock();
    prepared = type;
  }

  /// Its values are float32.
  Result execute(const Planner& planner, int64_t images, const RunOptions& how) {
    const auto [job, code] = fitted(planner);
    const Structure& structure = code.structure;
    Report layout = report_of(job, code, images);
    if (how.executor == Executor::sdk || (how.executor == Executor::automatic && sdk_path()))
      return {play_through_sdk(job, structure), Executor::sdk, std::move(layout), {}};
    csl::Machine machine(interpreted(structure), how.schedule);
    Tensor values = play(job, structure.rectangle, machine, how.after_launch);
    machine.stop();
    return {std::move(values), Executor::interpreter, std::move(layout), machine.counters()};
  }

  Options options;
  Room room;
  Size rectangle = {};
  Report report;
  std::optional<Transform> pipeline;
  std::optional<Image> stand_in;
  std::optional<Op> op;

  SizedCode latest;
  std::optional<InputType> prepared;
};

Program compile(const Transform& pipeline, const Dims& input_shape, const Options& options,
                DType dtype) {
  const Image input = stand_in_for(pipeline, input_shape, dtype, options.picture);
  const Image drawn = trial_of(pipeline, input, 0);
  check_is_pending(input, drawn);
  auto state = std::make_shared<Program::State>(
      options, [&](const Room& room) { return plan(drawn.graph, room, /*with_tables=*/false); },
      input.graph.batch_shape().product(), kernels_drawn(pipeline, input, room_for(options)));
  state->pipeline = pipeline;
  state->stand_in = input;
  state->prepared.emplace(input);
  return Program(std::move(state));
}

Program compile(const Op& op, const Dims& input_shape, const Options& options) {
  const Tensor first = placeholder(input_shape, DType::float32);
  const Tensor second = typical_second(op, input_shape);
  auto state = std::make_shared<Program::State>(
      options,
      [&](const Room& room) { return plan(op, first, second, room, /*with_tables=*/false); }, 1);
  state->op = op;
  return Program(std::move(state));
}

Report optimal_layout(Size size, int channels, int halo, const Options& options) {
  if (halo < 0 || halo > Limits::kLargestSide)
    fail(kOp, "halo is ", halo, "; it must be from 0 to ", Limits::kLargestSide);
  check_image_size(kOp, size.height, size.width);
  graph::Graph graph(placeholder(
      {channels, size.height + int64_t{2} * halo, size.width + int64_t{2} * halo}, DType::float32));
  for (const graph::Axis axis : {graph::Axis::x, graph::Axis::y})
    if (halo > 0)
      graph.append(graph::Filter(
          axis, graph::TapTable::convolution("halo", std::vector<double>(2 * halo + 1),
                                             axis == graph::Axis::x ? size.width : size.height)));
  return Program::State(
             options, [&](const Room& room) { return plan(graph, room, /*with_tables=*/false); }, 1)
      .report;
}

const Report& Program::report() const { return state_->report; }

std::map<std::string, std::string> Program::sources() const {
  return generate(state_->code_with({}).structure);
}

void Program::save(const std::filesystem::path& folder, uint64_t seed) const {
  if (!state_->stand_in) return write_program(folder, state_->code_with({}).structure, nullptr);
  const Image drawn = trial_of(state_->own_pipeline(), *state_->stand_in, seed);
  check_is_pending(*state_->stand_in, drawn);
  auto [job, code] = state_->fitted([&](const Room& room) { return plan(drawn.graph, room); });
  job.follows_pillow = state_->stand_in->kind == Kind::picture;
  write_program(folder, code.structure, &job);
}

void Program::save(const std::filesystem::path& folder, const Tensor& first,
                   const Tensor& second) const {
  const auto [job, code] =
      state_->fitted([&](const Room& room) { return plan(state_->own_op(), first, second, room); });
  write_program(folder, code.structure, &job);
}

Result Program::run(const Image& input, Random& random, const RunOptions& options) const {
  return run_drawn(input, state_->own_pipeline()(input, random), options);
}

Result Program::run_drawn(const Image& input, const Image& drawn, const RunOptions& options) const {
  check_is_pending(input, drawn);
  state_->prepare_for(input);
  Result result = state_->execute([&](const Room& room) { return plan(drawn.graph, room); },
                                  drawn.graph.batch_shape().product(), options);
  // The values are whole in their dtype already; this only stores them as the caller expects.
  Image stored = drawn;
  stored.graph = graph::Graph(result.values);
  stored.graph.cast(drawn.dtype());
  result.values = evaluate(stored);
  return result;
}

Result Program::run(const Tensor& first, const Tensor& second, const RunOptions& options) const {
  const Op& op = state_->own_op();
  if (const auto* rule = std::get_if<ops::NMS>(&op)) {
    std::optional<Result> whole;
    Tensor kept = suppress(*rule, first, second, [&](const Planner& planner) {
      Result band = state_->execute(planner, 1, options);
      Tensor bits = band.values;
      if (!whole) {
        whole = std::move(band);
      } else {
        std::vector<PassReport>& passes = whole->report.passes;
        passes.insert(passes.end(), band.report.passes.begin(), band.report.passes.end());
        if (whole->counters && band.counters) add_work(*whole->counters, *band.counters);
      }
      return bits;
    });
    whole.value().values = std::move(kept);
    return *whole;
  }
  Result result =
      state_->execute([&](const Room& room) { return plan(op, first, second, room); }, 1, options);
  result.values = ops::planes_as(result.values, first.dtype());
  return result;
}

}  // namespace pyflame_vision::cerebras
