#pragma once

#include "csl/program.h"
#include "csl/syntax/sources.h"

namespace pyflame_vision::csl {

struct Executable::State {
  Sources sources;
  Layout layout;
  std::set<std::string> forms;
};

}  // namespace pyflame_vision::csl
