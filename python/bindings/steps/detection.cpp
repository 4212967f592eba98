#include <utility>

#include "bind_step.h"
#include "pyflame_vision/core/error.h"
#include "pyflame_vision/transforms/detection_steps.h"
#include "relayed_random.h"

namespace pyflame_vision::python {
namespace {

using namespace transforms;

struct RecordingSource final : RelayedRandom {
  RecordingSource(Record& tape, nb::object drawn_from)
      : record(tape), source(std::move(drawn_from)) {}

  void lend(const Draw& draw) override {
    with_lent_random(source, [&](Random& random) {
      Recorder recorder(record, random);
      draw(recorder);
    });
  }

  Record& record;
  nb::object source;
};

struct ReplayingSource final : RelayedRandom {
  ReplayingSource(const Record& record, nb::object kept_in_step)
      : replayer(record), source(std::move(kept_in_step)) {}

  void lend(const Draw& draw) override {
    if (source.is_none()) return draw(replayer);
    with_lent_random(source, [&](Random& random) { replayer.in_step_with(&random, draw); });
  }

  Replayer replayer;
  nb::object source;
};

void bind_record(nb::module_& module) {
  nb::class_<Move>(module, "Move")
      .def_ro("input", &Move::input)
      .def_prop_ro("output", &Move::output);
  nb::class_<Record>(module, "Record")
      .def(nb::init<>())
      .def("swap_moves",
           [](Record& self, std::vector<Move> moves) {
             return std::exchange(self.moves, std::move(moves));
           })
      .def("boxes_to_source", nb::overload_cast<Boxes>(&Record::to_source, nb::const_))
      .def("points_to_source", nb::overload_cast<KeyPoints>(&Record::to_source, nb::const_));
  const nb::class_<RelayedRandom, Random> base(module, "RelayedRandom");
  nb::class_<RecordingSource, RelayedRandom>(module, "RecordingSource")
      .def(nb::init<Record&, nb::object>(), nb::keep_alive<1, 2>())
      .def("swap_source", [](RecordingSource& self, nb::object source) {
        return std::exchange(self.source, std::move(source));
      });
  nb::class_<ReplayingSource, RelayedRandom>(module, "ReplayingSource")
      .def(nb::init<const Record&, nb::object>(), nb::arg("record"), nb::arg("source").none(),
           nb::keep_alive<1, 2>())
      .def(
          "swap_source",
          [](ReplayingSource& self, nb::object source) {
            return std::exchange(self.source, std::move(source));
          },
          nb::arg("source").none())
      .def("finish", [](const ReplayingSource& self) { self.replayer.finish(); });
}

}  // namespace

void bind_detection(nb::module_& module) {
  bind_steps(module, std::type_identity<DetectionSteps>());
  bind_step_draws(module);
  bind_record(module);
}

}  // namespace pyflame_vision::python
