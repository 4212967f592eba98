"""Datasets, samplers and a loader, with the interfaces of torchvision and `torch.utils.data`."""

from . import folder, utils
from ._collate import default_collate, default_convert, pad_collate
from ._composite import ChainDataset, StackDataset, TensorDataset
from ._dataset import Dataset, IterableDataset
from ._loader import DataLoader
from ._samplers import (
    BatchSampler,
    DistributedSampler,
    RandomSampler,
    Sampler,
    SequentialSampler,
    SubsetRandomSampler,
    WeightedRandomSampler,
)
from ._vision import VisionDataset
from ._workers import get_worker_info
from .folder import DatasetFolder, ImageFolder

__all__ = [
    "BatchSampler",
    "ChainDataset",
    "DataLoader",
    "Dataset",
    "DatasetFolder",
    "DistributedSampler",
    "ImageFolder",
    "IterableDataset",
    "RandomSampler",
    "Sampler",
    "SequentialSampler",
    "StackDataset",
    "SubsetRandomSampler",
    "TensorDataset",
    "VisionDataset",
    "WeightedRandomSampler",
    "default_collate",
    "default_convert",
    "folder",
    "get_worker_info",
    "pad_collate",
    "utils",
]
