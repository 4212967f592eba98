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
  std::byte cached_normals[40];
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
}

uint32_t TorchRandom::next_word() {
  if (!state_) borrow();
  return state_->next();
}

void TorchRandom::give_back() {
  if (!state_) return;
  auto& theirs = *reinterpret_cast<TorchState*>(state_bytes_);
  std::copy(state_->words.begin(), state_->words.end(), std::begin(theirs.words));
  theirs.next = state_->position;
  theirs.left = TwisterState::kWords + 1 - state_->position;
  generator_.attr("set_state")(state_tensor_);
  state_.reset();
}

}  // namespace pyflame_vision::python
