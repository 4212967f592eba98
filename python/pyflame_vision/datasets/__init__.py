"""Datasets, samplers and a loader, with the interfaces of torchvision and `torch.utils.data`."""

from .._worker_info import get_worker_info
from . import folder
from ._cache import DecodedCache
from ._collate import default_collate, default_convert
from ._combined import ConcatDataset, Subset, random_split
from ._dataset import Dataset, IterableDataset
from ._loader import DataLoader
from ._ray import to_ray
from ._sample_errors import SkippedSample, SkippedSampleWarning
from ._samplers import BatchSampler, DistributedSampler, RandomSampler, Sampler, SequentialSampler
from ._shards import ShardSampler, TarShards
from ._timings import Timings
from ._vision import VisionDataset
from .folder import DatasetFolder, ImageFolder

__all__ = [
    "BatchSampler",
    "ConcatDataset",
    "DataLoader",
    "Dataset",
    "DatasetFolder",
    "DecodedCache",
    "DistributedSampler",
    "ImageFolder",
    "IterableDataset",
    "RandomSampler",
    "Sampler",
    "SequentialSampler",
    "ShardSampler",
    "SkippedSample",
    "SkippedSampleWarning",
    "Subset",
    "TarShards",
    "Timings",
    "VisionDataset",
    "default_collate",
    "default_convert",
    "folder",
    "get_worker_info",
    "random_split",
    "to_ray",
]
