#include "casters.h"
#include "gil.h"
#include "pyflame_vision/utils/flow.h"
#include "pyflame_vision/utils/grid.h"
#include "pyflame_vision/utils/overlay.h"
#include "pyflame_vision/utils/statistics.h"

namespace pyflame_vision::python {

void bind_utils(nb::module_& module) {
  const auto without_gil = nb::call_guard<ReleaseGil>();
  module.def(
      "make_grid",
      [](const std::vector<Tensor>& images, int nrow, int padding, bool normalize,
         std::optional<std::array<double, 2>> value_range, bool scale_each, double pad_value) {
        return utils::make_grid(images,
                                {nrow, padding, normalize, value_range, scale_each, pad_value});
      },
      nb::arg("images"), nb::arg("nrow"), nb::arg("padding"), nb::arg("normalize"),
      nb::arg("value_range").none(), nb::arg("scale_each"), nb::arg("pad_value"), without_gil);
  module.def("flow_to_image", utils::flow_to_image, without_gil);
  module.def("to_levels", utils::to_levels, without_gil);
  module.def("with_colour_channels", utils::with_colour_channels);
  module.def("overlay_masks", utils::overlay_masks, without_gil);
  module.def(
      "channel_sums",
      [](const Tensor& image) {
        std::vector<std::pair<uint64_t, uint64_t>> pairs;
        for (const auto& [values, squares] : utils::channel_sums(image))
          pairs.emplace_back(values, squares);
        return pairs;
      },
      without_gil);
}

}  // namespace pyflame_vision::python
