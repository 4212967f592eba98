#include "borrowed_random.h"

namespace pyflame_vision::python {

// Most calls draw a few words, which are not worth copying the whole state for.
uint32_t TorchRandom::next_word() {
  std::optional<uint32_t> word;
  with_engine_([&](TorchEngine& engine) {
    const int position = engine.position();
    if (position == TwisterState::kWords) return;
    word = TwisterState::tempered(engine.twister.words[position]);
    engine.move_to(position + 1);
  });
  if (!word) fill_words({&word.emplace(), 1});
  return *word;
}

void TorchRandom::fill_words(std::span<uint32_t> words) {
  with_engine_([&](TorchEngine& engine) {
    TwisterState ours{engine.twister.words, engine.position()};
    ours.fill(words);
    engine.twister.words = ours.words;
    engine.move_to(ours.position);
  });
}

std::optional<double> TorchRandom::exchange_spare_normal(std::optional<double> spare) {
  with_engine_([&](TorchEngine& engine) { std::swap(engine.spare_double, spare); });
  return spare;
}

}  // namespace pyflame_vision::python
