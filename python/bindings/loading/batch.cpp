#include "pyflame_vision/data/batch.h"

#include <atomic>
#include <thread>

#include "borrowed_random.h"
#include "errors.h"
#include "gil.h"
#include "inputs.h"
#include "read_options.h"

namespace pyflame_vision::python {
namespace {

/// One dataset's share of a batch, and the places in the batch that it takes.
using BatchPart = std::tuple<const transforms::Transform*, const data::Reader*, const Inputs*,
                             std::vector<size_t>>;

/// Set from any thread, it ends a batch after the samples that are under way.
struct StopFlag {
  std::atomic<bool> raised = false;
};

/// Lets Ctrl-C reach a batch that the main thread is loading.
class SignalWatch {
 public:
  void operator()() {
    using namespace std::chrono;
    if (std::this_thread::get_id() != caller_ || steady_clock::now() - last_ < 20ms) return;
    const AcquireGil gil;
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
    last_ = steady_clock::now();
  }

 private:
  std::thread::id caller_ = std::this_thread::get_id();
  std::chrono::steady_clock::time_point last_ = std::chrono::steady_clock::now();
};

/// Without a flag, the batch watches for signals.
template <class Draws>
data::Batch load_parts(const std::vector<BatchPart>& parts, const Draws& draws, bool skip_errors,
                       const StopFlag* stop, Device device) {
  size_t count = 0;
  for (const BatchPart& part : parts) count += std::get<3>(part).size();
  std::vector<data::BatchItem> items(count);
  std::vector<data::BatchJob> jobs;
  jobs.reserve(parts.size());
  for (const auto& [transform, reader, inputs, places] : parts) {
    jobs.push_back({*transform, *reader});
    for (size_t i = 0; i < places.size(); ++i)
      items.at(places[i]) = {inputs->all.at(i), &jobs.back()};
  }
  data::BatchOptions options{skip_errors, SignalWatch(), device};
  if (stop != nullptr)
    options.poll = [stop] {
      if (stop->raised) throw std::runtime_error("the loader was closed");
    };
  return data::load_batch(items, draws, options);
}

std::tuple<double, double, double> as_tuple(const TimeSpent& time) {
  return {time.reading, time.decoding, time.transforming};
}

}  // namespace

void bind_batch(nb::module_& module) {
  const auto without_gil = nb::call_guard<ReleaseGil>();
  module.attr("ORDER_POSITION") = data::kOrderPosition;
  module.def("time_spent", [] { return as_tuple(time_spent()); });
  nb::class_<StopFlag>(module, "StopFlag")
      .def(nb::init<>())
      .def("set", [](StopFlag& self) { self.raised = true; })
      .def("is_set", [](const StopFlag& self) { return self.raised.load(); });

  nb::class_<data::Reader>(module, "Reader")
      .def(nb::init<>())
      .def(
          "__init__",
          [](data::Reader* self, io::ImageReadMode mode, Kind kind, bool apply_exif_orientation,
             bool allow_truncated, const Fallback& fallback,
             std::shared_ptr<data::DecodedCache> cache) {
            io::ReadOptions options = read_options(mode, apply_exif_orientation, fallback);
            options.allow_truncated = allow_truncated;
            new (self) data::Reader{std::move(options), kind, std::move(cache)};
          },
          nb::arg("mode"), nb::arg("kind"), nb::arg("apply_exif_orientation"),
          nb::arg("allow_truncated"), nb::arg("fallback"), nb::arg("cache").none(),
          nb::keep_alive<1, 6>())
      .def(
          "open_first",
          [](const data::Reader& self, const Inputs& inputs) {
            return self.open(inputs.all.at(0));
          },
          without_gil);

  nb::class_<data::Batch::Entry>(module, "BatchEntry")
      .def_ro("pixels", &data::Batch::Entry::pixels, nb::rv_policy::copy)
      .def_ro("kind", &data::Batch::Entry::kind, nb::rv_policy::copy)
      .def_ro("mode", &data::Batch::Entry::mode);
  nb::class_<data::Batch>(module, "Batch")
      .def_ro("stacked", &data::Batch::stacked, nb::rv_policy::copy)
      .def_ro("samples", &data::Batch::samples, nb::rv_policy::copy)
      .def_prop_ro("time", [](const data::Batch& self) { return as_tuple(self.time); })
      .def("has_pictures",
           [](const data::Batch& self) {
             return std::any_of(self.samples.begin(), self.samples.end(),
                                [](const auto& sample) { return sample.kind == Kind::picture; });
           })
      .def("errors", [](const data::Batch& self) {
        std::vector<nb::object> errors;
        errors.reserve(self.skipped.size());
        for (const data::SampleError& error : self.skipped)
          errors.push_back(to_python(std::make_exception_ptr(error)));
        return errors;
      });

  module.def(
      "load_keyed_batch",
      [](const std::vector<BatchPart>& parts, const std::array<uint64_t, 4>& key, bool skip_errors,
         const StopFlag* stop, Device device) {
        return load_parts(parts, data::BatchKey{key[0], key[1], key[2], key[3]}, skip_errors, stop,
                          device);
      },
      nb::arg("parts"), nb::arg("key"), nb::arg("skip_errors"), nb::arg("stop").none(),
      nb::arg("device"), without_gil);
  module.def(
      "load_batch",
      [](const std::vector<BatchPart>& parts, nb::handle source) {
        const RandomLender lend = [&](const auto& draw) {
          const AcquireGil gil;
          with_random(source, draw);
        };
        return load_parts(parts, lend, /*skip_errors=*/false, nullptr, kCpu);
      },
      without_gil);
}

}  // namespace pyflame_vision::python
