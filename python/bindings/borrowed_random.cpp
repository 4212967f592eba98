#include "borrowed_random.h"

#include <cstring>

#include "pyflame_vision/core/error.h"

namespace pyflame_vision::python {

// What `torch.Generator.get_state()` holds. Checkpoints store it, so torch keeps it fixed.
struct TorchRandom::TorchState {
  uint64_t seed;
  int32_t left;  // One more than the words that remain before the next twist.
  int32_t seeded;
  uint64_t next;
  uint64_t words[TwisterState::kWords];
  double unused_normal;
  double spare_normal;
  double unused_radius;
  int32_t has_spare_normal;
  std::byte spare_float_normal[12];

  int position() const {
    return std::clamp(TwisterState::kWords + 1 - left, 0, TwisterState::kWords);
  }
  void move_to(int position) {
    next = position;
    left = TwisterState::kWords + 1 - position;
  }
};

TorchRandom::TorchState& TorchRandom::theirs() {
  if (theirs_ != nullptr) return *theirs_;
  state_tensor_ = generator_.attr("get_state")();
  const auto bytes = nb::cast<size_t>(state_tensor_.attr("numel")());
  if (bytes != sizeof(TorchState))
    fail("generator", "this torch generator's state has ", bytes, " bytes, not the ",
         sizeof(TorchState), " of a CPU generator");
  theirs_ = static_cast<TorchState*>(PyLong_AsVoidPtr(state_tensor_.attr("data_ptr")().ptr()));
  return *theirs_;
}

// Most calls draw a few words, which are not worth converting the whole state for.
uint32_t TorchRandom::next_word() {
  TorchState& state = theirs();
  const int position = state.position();
  if (position == TwisterState::kWords) {
    uint32_t word = 0;
    fill_words({&word, 1});
    return word;
  }
  state.move_to(position + 1);
  return TwisterState::tempered(static_cast<uint32_t>(state.words[position]));
}

void TorchRandom::fill_words(std::span<uint32_t> words) {
  TorchState& state = theirs();
  TwisterState ours{.position = state.position()};
  std::copy(std::begin(state.words), std::end(state.words), ours.words.begin());
  ours.fill(words);
  std::copy(ours.words.begin(), ours.words.end(), std::begin(state.words));
  state.move_to(ours.position);
}

std::optional<double> TorchRandom::exchange_spare_normal(std::optional<double> spare) {
  TorchState& state = theirs();
  const auto before =
      state.has_spare_normal != 0 ? std::optional(state.spare_normal) : std::nullopt;
  state.has_spare_normal = spare.has_value() ? 1 : 0;
  state.spare_normal = spare.value_or(0);
  return before;
}

void TorchRandom::give_back() {
  if (std::exchange(theirs_, nullptr) != nullptr) generator_.attr("set_state")(state_tensor_);
}

}  // namespace pyflame_vision::python
