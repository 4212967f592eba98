#pragma once

#include <optional>

#include "bindings.h"
#include "pyflame_vision/core/random.h"

namespace pyflame_vision::python {

/// Draws from a `torch.Generator`: takes its MT19937 state at the first draw, and `give_back` puts
/// it back. The GIL is held in between, so no other Python thread can draw meanwhile.
class TorchRandom final : public Random {
 public:
  explicit TorchRandom(nb::handle generator) : generator_(generator) {}

  uint32_t next_word() override;
  void fill_words(std::span<uint32_t> words) override;
  std::optional<double> exchange_spare_normal(std::optional<double> spare) override;
  void give_back();

 private:
  struct TorchState;

  TorchState& theirs();

  nb::handle generator_;
  nb::object state_tensor_;
  TorchState* theirs_ = nullptr;
};

/// Calls `draw` with `source`, which is one of our generators or torch's.
template <class Draw>
void with_random(nb::handle source, Draw&& draw) {
  if (nb::isinstance<Random>(source)) return draw(nb::cast<Random&>(source));
  TorchRandom borrowed(source);
  try {
    draw(borrowed);
  } catch (...) {
    borrowed.give_back();
    throw;
  }
  borrowed.give_back();
}

/// The same, for a `draw` that returns a value.
template <class Draw>
auto drawn_from(nb::handle source, Draw&& draw) {
  std::optional<std::invoke_result_t<Draw, Random&>> result;
  with_random(source, [&](Random& random) { result = draw(random); });
  return std::move(*result);
}

}  // namespace pyflame_vision::python
