#pragma once

#include <deque>
#include <vector>

#include "models/weights/weight_source.h"

namespace pyflame_vision::models {

/// A value as a pickle describes it. Nothing is imported or called: a class or function is only
/// its name, and a call is only a record of the callee and its arguments.
struct Pickled {
  enum class Kind : uint8_t {
    none,
    integer,
    text,
    sequence,
    /// `items` are key, value, key, value...
    dict,
    /// `text` is "module.name".
    global,
    /// `items` are the callee and the sequence of arguments.
    call,
    /// `items` is the one id by which torch refers to a storage.
    persistent,
    /// Floats, sets and the like, whose values weights never need.
    other,
  };

  Kind kind = Kind::other;
  int64_t number = 0;
  std::string text = {};
  /// May lead in a circle.
  std::vector<const Pickled*> items = {};
};

/// One pickle of protocol 2 to 5. It owns its values.
class Pickle {
 public:
  Pickle(const WeightSource& source, int64_t offset);
  Pickle(const Pickle&) = delete;
  Pickle& operator=(const Pickle&) = delete;

  const Pickled& root() const { return *root_; }
  const std::deque<Pickled>& values() const { return values_; }
  /// The offset of the byte after it.
  int64_t end() const { return end_; }

 private:
  std::deque<Pickled> values_;
  const Pickled* root_;
  int64_t end_;
};

}  // namespace pyflame_vision::models
