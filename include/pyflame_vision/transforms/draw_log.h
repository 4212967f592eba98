#pragma once

#include <initializer_list>
#include <map>
#include <string>
#include <vector>

namespace pyflame_vision::transforms {

/// What a step drew the last time it ran. Threads may share one.
class DrawLog {
 public:
  using Draws = std::map<std::string, std::vector<double>>;

  Draws read() const;
  void write(Draws draws);

 private:
  Draws draws_;
};

}  // namespace pyflame_vision::transforms
