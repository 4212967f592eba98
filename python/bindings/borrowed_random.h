#pragma once

#include <optional>

#include "bindings.h"
#include "pyflame_vision/core/random.h"
#include "torch_engine.h"

namespace pyflame_vision::python {

/// Draws from a `torch.Generator`, in turn with torch's own draws. The caller holds the GIL.
class TorchRandom final : public Random {
 public:
  explicit TorchRandom(nb::handle generator) : with_engine_(generator) {}

  uint32_t next_word() override;
  void fill_words(std::span<uint32_t> words) override;
  std::optional<double> exchange_spare_normal(std::optional<double> spare) override;

 private:
  EngineAccess with_engine_;
};

/// Calls `draw` with `source`, which is one of our generators or torch's.
template <class Draw>
void with_random(nb::handle source, Draw&& draw) {
  if (nb::isinstance<Random>(source)) return draw(nb::cast<Random&>(source));
  TorchRandom borrowed(source);
  draw(borrowed);
}

/// The same, for a `draw` that returns a value.
template <class Draw>
auto drawn_from(nb::handle source, Draw&& draw) {
  std::optional<std::invoke_result_t<Draw, Random&>> result;
  with_random(source, [&](Random& random) { result = draw(random); });
  return std::move(*result);
}

}  // namespace pyflame_vision::python
