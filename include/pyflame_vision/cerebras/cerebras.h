#pragma once

// Pipelines and ops as programs for a Cerebras wafer, in CSL for SDK 2.10. They are checked in our
// interpreter, and have never been compiled by cslc.

#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <variant>

#include "pyflame_vision/cerebras/report.h"
#include "pyflame_vision/csl/interpreter.h"
#include "pyflame_vision/ops/grid_sample.h"
#include "pyflame_vision/ops/nms.h"
#include "pyflame_vision/ops/roi.h"
#include "pyflame_vision/transforms/transform.h"

namespace pyflame_vision::cerebras {

enum class Arch : uint8_t { wse2, wse3 };

/// "wse2" or "wse3".
std::string name_of(Arch arch);
Arch arch_named(std::string_view name);
/// The rows and columns of PEs that a program may use.
Size largest_rectangle(Arch arch);

struct Options {
  Arch arch = Arch::wse3;
  /// The PEs that share one image. By default, enough for each to take one tile; fewer take turns.
  std::optional<Size> grid = {};
  /// The most PEs to use. A batch gets as many copies of the grid as fit.
  std::optional<Size> fabric = {};
  /// The most bytes of data on a PE. It gets fewer where its code is likely to leave no more.
  int64_t memory = 34 * 1024;
  /// Whether neighbours swap the edges that a filter reads. If not, the host sends them twice.
  bool halo_exchange = true;
  /// Whether a saved job follows Pillow's rules, for one [C, H, W] picture, or those for tensors.
  /// By default, Pillow's if the pipeline takes no tensor.
  std::optional<bool> picture = {};
};

enum class Executor : uint8_t {
  /// The SDK if `cslc` is on the path, else the interpreter.
  automatic,
  interpreter,
  sdk,
};

struct RunOptions {
  Executor executor = Executor::automatic;
  /// For the interpreter. `after_launch` may throw, to stop the run.
  csl::Schedule schedule = {};
  std::function<void()> after_launch = {};
};

struct Result {
  Tensor values;
  /// Which one ran; never `automatic`.
  Executor executor;
  /// The layout of this input with these draws.
  Report report;
  /// What the interpreter counted, if it ran.
  std::optional<csl::Counters> counters;
};

/// Each takes two tensors: (input, grid), (input, rois) and (boxes, scores).
using Op = std::variant<ops::GridSample, ops::ROIAlign, ops::NMS>;

/// It holds every kernel that the draws were seen to call for. Sizes, draws and the order of steps
/// are data, so it also runs other inputs than it was planned for. Threads may share one.
class Program {
 public:
  /// For the shape that it was compiled for, and one draw.
  const Report& report() const;
  /// The text of layout.csl, pe.csl, compile.sh and run.py.
  std::map<std::string, std::string> sources() const;

  /// Writes those, manifest.json and, for a pipeline, the tables of the draw that `seed` gives.
  void save(const std::filesystem::path& folder, uint64_t seed = 0) const;
  /// An op's program, with the tables and the data of one call.
  void save(const std::filesystem::path& folder, const Tensor& first, const Tensor& second) const;

  Result run(const Image& input, Random& random = default_generator(),
             const RunOptions& options = {}) const;
  /// The same, where the caller has made `drawn` by applying the pipeline to `input`.
  Result run_drawn(const Image& input, const Image& drawn, const RunOptions& options = {}) const;
  Result run(const Tensor& first, const Tensor& second, const RunOptions& options = {}) const;

 private:
  struct State;
  explicit Program(std::shared_ptr<State> state) : state_(std::move(state)) {}
  friend Program compile(const transforms::Transform&, const Dims&, const Options&, DType);
  friend Program compile(const Op&, const Dims&, const Options&);
  friend Report optimal_layout(Size, int, int, const Options&);

  std::shared_ptr<State> state_;
};

/// `input_shape` is [..., C, H, W].
Program compile(const transforms::Transform& pipeline, const Dims& input_shape,
                const Options& options = {}, DType dtype = DType::uint8);
/// `input_shape` is that of the op's first tensor.
Program compile(const Op& op, const Dims& input_shape, const Options& options = {});

/// The layout that the planner gives an image whose filters reach `halo` pixels each way.
Report optimal_layout(Size size, int channels, int halo = 0, const Options& options = {});

/// Where `cslc` is, if it is on the path.
std::optional<std::filesystem::path> sdk_path();
/// How often this process has compiled a program, with `cslc` or for the interpreter.
int64_t compilations();

}  // namespace pyflame_vision::cerebras
