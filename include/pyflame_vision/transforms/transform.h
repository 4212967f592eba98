#pragma once

#include <memory>
#include <tuple>
#include <vector>

#include "pyflame_vision/transforms/step.h"

namespace pyflame_vision::transforms {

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
    void apply(Sample& sample, const Call& call) const override { apply_step(step, sample, call); }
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
