#pragma once

#include "cerebras/job.h"
#include "pyflame_vision/cerebras/cerebras.h"

namespace pyflame_vision::cerebras {

/// The job of one call. That of NMS is the whole matrix of overlaps; or without tables, the first
/// band, which is the most that a run holds at once.
Job plan(const Op& op, const Tensor& first, const Tensor& second, const Room& room,
         bool with_tables = true);
Job plan(const ops::ROIAlign& rule, const Tensor& input, const Tensor& rois, const Room& room,
         bool with_tables);

/// A second tensor to plan with, where only the first one's shape is known.
Tensor typical_second(const Op& op, const Dims& first);

/// NMS in bands of boxes, so that the matrix is never whole. `play` plans a job, and gives
/// its output.
Tensor suppress(const ops::NMS& rule, const Tensor& boxes, const Tensor& scores,
                const std::function<Tensor(const Planner&)>& play);

/// [N, C, H, W] features as a plane of N * C channels.
int add_features(Job& job, const Tensor& features);

}  // namespace pyflame_vision::cerebras
