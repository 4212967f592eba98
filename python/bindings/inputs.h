#pragma once

#include <vector>

#include "pyflame_vision/data/reader.h"

namespace pyflame_vision::python {

/// Stays in C++ between the dataset that lists it and the job that loads it.
struct Inputs {
  std::vector<data::Input> all;
};

}  // namespace pyflame_vision::python
