#pragma once

#include <iosfwd>
#include <memory>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "pyflame_vision/core/error.h"
#include "pyflame_vision/nn/functional.h"
#include "pyflame_vision/nn/state_dict.h"

namespace pyflame_vision::nn {

class Module;
using ModulePtr = std::shared_ptr<Module>;

template <class T>
using Named = std::vector<std::pair<std::string, T>>;

/// One argument of a layer, as torch's attribute of that name holds it.
using Setting =
    std::variant<std::monostate, bool, int64_t, double, std::string, std::vector<int64_t>>;

struct Parameter {
  /// A constant. Empty for a bias that the layer does not have.
  MaybeValue value;
  /// State that is saved but not learned, such as a running mean.
  bool is_buffer = false;
};

/// What a built-in module computes from its settings, parameters and children. Since that is all it
/// reads, Python can keep those as plain attributes and still run this one definition.
struct Behaviour {
  const char* kind;
  Value (*forward)(const Module&, const Value&);
  /// A model's intermediate maps.
  std::vector<Value> (*features)(const Module&, const Value&) = nullptr;
};

/// A layer or a model, for inference. For one of your own, derive from it, `add` its parts, and
/// override `forward`. Many threads may run one at once, but none while it is being changed.
class Module {
 public:
  explicit Module(std::string kind);
  Module(const Behaviour& behaviour, Named<Setting> settings);
  Module(const Module&) = delete;
  Module& operator=(const Module&) = delete;
  virtual ~Module();

  /// Describes the computation. On `Value::input(shape)`, that infers the output's shape.
  virtual Value forward(const Value& x) const;
  virtual std::vector<Value> features(const Value& x) const;

  /// These compute. The first call for a shape makes a plan, which serves until the module changes.
  Tensor operator()(const Tensor& x) const;
  std::vector<Tensor> forward_features(const Tensor& x) const;

  /// Adds a part, or replaces the one of that name.
  void add(const std::string& name, ModulePtr child);
  void add(const std::string& name, Parameter parameter);

  /// By a dotted path, such as "layer1.0.conv1". Null if there is none.
  ModulePtr find(std::string_view path) const;
  /// The `forward` of the child of that name.
  Value call(std::string_view name, const Value& x) const;
  /// The children of these names in turn.
  Value chain(std::initializer_list<std::string_view> names, Value x) const;
  MaybeValue find_parameter(std::string_view name) const;
  Value parameter(std::string_view name) const;
  const Setting& setting(std::string_view name) const;

  const std::string& kind() const { return kind_; }
  const Named<Setting>& settings() const { return settings_; }
  const Named<Parameter>& parameters() const { return parameters_; }
  const Named<ModulePtr>& children() const { return children_; }

  StateDict state_dict() const;
  /// All or nothing: a missing or unknown key or a wrong shape is an error that names it.
  void load_state_dict(const StateDict& state);

 private:
  class Plans;

  template <class Self, class Visit>
  static void for_each_parameter(Self& module, const std::string& prefix, const Visit& visit);
  uint64_t last_change() const;
  void note_change();

  std::string kind_;
  const Behaviour* behaviour_ = nullptr;
  Named<Setting> settings_;
  Named<Parameter> parameters_;
  Named<ModulePtr> children_;
  uint64_t changed_at_ = 0;
  std::unique_ptr<Plans> plans_;
};

/// The tree of modules with their settings.
std::ostream& operator<<(std::ostream& out, const Module& module);

struct KeyMismatch {
  std::vector<std::string> missing;
  std::vector<std::string> unexpected;
};

/// Throws if a shape differs or, with `strict`, if the keys do. A batch norm's count of batches may
/// be missing, as it is from older checkpoints.
KeyMismatch check_state_dict(const Named<Dims>& expected, const Named<Dims>& given, bool strict);

}  // namespace pyflame_vision::nn
