#include "borrowed_random.h"
#include "transform_casters.h"

namespace pyflame_vision::python {
namespace {

using namespace transforms;

template <class Value>
auto argument_for(const char* name) {
  constexpr bool kIsOptional = requires(Value value) { value.has_value(); };
  if constexpr (kIsOptional)
    return nb::arg(name).none();
  else
    return nb::arg(name);
}

// Defines `Name(api, field...)`, which gives a checked Transform.
template <class T, class... Fields>
void bind_step(nb::module_& module, Fields... fields) {
  module.def(
      T::kName,
      [=](Api api, typename Fields::Type... values) {
        T step{};
        ((step.*fields.member = std::move(values)), ...);
        return Transform(std::move(step), api);
      },
      nb::arg("api"), argument_for<typename Fields::Type>(fields.name)...);
}

template <class... Steps>
void bind_steps(nb::module_& module, const std::tuple<Steps...>* /*list*/) {
  (std::apply([&](auto... fields) { bind_step<Steps>(module, fields...); }, Steps::fields()), ...);
}

// None stands for an image that no step touched, which the caller hands back as it came.
std::vector<std::optional<Image>> apply_steps(const std::vector<Transform>& steps,
                                              std::vector<Image> images, nb::handle source) {
  const auto state_of = [](const Image& image) {
    return std::pair{image.kind, image.graph.nodes().size()};
  };
  std::vector<std::pair<Kind, size_t>> before(images.size());
  std::transform(images.begin(), images.end(), before.begin(), state_of);
  Sample sample{std::move(images)};
  with_random(source, [&](Random& random) {
    for (const Transform& step : steps) step.apply(sample, random);
  });
  std::vector<std::optional<Image>> results(before.size());
  for (size_t i = 0; i < results.size(); ++i)
    if (state_of(sample.images[i]) != before[i]) results[i] = std::move(sample.images[i]);
  return results;
}

void bind_enums(nb::module_& module) {
  nb::enum_<Api>(module, "Api").value("V1", Api::v1).value("V2", Api::v2);
  nb::enum_<InterpolationMode>(module, "Interpolation")
      .value("NEAREST", InterpolationMode::nearest)
      .value("NEAREST_EXACT", InterpolationMode::nearest_exact)
      .value("BILINEAR", InterpolationMode::bilinear)
      .value("BICUBIC", InterpolationMode::bicubic)
      .value("BOX", InterpolationMode::box)
      .value("HAMMING", InterpolationMode::hamming)
      .value("LANCZOS", InterpolationMode::lanczos);
  nb::enum_<PaddingMode>(module, "PaddingMode")
      .value("constant", PaddingMode::constant)
      .value("edge", PaddingMode::edge)
      .value("reflect", PaddingMode::reflect)
      .value("symmetric", PaddingMode::symmetric);
}

// The draws alone, for `get_params` and `make_params`.
void bind_draws(nb::module_& module) {
  module.def("draw_resized_crop", [](nb::handle source, Size input, std::array<double, 2> scale,
                                     std::array<double, 2> ratio) {
    const RandomResizedCrop step{input, scale, ratio};
    step.check();
    return drawn_from(source, [&](Random& random) { return step.draw(input, random); });
  });
  module.def("draw_crop", [](nb::handle source, Api api, Size padded, Size size) {
    return drawn_from(source, [&](Random& random) {
      return RandomCrop{size}.draw(padded, {random, api});
    });
  });
  module.def("crop_shortfall", [](Size padded, Size size) {
    return RandomCrop{.size = size, .pad_if_needed = true}.shortfall(padded);
  });
}

}  // namespace

void bind_transforms(nb::module_& module) {
  bind_enums(module);
  nb::class_<Transform>(module, "Transform")
      .def_prop_ro("name", &Transform::name)
      .def_prop_ro("api", &Transform::api);
  bind_steps(module, static_cast<const AllSteps*>(nullptr));
  bind_draws(module);
  module.def("match_pillow_version", match_pillow_version);
  module.def("apply_steps", apply_steps);
}

}  // namespace pyflame_vision::python
