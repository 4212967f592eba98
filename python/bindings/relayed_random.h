#pragma once

#include "borrowed_random.h"
#include "gil.h"

namespace pyflame_vision::python {

/// A source that stands in front of one of Python's, which can only be borrowed for a while.
class RelayedRandom : public Random {
 public:
  using Draw = std::function<void(Random&)>;

  /// Borrows once for all that `draw` takes.
  virtual void lend(const Draw& draw) = 0;

  uint32_t next_word() final {
    uint32_t word = 0;
    fill_words({&word, 1});
    return word;
  }

  void fill_words(std::span<uint32_t> words) final {
    lend_with_gil([&](Random& random) { random.fill_words(words); });
  }

  std::optional<double> exchange_spare_normal(std::optional<double> spare) final {
    lend_with_gil([&](Random& random) { spare = random.exchange_spare_normal(spare); });
    return spare;
  }

  void yield_to(Random& own, const Draw& draw) final {
    lend_with_gil([&](Random& random) { random.yield_to(own, draw); });
  }

 private:
  void lend_with_gil(const Draw& draw) {
    const AcquireGil gil;
    lend(draw);
  }
};

/// `with_random`, for a caller that applies steps or draws much.
template <class Draw>
void with_lent_random(nb::handle source, Draw&& draw) {
  if (nb::isinstance<RelayedRandom>(source)) return nb::cast<RelayedRandom&>(source).lend(draw);
  with_random(source, draw);
}

}  // namespace pyflame_vision::python
