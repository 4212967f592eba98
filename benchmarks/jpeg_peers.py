"""Other libraries on the road from a JPEG's bytes to a tensor. None gives torchvision's pixels."""

from collections.abc import Callable, Iterator
from typing import Any

import cv2
import floors
import kornia_rs
import numpy as np
import pyvips
from harness import Contender
from inputs import MEAN, STD, Inputs
from nvidia import dali
from pipelines import EVALUATION, Job, normalised


def _by_opencv(job: Job, data: bytes) -> Any:
    return job.with_opencv(cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_COLOR_RGB))


def _by_kornia(job: Job, data: bytes) -> Any:
    array = kornia_rs.io.decode_image_jpegturbo(data, "rgb")
    top, left, height, width = job.region(array)
    part = kornia_rs.imgproc.crop(array, left, top, width, height)
    return normalised(kornia_rs.imgproc.resize(part, (224, 224), "bilinear"))


def _by_libvips(job: Job, data: bytes) -> Any:
    image = pyvips.Image.jpegload_buffer(data, access="sequential")
    top, left, height, width = job.region(
        np.broadcast_to(np.uint8(0), (image.height, image.width, 3))
    )
    part = image.crop(left, top, width, height)
    return normalised(part.resize(224 / width, vscale=224 / height, kernel="linear").numpy())


def _by_dali(job: Job, count: int) -> Callable[[list[Any]], Any]:
    """On the CPU, with the decoder that crops where the job allows it."""
    fn, pipeline = (
        dali.fn,
        dali.Pipeline(
            count, 1, None, exec_async=False, exec_pipelined=False, prefetch_queue_depth=1
        ),
    )
    with pipeline:
        files = fn.external_source(name="files", no_copy=True)
        if job is EVALUATION:
            images, flips = fn.resize(fn.decoders.image(files), resize_shorter=256), 0
        else:
            images = fn.resize(fn.decoders.image_random_crop(files), size=(224, 224))
            flips = fn.random.coin_flip()
        mean, std = ([255 * one for one in values] for values in (MEAN, STD))
        pipeline.set_outputs(
            fn.crop_mirror_normalize(images, crop=(224, 224), mean=mean, std=std, mirror=flips)
        )
    pipeline.build()
    return lambda batch: pipeline.run(files=batch)


def others(job: Job, inputs: Inputs) -> Iterator[Contender]:
    pyvips.cache_set_max(0)
    pyvips.concurrency_set(1)
    for name, one in (
        ("OpenCV*", _by_opencv),
        ("libvips*", _by_libvips),
        ("kornia-rs*", _by_kornia),
    ):
        yield Contender(name, lambda data, one=one: one(job, data), inputs.jpegs, False)  # type: ignore[misc]
    batch = [np.frombuffer(data, np.uint8) for data in inputs.jpegs]
    yield Contender("DALI*", _by_dali(job, len(batch)), [batch], False, images_each=len(batch))
    yield floors.decoding(inputs, job.region)
