#pragma once

#include "gil.h"
#include "borrowed_random.h"

namespace pyflame_vision::python {

/// A source that stands in front of one of Python's, which can only be borrowed for a while.
class RelayedRandom : public Random {
 public:
  using Draw = std::function<void(Random&)>;

  /// Borrows once for all that `draw` takes.
  virtual void lend(const Draw& draw) = 0;

  uint32_t next_word() final {
    const AcquireGil gil;
    uint32_t word = 0;
    lend([&](Random& random) { word = random.next_word(); });
    return word;
  }

  void yield_to(Random& own, const Draw& draw) final {
    const AcquireGil gil;
    lend([&](Random& random) { random.yield_to(own, draw); });
  }
};

/// `with_random`, for a caller that applies steps or draws much.
template <class Draw>
void with_lent_random(nb::handle source, Draw&& draw) {
  if (nb::isinstance<RelayedRandom>(source)) return nb::cast<RelayedRandom&>(source).lend(draw);
  with_random(source, draw);
}

}  // namespace pyflame_vision::python
