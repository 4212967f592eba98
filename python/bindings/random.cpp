#include "borrowed_random.h"
#include "casters.h"
#include "pyflame_vision/core/distributions.h"

namespace pyflame_vision::python {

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
      random.fill_words({words.data<uint32_t>(), static_cast<size_t>(count)});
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
