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

  /// One value. Steps write a flat list of them, which costs a call less than a map would.
  struct Note {
    const char* name;
    double value;
  };
  using Notes = std::vector<Note>;

  Draws read() const;
  void write(Notes notes);

 private:
  Notes notes_;
};

}  // namespace pyflame_vision::transforms
