#pragma once

#include "csl/syntax/parser.h"
#include "pyflame_vision/csl/interpreter.h"

namespace pyflame_vision::csl {

/// A program's files, each read and parsed once. Trees and positions point into them.
class Sources {
 public:
  const Syntax& layout(const CompileOptions& options);
  /// The file that `name` stands for in the file of `from`.
  const Syntax& import(const CompileOptions& options, Position from, std::string_view name);
  std::vector<std::string> names() const;

 private:
  struct File {
    std::string text;
    Syntax tree;
  };
  const Syntax* load(const CompileOptions& options, const std::string& name);

  std::map<std::string, File> files_;
  size_t bytes_ = 0;
};

}  // namespace pyflame_vision::csl
