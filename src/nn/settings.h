#pragma once

// Between a layer's arguments and its settings. Python's users may have assigned anything to one.

#include "pyflame_vision/nn/module.h"

namespace pyflame_vision::nn {

inline Setting as_setting(Size size) { return std::vector<int64_t>{size.height, size.width}; }
inline Setting as_setting(const Dims& dims) {
  return std::vector<int64_t>(dims.begin(), dims.end());
}

inline ModulePtr make_module(const Behaviour& behaviour, Named<Setting> settings = {}) {
  return std::make_shared<Module>(behaviour, std::move(settings));
}

bool is_none(const Module& module, const char* name);
bool flag_of(const Module& module, const char* name);
double number_of(const Module& module, const char* name);
int integer_of(const Module& module, const char* name);
/// Each also takes one number.
Dims dims_of(const Module& module, const char* name);
Size pair_of(const Module& module, const char* name);

}  // namespace pyflame_vision::nn
