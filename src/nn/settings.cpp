#include "nn/settings.h"

#include <climits>

namespace pyflame_vision::nn {

bool is_none(const Module& module, const char* name) {
  return std::holds_alternative<std::monostate>(module.setting(name));
}

double number_of(const Module& module, const char* name) {
  const Setting& setting = module.setting(name);
  if (const auto* flag = std::get_if<bool>(&setting)) return *flag ? 1 : 0;
  if (const auto* whole = std::get_if<int64_t>(&setting)) return static_cast<double>(*whole);
  if (const auto* real = std::get_if<double>(&setting)) return *real;
  fail<TypeError>(module.kind(), name, " must be a number");
}

bool flag_of(const Module& module, const char* name) { return number_of(module, name) != 0; }

Dims dims_of(const Module& module, const char* name) {
  const Setting& setting = module.setting(name);
  const auto* one = std::get_if<int64_t>(&setting);
  const auto* many = std::get_if<std::vector<int64_t>>(&setting);
  if (one == nullptr && many == nullptr)
    fail<TypeError>(module.kind(), name, " must hold whole numbers");
  Dims dims;
  for (const int64_t value : one != nullptr ? std::span(one, 1) : std::span(*many)) {
    if (value < -INT_MAX || value > INT_MAX)
      fail(module.kind(), name, " holds ", value, ", which is too large");
    dims.push_back(value);
  }
  return dims;
}

int integer_of(const Module& module, const char* name) {
  const Dims dims = dims_of(module, name);
  if (dims.size() != 1) fail(module.kind(), name, " must be one number, got ", dims);
  return static_cast<int>(dims[0]);
}

Size pair_of(const Module& module, const char* name) {
  const Dims dims = dims_of(module, name);
  if (dims.empty() || dims.size() > 2)
    fail(module.kind(), name, " must be one number or two, got ", dims);
  return {static_cast<int>(dims[0]), static_cast<int>(dims[-1])};
}

}  // namespace pyflame_vision::nn
