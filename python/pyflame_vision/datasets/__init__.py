"""Datasets, samplers and a loader, with the interfaces of torchvision and `torch.utils.data`."""

from . import folder
from ._collate import default_collate, default_convert
from ._dataset import Dataset, IterableDataset
from ._loader import DataLoader
from ._samplers import BatchSampler, DistributedSampler, RandomSampler, Sampler, SequentialSampler
from ._vision import VisionDataset
from ._workers import get_worker_info
from .folder import DatasetFolder, ImageFolder

__all__ = [
    "BatchSampler",
    "DataLoader",
    "Dataset",
    "DatasetFolder",
    "DistributedSampler",
    "ImageFolder",
    "IterableDataset",
    "RandomSampler",
    "Sampler",
    "SequentialSampler",
    "VisionDataset",
    "default_collate",
    "default_convert",
    "folder",
    "get_worker_info",
]
