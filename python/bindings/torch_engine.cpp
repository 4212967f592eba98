#include "torch_engine.h"

#include <algorithm>

#include "pyflame_vision/core/error.h"

namespace pyflame_vision::python {
namespace {

/// What `Generator._cdata` points to.
struct TorchGenerator {
  const void* methods;
  uint64_t references;
  std::mutex mutex;
  std::array<uint64_t, 3> device_and_owners;
  TorchEngine engine;
};

/// What `Generator.get_state()` holds. Checkpoints store it, so torch keeps it fixed.
struct SavedState {
  uint64_t seed;
  int32_t left;
  int32_t seeded;
  uint64_t next;
  std::array<uint64_t, TwisterState::kWords> words;
  double unused_normal;
  double spare_double;
  double unused_radius;
  alignas(8) int32_t has_spare_double;
  alignas(8) float spare_float;
  bool has_spare_float;

  TorchEngine engine() const {
    TorchEngine engine{{seed, left, seeded != 0, static_cast<uint32_t>(next), {}}, {}, {}};
    std::copy(words.begin(), words.end(), engine.twister.words.begin());
    if (has_spare_float) engine.spare_float = spare_float;
    if (has_spare_double != 0) engine.spare_double = spare_double;
    return engine;
  }

  void take(const TorchEngine& engine) {
    seed = engine.twister.seed;
    left = engine.twister.left;
    next = engine.twister.next;
    std::copy(engine.twister.words.begin(), engine.twister.words.end(), words.begin());
    has_spare_float = engine.spare_float.has_value();
    spare_float = engine.spare_float.value_or(0);
    has_spare_double = engine.spare_double.has_value() ? 1 : 0;
    spare_double = engine.spare_double.value_or(0);
  }
};

SavedState& saved_in(nb::handle tensor) {
  const auto bytes = nb::cast<size_t>(tensor.attr("numel")());
  if (bytes != sizeof(SavedState))
    fail("generator", "this torch generator's state has ", bytes, " bytes, not the ",
         sizeof(SavedState), " of a CPU generator");
  return *static_cast<SavedState*>(PyLong_AsVoidPtr(tensor.attr("data_ptr")().ptr()));
}

TorchGenerator* object_behind(nb::handle generator) {
  const nb::object address = nb::getattr(generator, "_cdata", nb::none());
  if (!nb::isinstance<nb::int_>(address)) return nullptr;
  return static_cast<TorchGenerator*>(PyLong_AsVoidPtr(address.ptr()));
}

/// The table of methods that marks a CPU generator, or null if one is not laid out as we expect.
const void* checked_methods() {
  const nb::object generator = nb::module_::import_("torch").attr("Generator")();
  const nb::object tensor = generator.attr("get_state")();
  SavedState& saved = saved_in(tensor);
  TorchEngine want = saved.engine();
  want.twister.seed = 0x0123456789ABCDEF;
  want.move_to(77);
  want.spare_float = 0.25F;
  want.spare_double = 0.75;
  saved.take(want);
  generator.attr("set_state")(tensor);

  const TorchGenerator* object = object_behind(generator);
  if (object == nullptr) return nullptr;
  const TorchEngine& got = object->engine;
  const bool agrees = got.twister.seed == want.twister.seed && got.position() == 77 &&
                      got.twister.next == 77 && got.twister.words == want.twister.words &&
                      got.spare_float == want.spare_float && got.spare_double == want.spare_double;
  return agrees ? object->methods : nullptr;
}

}  // namespace

int TorchEngine::position() const {
  return std::clamp(TwisterState::kWords + 1 - twister.left, 0, TwisterState::kWords);
}

void TorchEngine::move_to(int position) {
  twister.next = position;
  twister.left = TwisterState::kWords + 1 - position;
}

void EngineAccess::locate() {
  // The GIL guards it. An initialiser's own guard could deadlock, since torch releases the GIL.
  static std::optional<const void*> cpu_methods;
  if (!cpu_methods) cpu_methods = checked_methods();

  is_located_ = true;
  TorchGenerator* object = object_behind(generator_);
  if (object == nullptr || object->methods != *cpu_methods) return;
  mutex_ = &object->mutex;
  engine_ = &object->engine;
}

void EngineAccess::through_saved_state(const std::function<void(TorchEngine&)>& use) const {
  const nb::object tensor = generator_.attr("get_state")();
  SavedState& saved = saved_in(tensor);
  TorchEngine engine = saved.engine();
  use(engine);
  saved.take(engine);
  generator_.attr("set_state")(tensor);
}

}  // namespace pyflame_vision::python
