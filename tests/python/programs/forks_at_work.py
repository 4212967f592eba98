"""Forks while other threads keep the pool, the caches and a model busy. Prints each exit code."""

import os
import signal
import sys
import threading

import numpy as np
from loader_support import training

import pyflame_vision
from pyflame_vision import io, nn
from pyflame_vision.datasets import DataLoader, DecodedCache, ImageFolder
from pyflame_vision.transforms import v2

pyflame_vision.set_num_threads(4)
large = np.random.default_rng(0).integers(0, 256, (900, 900, 3), np.uint8)
tiff = io.encode_image(large[:50, :50], "TIFF")
cache = DecodedCache(sys.argv[2], 10**8)
dataset = ImageFolder(sys.argv[1], training(16), cache=cache)
blur = v2.Compose([v2.RandomResizedCrop(700), v2.GaussianBlur(5)])
model = nn.Sequential(nn.Conv2d(3, 16, 3), nn.ReLU(), nn.AdaptiveAvgPool2d(1))


def transform():
    pyflame_vision.clear_plan_cache()
    return blur(large, generator=pyflame_vision.Generator(1))


def load():
    cache.clear()
    return next(iter(DataLoader(dataset, 12, seed=1)))[0]


def infer():
    model.note = None  # So that it plans again.
    return model(large[None, :200, :200].transpose(0, 3, 1, 2).astype(np.float32))


JOBS = {job: np.asarray(job()) for job in (transform, load, infer, lambda: io.decode_image(tiff))}
over, faults = threading.Event(), []


def keep_busy(job):
    try:
        while not over.is_set():
            assert np.array_equal(job(), JOBS[job])
    except Exception as error:
        faults.append(error)


threads = [threading.Thread(target=keep_busy, args=(job,)) for job in JOBS]
for thread in threads:
    thread.start()
for _ in range(int(sys.argv[3])):
    if (child := os.fork()) == 0:
        signal.alarm(60)
        try:
            os._exit(int(not all(np.array_equal(job(), want) for job, want in JOBS.items())))
        finally:
            os._exit(2)
    print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
over.set()
for thread in threads:
    thread.join()
assert not faults, faults
