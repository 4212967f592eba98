#pragma once

#include <map>
#include <string>

namespace pyflame_vision::io {

/// How this copy of the library was built.
struct BuildFacts {
  std::string compiler;
  bool is_optimised;
  /// libjpeg-turbo is built without its vector code where there is no assembler for it.
  bool libjpeg_has_simd;
  /// Each native library's version.
  std::map<std::string, std::string> libraries;
};

BuildFacts build_facts();

}  // namespace pyflame_vision::io
