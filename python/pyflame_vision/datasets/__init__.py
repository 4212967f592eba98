"""Datasets, samplers and a loader, with the interfaces of torchvision and `torch.utils.data`."""

from .._frameworks.worker_info import get_worker_info
from .._loader.batches.collate import default_collate, default_convert, pad_collate
from .._loader.batches.sample_errors import SkippedSample, SkippedSampleWarning
from .._loader.batches.timings import Timings
from .._loader.loader import DataLoader
from .._loader.ray import to_ray
from .._loader.samplers import (
    BatchSampler,
    DistributedSampler,
    RandomSampler,
    Sampler,
    SequentialSampler,
    SubsetRandomSampler,
    WeightedRandomSampler,
)
from . import folder, utils, vision
from ._cache import DecodedCache
from ._dataset import ChainDataset, ConcatDataset, Dataset, IterableDataset
from ._shards import ShardSampler, TarShards
from ._side_by_side import StackDataset, TensorDataset
from ._splits import Subset, random_split
from ._v2_wrapper import wrap_dataset_for_transforms_v2
from .cifar import CIFAR10, CIFAR100
from .coco import CocoCaptions, CocoDetection
from .fakedata import FakeData
from .folder import DatasetFolder, ImageFolder
from .imagenet import ImageNet
from .mnist import KMNIST, MNIST, FashionMNIST
from .vision import VisionDataset
from .voc import VOCDetection, VOCSegmentation

__all__ = [
    "CIFAR10",
    "CIFAR100",
    "KMNIST",
    "MNIST",
    "BatchSampler",
    "ChainDataset",
    "CocoCaptions",
    "CocoDetection",
    "ConcatDataset",
    "DataLoader",
    "Dataset",
    "DatasetFolder",
    "DecodedCache",
    "DistributedSampler",
    "FakeData",
    "FashionMNIST",
    "ImageFolder",
    "ImageNet",
    "IterableDataset",
    "RandomSampler",
    "Sampler",
    "SequentialSampler",
    "ShardSampler",
    "SkippedSample",
    "SkippedSampleWarning",
    "StackDataset",
    "Subset",
    "SubsetRandomSampler",
    "TarShards",
    "TensorDataset",
    "Timings",
    "VOCDetection",
    "VOCSegmentation",
    "VisionDataset",
    "WeightedRandomSampler",
    "default_collate",
    "default_convert",
    "folder",
    "get_worker_info",
    "pad_collate",
    "random_split",
    "to_ray",
    "utils",
    "vision",
    "wrap_dataset_for_transforms_v2",
]
