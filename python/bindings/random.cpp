#include <cstring>

#include "borrowed_random.h"
#include "casters.h"
#include "pyflame_vision/core/distributions.h"
#include "pyflame_vision/core/error.h"
#include "torch_engine.h"

namespace pyflame_vision::python {
namespace {

/// The word of an MT19937's state that is drawn as `word`.
constexpr uint32_t untempered(uint32_t word) {
  word ^= word >> 18;
  word ^= (word << 15) & 0xEFC60000U;
  uint32_t low = word;
  for (int round = 0; round < 4; ++round) low = word ^ ((low << 7) & 0x9D2C5680U);
  return low ^ (low >> 11) ^ (low >> 22);
}
static_assert(TwisterState::tempered(untempered(0xDEADBEEF)) == 0xDEADBEEF);

/// Sets the state, if one is given, and returns the one before, with no draw lost in between.
nb::bytes exchange_engine(nb::handle generator, const TorchEngine* state) {
  TorchEngine before{};
  EngineAccess with_engine(generator);
  with_engine([&](TorchEngine& engine) {
    before = engine;
    if (state != nullptr) engine = *state;
  });
  return nb::bytes(&before, sizeof(before));
}

/// Its next 623 words are then the stream's. torch refuses a saved state with all 624 unused.
nb::bytes load_stream(nb::handle generator, SampleStream& stream, uint64_t seed) {
  TorchEngine engine{{seed, 0, true, 0, {}}, {}, {}};
  auto& words = engine.twister.words;
  stream.fill_words(std::span(words).subspan(1));
  std::transform(words.begin(), words.end(), words.begin(), untempered);
  engine.move_to(1);
  return exchange_engine(generator, &engine);
}

nb::bytes exchange_state(nb::handle generator, const std::optional<nb::bytes>& state) {
  if (!state) return exchange_engine(generator, nullptr);
  if (state->size() != sizeof(TorchEngine)) fail("generator", "these bytes are not a state");
  TorchEngine engine{};
  std::memcpy(static_cast<void*>(&engine), state->data(), sizeof(engine));
  return exchange_engine(generator, &engine);
}

}  // namespace

void bind_random(nb::module_& module) {
  const nb::class_<Random> base(module, "Random");
  nb::class_<SampleStream, Random>(module, "SampleStream")
      .def(nb::init<uint64_t, uint64_t, uint64_t>());
  nb::class_<Generator, Random>(module, "Generator")
      .def(nb::init<>())
      .def("seed_with", &Generator::manual_seed)
      .def("initial_seed", &Generator::initial_seed)
      .def("words",
           [](const Generator& self) {
             const TwisterState state = self.state();
             return std::tuple{state.words, state.position, state.spare_normal};
           })
      .def(
          "set_words",
          [](Generator& self, const decltype(TwisterState::words)& words, int position,
             std::optional<double> spare_normal) {
            self.set_state({words, position, spare_normal});
          },
          nb::arg("words"), nb::arg("position"), nb::arg("spare_normal").none());

  module.def("reaches_torch_generator",
             [](nb::handle generator) { return EngineAccess(generator).is_direct(); });
  module.def("load_stream", load_stream);
  module.def("exchange_state", exchange_state, nb::arg("generator"), nb::arg("state").none());
  module.def("draw_chance", [](nb::handle source, double p) {
    return drawn_from(source, [&](Random& random) { return random.chance(p); });
  });
  module.def("draw_uniform", [](nb::handle source, double low, double high) {
    return drawn_from(source, [&](Random& random) { return random.uniform(low, high); });
  });
  module.def("draw_weighted_index", [](nb::handle source, const std::vector<double>& weights) {
    return drawn_from(source, [&](Random& random) { return weighted_index(random, weights); });
  });
  module.def("draw_seed", [](nb::handle source) {
    return drawn_from(source, [](Random& random) { return random.next_seed(); });
  });
  module.def("draw_integer", [](nb::handle source, int64_t low, int64_t high) {
    return drawn_from(source, [&](Random& random) { return random.integer(low, high); });
  });
  module.def("draw_permutation", [](nb::handle source, int64_t count) {
    auto order = std::make_shared<std::vector<int64_t>>(
        drawn_from(source, [&](Random& random) { return random.permutation(count); }));
    return Tensor(order->data(), DType::int64, {count}, {1}, order);
  });
  module.def("draw_words", [](nb::handle source, int64_t count) {
    Tensor words = Tensor::empty({count}, DType::int32);  // There is no unsigned dtype this wide.
    with_random(source, [&](Random& random) {
      random.fill_words({reinterpret_cast<uint32_t*>(words.bytes()), static_cast<size_t>(count)});
    });
    return words;
  });
  module.def("draw_normal", [](nb::handle source, int64_t count) {
    Tensor values = Tensor::empty({count}, DType::float32);
    with_random(source, [&](Random& random) {
      fill_normal(random, {values.data<float>(), static_cast<size_t>(count)});
    });
    return values;
  });
}

}  // namespace pyflame_vision::python
