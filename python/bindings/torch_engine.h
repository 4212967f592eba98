#pragma once

#include <functional>
#include <mutex>
#include <optional>

#include "bindings.h"
#include "pyflame_vision/core/random.h"

namespace pyflame_vision::python {

/// The state of a `torch.Generator` on the CPU, laid out as torch keeps it.
struct TorchEngine {
  struct Twister {
    uint64_t seed;
    int32_t left;  // One more than the words that remain before the next twist.
    bool seeded;
    uint32_t next;
    std::array<uint32_t, TwisterState::kWords> words;
  } twister;
  std::optional<float> spare_float;
  std::optional<double> spare_double;

  int position() const;
  void move_to(int position);
};

/// The way to a generator's state. The caller holds the GIL, but torch draws without it, so the
/// generator's own lock is taken too. That needs torch's objects to be laid out as we expect, which
/// is checked once. If they are not, the state is fetched and stored again for each use.
class EngineAccess {
 public:
  explicit EngineAccess(nb::handle generator) : generator_(generator) {}

  template <class Use>
  void operator()(const Use& use) {
    if (!is_direct()) return through_saved_state(use);
    const std::scoped_lock lock(*mutex_);
    use(*engine_);
  }

  /// Whether it reaches the state without fetching it.
  bool is_direct() {
    if (!is_located_) locate();
    return engine_ != nullptr;
  }

 private:
  void locate();
  void through_saved_state(const std::function<void(TorchEngine&)>& use) const;

  nb::handle generator_;
  bool is_located_ = false;
  std::mutex* mutex_ = nullptr;
  TorchEngine* engine_ = nullptr;
};

}  // namespace pyflame_vision::python
