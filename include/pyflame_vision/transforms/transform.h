#pragma once

#include <memory>
#include <span>
#include <tuple>
#include <vector>

#include "pyflame_vision/core/random.h"
#include "pyflame_vision/transforms/draw_log.h"
#include "pyflame_vision/transforms/sample.h"

namespace pyflame_vision::transforms {

/// Which of torchvision's two APIs to match, where they round or draw differently.
enum class Api : uint8_t { v1, v2 };

/// A symmetric interpolation kernel: its values at even steps from 0 to `radius`.
struct SampledKernel {
  double radius = 0;
  std::span<const double> values;
};

/// Choices that a container makes for all the steps inside it.
struct Options {
  bool pillow_exact = false;
  bool merge_resamples = false;
  bool pictures_as_tensors = false;
  SampledKernel kernel = {};
};

/// What a step is applied with.
struct Call {
  Random& random;
  Api api = Api::v2;
  /// Where the step names what it drew, if anyone listens.
  DrawLog::Draws* draws = nullptr;
  Options options = {};

  template <class... Values>
  void note(const char* name, Values... values) const {
    if (draws != nullptr) (*draws)[name] = {static_cast<double>(values)...};
  }
  template <class Values>
  void note_all(const char* name, const Values& values) const {
    if (draws != nullptr) (*draws)[name].assign(values.begin(), values.end());
  }
  void append_note(const char* name, double value) const {
    if (draws != nullptr) (*draws)[name].push_back(value);
  }
  /// Draws whether a step with probability `p` applies, and notes that.
  bool applies(double p) const {
    const bool applied = random.chance(p);
    note("applied", applied);
    return applied;
  }

  bool follows_pillow(const Image& image) const {
    return is_picture(image) && !options.pictures_as_tensors;
  }
  bool is_picture(const Image& image) const {
    return image.kind == Kind::picture || (image.kind == Kind::file && api == Api::v1);
  }
  /// Whether v1's arithmetic for tensors applies. v1 takes no NumPy arrays, so they get v2's.
  bool follows_v1_tensors(const Image& image) const {
    return api == Api::v1 &&
           (image.kind == Kind::tensor || (is_picture(image) && options.pictures_as_tensors));
  }
};

/// One argument of a step. A step lists them in `fields()`, and its Python binding follows.
template <class Owner, class Value>
struct Field {
  using Type = Value;
  const char* name;
  Value Owner::*member;
};

template <class Owner, class Value>
constexpr Field<Owner, Value> field(const char* name, Value Owner::*member) {
  return {name, member};
}

/// A step is a plain struct of arguments. `apply` draws its parameters and adds nodes to the graphs
/// of a sample; it computes nothing. It may have `check()`, which refuses bad arguments.
template <class T>
concept Step = requires(const T& step, Sample& sample, const Call& call) {
  T::kName;
  T::fields();
  step.apply(sample, call);
};

/// Any step, checked and immutable. It is cheap to copy, and threads may share one.
class Transform {
 public:
  template <Step T>
  Transform(T step, Api api = Api::v2) : name_(T::kName), api_(api) {
    if constexpr (requires { step.check(); }) step.check();
    step_ = std::make_shared<const Model<T>>(std::move(step));
  }

  const char* name() const { return name_; }
  Api api() const { return api_; }
  /// The step, if it is a T.
  template <Step T>
  const T* as() const {
    const auto* model = dynamic_cast<const Model<T>*>(step_.get());
    return model != nullptr ? &model->step : nullptr;
  }

  /// Makes it draw from a generator of its own, whatever it is applied with.
  void set_generator(RandomLender lender) { lender_ = std::move(lender); }
  void set_generator(const std::shared_ptr<Random>& generator) {
    lender_ = [generator](const auto& draw) { draw(*generator); };
  }
  /// Makes it write its draws to `log` each time it runs.
  void set_log(std::shared_ptr<DrawLog> log) { log_ = std::move(log); }

  void apply(Sample& sample, Random& random) const { apply(sample, Call{random}); }
  /// From within a container, whose generator and options it takes over.
  void apply(Sample& sample, const Call& outer) const;
  Image operator()(Image image, Random& random = default_generator()) const;

 private:
  struct Interface {
    virtual ~Interface() = default;
    virtual void apply(Sample& sample, const Call& call) const = 0;
  };

  template <class T>
  struct Model final : Interface {
    explicit Model(T value) : step(std::move(value)) {}
    void apply(Sample& sample, const Call& call) const override { step.apply(sample, call); }
    T step;
  };

  std::shared_ptr<const Interface> step_;
  const char* name_;
  Api api_;
  RandomLender lender_;
  std::shared_ptr<DrawLog> log_;
};

/// Steps in order. Their nodes join one graph, which then runs as one pass.
struct Compose {
  std::vector<Transform> transforms;

  static constexpr const char* kName = "Compose";
  static constexpr auto fields() { return std::tuple{field("transforms", &Compose::transforms)}; }
  void apply(Sample& sample, const Call& call) const {
    for (const Transform& transform : transforms) transform.apply(sample, call);
  }
};

}  // namespace pyflame_vision::transforms
