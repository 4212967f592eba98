#pragma once

#include <map>
#include <string>

#include "cerebras/kernels.h"
#include "pyflame_vision/cerebras/cerebras.h"

namespace pyflame_vision::cerebras {

/// All that a program's text depends on.
struct Structure {
  Arch arch;
  Size rectangle;
  /// The bytes of data on a PE.
  int64_t memory;
  KernelSet kernels;

  bool operator==(const Structure&) const = default;

  /// With the columns that memcpy takes, and the border.
  static Size fabric_around(Size rectangle) { return {rectangle.height + 2, rectangle.width + 7}; }
};

using Sources = std::map<std::string, std::string>;

Sources generate(const Structure& structure);
/// Differs between programs, so that a job is never run on another one's build.
int32_t digest_of(const Structure& structure);
/// The one that compile.sh runs for the simulator.
std::string cslc_command(const Structure& structure);

}  // namespace pyflame_vision::cerebras
