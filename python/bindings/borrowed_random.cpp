#include "borrowed_random.h"

#include <cstring>

#include "pyflame_vision/core/error.h"

namespace pyflame_vision::python {
namespace {

// What `torch.Generator.get_state()` holds. Checkpoints store it, so torch keeps it fixed.
struct TorchState {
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
};

}  // namespace

void TorchRandom::borrow() {
  state_tensor_ = generator_.attr("get_state")();
  const auto bytes = nb::cast<size_t>(state_tensor_.attr("numel")());
  if (bytes != sizeof(TorchState))
    fail("generator", "this torch generator's state has ", bytes, " bytes, not the ",
         sizeof(TorchState), " of a CPU generator");
  state_bytes_ = static_cast<std::byte*>(PyLong_AsVoidPtr(state_tensor_.attr("data_ptr")().ptr()));
  const auto& theirs = *reinterpret_cast<const TorchState*>(state_bytes_);
  TwisterState& ours = state_.emplace();
  std::copy(std::begin(theirs.words), std::end(theirs.words), ours.words.begin());
  ours.position = std::clamp(TwisterState::kWords + 1 - theirs.left, 0, TwisterState::kWords);
  if (theirs.has_spare_normal != 0) ours.spare_normal = theirs.spare_normal;
}

uint32_t TorchRandom::next_word() {
  if (!state_) borrow();
  return state_->next();
}

void TorchRandom::fill_words(std::span<uint32_t> words) {
  if (!state_) borrow();
  state_->fill(words);
}

std::optional<double> TorchRandom::exchange_spare_normal(std::optional<double> spare) {
  if (!state_) borrow();
  return std::exchange(state_->spare_normal, spare);
}

void TorchRandom::give_back() {
  if (!state_) return;
  auto& theirs = *reinterpret_cast<TorchState*>(state_bytes_);
  std::copy(state_->words.begin(), state_->words.end(), std::begin(theirs.words));
  theirs.next = state_->position;
  theirs.left = TwisterState::kWords + 1 - state_->position;
  theirs.has_spare_normal = state_->spare_normal.has_value() ? 1 : 0;
  theirs.spare_normal = state_->spare_normal.value_or(0);
  generator_.attr("set_state")(state_tensor_);
  state_.reset();
}

}  // namespace pyflame_vision::python
