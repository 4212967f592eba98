#include "casters.h"
#include "gil.h"
#include "pyflame_vision/ops/boxes.h"
#include "pyflame_vision/ops/grid_sample.h"
#include "pyflame_vision/ops/nms.h"
#include "pyflame_vision/ops/patches.h"
#include "pyflame_vision/ops/roi.h"

namespace pyflame_vision::python {
namespace {

/// `Op(Fields...)`, which is called on `Inputs...`.
template <class Op, class... Inputs, class... Fields>
void bind_op(nb::module_& module, const char* name, nb::init<Fields...> fields) {
  nb::class_<Op>(module, name)
      .def(std::move(fields))
      .def("get_output_shape", &Op::get_output_shape)
      .def(
          "__call__", [](const Op& op, const Inputs&... inputs) { return op(inputs...); },
          nb::call_guard<ReleaseGil>());
}

}  // namespace

void bind_ops(nb::module_& module) {
  using namespace ops;
  const auto without_gil = nb::call_guard<ReleaseGil>();
  module.def("im2patch", im2patch, without_gil);
  module.def("patch2im", patch2im, without_gil);

  module.def("box_convert", box_convert, without_gil);
  module.def("box_area", box_area, without_gil);
  module.def("clip_boxes_to_image", clip_boxes_to_image, without_gil);
  module.def("remove_small_boxes", remove_small_boxes, without_gil);
  module.def("masks_to_boxes", masks_to_boxes, without_gil);
  module.def("box_iou", box_iou, without_gil);
  module.def("generalized_box_iou", generalized_box_iou, without_gil);
  module.def("distance_box_iou", distance_box_iou, without_gil);
  module.def("complete_box_iou", complete_box_iou, without_gil);
  module.def("affine_grid", affine_grid, without_gil);
  module.def("rois_from", [](const std::vector<Tensor>& boxes) { return rois_from(boxes); });

  nb::enum_<SoftNMS::Method>(module, "SoftNMSMethod")
      .value("linear", SoftNMS::Method::linear)
      .value("gaussian", SoftNMS::Method::gaussian);
  nb::enum_<GridSample::Mode>(module, "GridMode")
      .value("bilinear", GridSample::Mode::bilinear)
      .value("nearest", GridSample::Mode::nearest)
      .value("bicubic", GridSample::Mode::bicubic);
  nb::enum_<GridSample::Padding>(module, "GridPadding")
      .value("zeros", GridSample::Padding::zeros)
      .value("border", GridSample::Padding::border)
      .value("reflection", GridSample::Padding::reflection);

  bind_op<NMS, Tensor, Tensor>(module, "NMS", nb::init<double>());
  bind_op<BatchedNMS, Tensor, Tensor, Tensor>(module, "BatchedNMS", nb::init<double>());
  bind_op<SoftNMS, Tensor, Tensor>(module, "SoftNMS",
                                   nb::init<double, double, double, SoftNMS::Method>());
  bind_op<ROIAlign, Tensor, Tensor>(module, "ROIAlign", nb::init<Size, double, int, bool>());
  bind_op<ROIPool, Tensor, Tensor>(module, "ROIPool", nb::init<Size, double>());
  bind_op<GridSample, Tensor, Tensor>(module, "GridSample",
                                      nb::init<GridSample::Mode, GridSample::Padding, bool>());
}

}  // namespace pyflame_vision::python
