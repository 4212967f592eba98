#include "pyflame_vision/nn/module.h"

#include <algorithm>
#include <atomic>
#include <deque>
#include <map>

#include "core/fork_safe_mutex.h"
#include "pyflame_vision/core/overloaded.h"
#include "pyflame_vision/nn/plan.h"

namespace pyflame_vision::nn {
namespace {

template <class Items>
auto find_named(Items& items, std::string_view name) {
  const auto found = std::find_if(items.begin(), items.end(),
                                  [&](const auto& item) { return item.first == name; });
  return found == items.end() ? nullptr : &found->second;
}

template <class T>
void put_named(Named<T>& items, const std::string& name, T value) {
  if (name.empty() || name.find('.') != std::string::npos)
    fail("Module", "a part's name cannot be empty or hold a dot, got '", name, "'");
  if (T* found = find_named(items, name))
    *found = std::move(value);
  else
    items.emplace_back(name, std::move(value));
}

void print_module(std::ostream& out, const Module& module, const std::string& indent) {
  out << module.kind() << '(';
  const char* separator = "";
  for (const auto& [name, setting] : module.settings()) {
    out << std::exchange(separator, ", ") << name << '=';
    std::visit(Overloaded{[&](std::monostate) { out << "none"; },
                          [&](bool flag) { out << (flag ? "true" : "false"); },
                          [&](const std::vector<int64_t>& sides) {
                            for (const int64_t& side : sides)
                              out << (&side == sides.data() ? "" : "x") << side;
                          },
                          [&](const auto& value) { out << value; }},
               setting);
  }
  for (const auto& [name, child] : module.children()) {
    out << '\n' << indent << "  (" << name << "): ";
    print_module(out, *child, indent + "  ");
  }
  out << (module.children().empty() ? "" : '\n' + indent) << ')';
}

}  // namespace

/// The latest plans of a module.
class Module::Plans {
 public:
  std::vector<Tensor> run(const Module& module, const Tensor& x, bool features) {
    const Key key{x.shape(), features, module.last_change()};
    std::optional<Plan> plan = find(key);
    if (!plan) {
      const Value input = Value::input(x.shape());
      plan.emplace(std::span(&input, 1),
                   features ? module.features(input) : std::vector{module.forward(input)}, arenas_);
      keep(key, *plan);
    }
    return plan->run({&x, 1});
  }

 private:
  using Key = std::tuple<Dims, bool, uint64_t>;
  static constexpr size_t kMostPlans = 8;

  std::optional<Plan> find(const Key& key) const {
    const auto lock = ForkSafeMutex<Plans>::lock();
    for (const auto& [known, plan] : plans_)
      if (known == key) return plan;
    return std::nullopt;
  }

  void keep(const Key& key, const Plan& plan) {
    decltype(plans_) before;  // Freed after the lock, since freeing takes another.
    const auto lock = ForkSafeMutex<Plans>::lock();
    before = plans_;
    std::erase_if(plans_,
                  [&](const auto& entry) { return std::get<2>(entry.first) != std::get<2>(key); });
    if (plans_.size() == kMostPlans) plans_.pop_front();
    plans_.emplace_back(key, plan);
  }

  std::deque<std::pair<Key, Plan>> plans_;
  Arenas arenas_;
};

Module::Module(std::string kind) : kind_(std::move(kind)), plans_(std::make_unique<Plans>()) {}

Module::Module(const Behaviour& behaviour, Named<Setting> settings) : Module(behaviour.kind) {
  behaviour_ = &behaviour;
  settings_ = std::move(settings);
}

Module::~Module() = default;

Value Module::forward(const Value& x) const {
  if (behaviour_ == nullptr) fail(kind_, "it has no forward");
  return behaviour_->forward(*this, x);
}

std::vector<Value> Module::features(const Value& x) const {
  if (behaviour_ == nullptr || behaviour_->features == nullptr) fail(kind_, "it has no features");
  return behaviour_->features(*this, x);
}

Tensor Module::operator()(const Tensor& x) const { return plans_->run(*this, x, false)[0]; }

std::vector<Tensor> Module::forward_features(const Tensor& x) const {
  return plans_->run(*this, x, true);
}

void Module::note_change() {
  static std::atomic<uint64_t> changes = 0;
  changed_at_ = ++changes;
}

uint64_t Module::last_change() const {
  uint64_t latest = changed_at_;
  for (const auto& [name, child] : children_) latest = std::max(latest, child->last_change());
  return latest;
}

void Module::add(const std::string& name, ModulePtr child) {
  if (!child) fail(kind_, "the child ", name, " is null");
  put_named(children_, name, std::move(child));
  note_change();
}

void Module::add(const std::string& name, Parameter parameter) {
  put_named(parameters_, name, std::move(parameter));
  note_change();
}

ModulePtr Module::find(std::string_view path) const {
  const size_t dot = path.find('.');
  const ModulePtr* child = find_named(children_, path.substr(0, dot));
  if (child == nullptr) return nullptr;
  return dot == std::string_view::npos ? *child : (*child)->find(path.substr(dot + 1));
}

Value Module::call(std::string_view name, const Value& x) const {
  const ModulePtr child = find(name);
  if (!child) fail(kind_, "it has no child ", name);
  return child->forward(x);
}

Value Module::chain(std::initializer_list<std::string_view> names, Value x) const {
  for (const std::string_view name : names) x = call(name, x);
  return x;
}

MaybeValue Module::find_parameter(std::string_view name) const {
  const Parameter* found = find_named(parameters_, name);
  return found == nullptr ? std::nullopt : found->value;
}

Value Module::parameter(std::string_view name) const {
  const MaybeValue value = find_parameter(name);
  if (!value) fail(kind_, "it has no ", name);
  return *value;
}

const Setting& Module::setting(std::string_view name) const {
  const Setting* found = find_named(settings_, name);
  if (found == nullptr) fail(kind_, "it has no setting ", name);
  return *found;
}

template <class Self, class Visit>
void Module::for_each_parameter(Self& module, const std::string& prefix, const Visit& visit) {
  for (auto& [name, parameter] : module.parameters_)
    if (parameter.value) visit(module, prefix + name, *parameter.value);
  for (const auto& [name, child] : module.children_)
    for_each_parameter<Self>(*child, prefix + name + '.', visit);
}

StateDict Module::state_dict() const {
  StateDict state;
  for_each_parameter(*this, "", [&](const Module&, const std::string& key, const Value& value) {
    state.emplace_back(key, value.tensor());
  });
  return state;
}

void Module::load_state_dict(const StateDict& state) {
  Named<Dims> expected, given;
  for_each_parameter(*this, "", [&](Module&, const std::string& key, const Value& value) {
    expected.emplace_back(key, value.shape());
  });
  for (const auto& [key, tensor] : state) given.emplace_back(key, tensor.shape());
  check_state_dict(expected, given, /*strict=*/true);
  std::map<std::string, Value> values;
  for (const auto& [key, tensor] : state) values.emplace(key, Value::constant(tensor));
  for_each_parameter(*this, "", [&](Module& owner, const std::string& key, Value& value) {
    if (const auto found = values.find(key); found != values.end()) value = found->second;
    owner.note_change();
  });
}

std::ostream& operator<<(std::ostream& out, const Module& module) {
  print_module(out, module, "");
  return out;
}

}  // namespace pyflame_vision::nn
