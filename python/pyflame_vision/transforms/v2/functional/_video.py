"""The frames of a video."""

from typing import Any

import numpy as np

from .... import tv_tensors
from ...._support.errors import ValidationError
from ...._support.typing import ImageT
from ..._engine.kernels import dispatching
from ..._steps import arguments as parse


@dispatching
def get_num_frames(inpt: Any) -> int:
    """The T of [..., T, C, H, W]."""
    if getattr(inpt, "ndim", 0) < 4:
        raise TypeError(
            f"[get_num_frames] it takes a video, [..., T, C, H, W], got {type(inpt).__name__}"
        )
    return int(inpt.shape[-4])


@dispatching
def uniform_temporal_subsample(inpt: ImageT, num_samples: int) -> ImageT:
    """Keep `num_samples` evenly spaced frames, the first and the last among them."""
    op = "uniform_temporal_subsample"
    count, last = parse.integer(op, "num_samples", num_samples), get_num_frames(inpt) - 1
    if count < 1 or last < 0:
        raise ValidationError(f"[{op}] it cannot take {count} of {last + 1} frames")
    # torch's spacing: in float32, and measured from the nearer end.
    index, step = np.arange(count), float(np.float32(last / max(count - 1, 1)))
    times = np.where(index < max(count // 2, 1), step * index, last - step * (count - 1 - index))
    video: Any = inpt
    frames = video[..., times.astype(np.float32).astype(int).tolist(), :, :, :]
    return tv_tensors.wrap(frames, like=inpt) if isinstance(video, tv_tensors.Video) else frames
