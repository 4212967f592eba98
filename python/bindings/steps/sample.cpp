#include <nanobind/stl/variant.h>

#include "arrays.h"
#include "casters.h"
#include "pyflame_vision/runtime/evaluate.h"
#include "pyflame_vision/transforms/transform.h"
#include "relayed_random.h"

namespace pyflame_vision::python {
namespace {

using namespace transforms;

// None stands for a value that no step touched, which the caller hands back as it came.
template <class Value>
using Changed = std::vector<std::optional<Value>>;

Changed<Image> apply_in_turn(const std::vector<Transform>& steps, Sample& sample,
                             nb::handle source) {
  const auto state_of = [](const Image& image) {
    const auto* pixels = std::get_if<Tensor>(&image.graph.source());
    return std::tuple{image.kind, image.graph.node_count(), image.patch_size,
                      pixels != nullptr ? pixels->address() : nullptr};
  };
  std::vector<decltype(state_of(sample.images[0]))> before(sample.images.size());
  std::transform(sample.images.begin(), sample.images.end(), before.begin(), state_of);
  with_lent_random(source, [&](Random& random) {
    for (const Transform& step : steps) step.apply(sample, random);
  });
  Changed<Image> results(before.size());
  for (size_t i = 0; i < results.size(); ++i)
    if (state_of(sample.images[i]) != before[i]) results[i] = std::move(sample.images[i]);
  return results;
}

using Outcome = std::variant<std::monostate, std::pair<Tensor, Kind>, Image>;

/// The usual call: one image in, its pixels out. It gives None if no step touched the image, and
/// leaves to the caller a result that needs a PIL image's memory.
Outcome run_steps(const std::vector<Transform>& steps, Image given, nb::handle source) {
  const Kind given_kind = given.kind;
  const bool given_channels_last = given.channels_last();
  Sample sample;
  sample.images.push_back(std::move(given));
  std::optional<Image> result = std::move(apply_in_turn(steps, sample, source)[0]);
  if (!result) return {};
  if (result->kind == Kind::picture) return std::move(*result);
  // As in torchvision, a plain crop is a view, unless it changes between a tensor and an array.
  const bool may_share =
      result->kind == given_kind || !(result->channels_last() || given_channels_last);
  if (std::optional<Tensor> view = may_share ? view_of(*result) : std::nullopt)
    return std::pair{std::move(*view), result->kind};
  const ReleaseGil released;
  return std::pair{evaluate(*result), result->kind};
}

bool looks_channels_first(const Dims& shape, int most_channels) {
  return shape.size() >= 3 && shape[-3] <= most_channels && shape[-2] > most_channels &&
         shape[-1] > most_channels;
}

/// The same for a NumPy array, or for the DLPack capsule of a torch tensor. A result of the same
/// kind goes back in the same form, unless its shape hides its layout: a tensor of at most `narrow`
/// columns, or an array that looks channels-first. Given such an array, it gives NotImplemented.
nb::object run_steps_on_array(const std::vector<Transform>& steps, nb::handle array,
                              nb::handle source, int narrow) {
  const Kind kind = PyCapsule_CheckExact(array.ptr()) ? Kind::tensor : Kind::array;
  const Tensor given = import_array(array);
  if (kind == Kind::array && looks_channels_first(given.shape(), narrow))
    return nb::not_implemented();
  Outcome outcome = run_steps(steps, Image(given, kind), source);
  const auto* done = std::get_if<std::pair<Tensor, Kind>>(&outcome);
  if (done != nullptr && done->second == kind && done->first.device() == kCpu) {
    const Tensor& pixels = done->first;
    if (kind == Kind::array && pixels.dtype() != DType::bfloat16 &&
        !looks_channels_first(pixels.shape(), narrow))
      return to_numpy(pixels);
    if (kind == Kind::tensor && pixels.shape()[-1] > narrow) return to_torch_capsule(pixels);
  }
  return nb::cast(std::move(outcome));
}

/// Given the kind and the number of axes of each value that may be an image.
std::optional<int64_t> bare_target(const std::vector<std::pair<Kind, int>>& values) {
  struct Candidate {
    Kind kind;
    bool has_channel_axis;
  };
  std::vector<Candidate> all;
  all.reserve(values.size());
  for (const auto& [kind, axes] : values) all.push_back({kind, axes >= 3});
  const Candidate* chosen = Sample::bare_target_among(all);
  return chosen != nullptr ? std::optional(chosen - all.data()) : std::nullopt;
}

template <class Annotation>
Changed<Annotation> take_edited(std::vector<Annotation>& all) {
  Changed<Annotation> results(all.size());
  for (size_t i = 0; i < all.size(); ++i)
    if (all[i].coordinates.edited) results[i] = std::move(all[i]);
  return results;
}

Tensor tensor_of_flags(const std::vector<bool>& flags) {
  Tensor result = Tensor::empty({std::ssize(flags)}, DType::boolean);
  std::copy(flags.begin(), flags.end(), result.data<bool>());
  return result;
}

void bind_annotations(nb::module_& module) {
  nb::enum_<BoxFormat> formats(module, "BoxFormat");
  for (int i = 0; i <= static_cast<int>(BoxFormat::xyxyxyxy); ++i)
    formats.value(name_of(static_cast<BoxFormat>(i)).data(), static_cast<BoxFormat>(i));
  nb::enum_<Clamping>(module, "Clamping")
      .value("none", Clamping::none)
      .value("soft", Clamping::soft)
      .value("hard", Clamping::hard);

  nb::class_<Boxes>(module, "Boxes")
      .def(nb::init<const Tensor&, BoxFormat, Size, Clamping>())
      .def_ro("format", &Boxes::format, nb::rv_policy::copy)
      .def_ro("canvas", &Boxes::canvas)
      .def_ro("clamping", &Boxes::clamping, nb::rv_policy::copy)
      .def("tensor", [](const Boxes& self) { return self.coordinates.tensor(); })
      .def("convert", &Boxes::convert)
      .def("clamp", &Boxes::clamp)
      .def("valid", [](const Boxes& self, double min_size, double min_area) {
        return tensor_of_flags(self.valid(min_size, min_area));
      });
  nb::class_<KeyPoints>(module, "KeyPoints")
      .def(nb::init<const Tensor&, Size>())
      .def_ro("canvas", &KeyPoints::canvas)
      .def("tensor", [](const KeyPoints& self) { return self.coordinates.tensor(); })
      .def("clamp", &KeyPoints::clamp)
      .def("valid", [](const KeyPoints& self) { return tensor_of_flags(self.valid()); });
}

}  // namespace

void bind_sample(nb::module_& module) {
  bind_annotations(module);
  module.def("bare_target", bare_target);
  module.def("run_steps", run_steps);
  module.def("run_steps_on_array", run_steps_on_array,
             nb::sig("def run_steps_on_array(steps: collections.abc.Sequence[Transform], "
                     "array: object, source: object, narrow: int, /) -> typing.Any"));
  module.def("apply_steps",
             [](const std::vector<Transform>& steps, std::vector<Image> images, nb::handle source) {
               Sample sample{std::move(images)};
               return apply_in_turn(steps, sample, source);
             });
  module.def("apply_steps_to_sample",
             [](const std::vector<Transform>& steps, std::vector<Image> images,
                std::vector<Boxes> boxes, std::vector<KeyPoints> points, nb::handle source) {
               Sample sample{std::move(images), std::move(boxes), std::move(points)};
               Changed<Image> changed = apply_in_turn(steps, sample, source);
               return std::tuple{std::move(changed), take_edited(sample.boxes),
                                 take_edited(sample.points), sample.untyped};
             });
}

}  // namespace pyflame_vision::python
