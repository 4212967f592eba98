"""Datasets, samplers and a loader, with the interfaces of torchvision and `torch.utils.data`."""

from .._frameworks.worker_info import get_worker_info
from .._loader.batches.collate import default_collate, default_convert, pad_collate
from .._loader.batches.generator_states import StandIn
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
from .._support.naming import publish
from .._support.old_pickles import once_in
from . import folder, utils, vision
from ._cache import DecodedCache
from ._dataset import ChainDataset, ConcatDataset, Dataset, IterableDataset
from ._shards import ParquetImages, ShardCache, ShardSampler, TarShards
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
    "ParquetImages",
    "RandomSampler",
    "Sampler",
    "SequentialSampler",
    "ShardCache",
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

publish(globals())

once_in("datasets._collate", default_collate, default_convert, pad_collate)
once_in("datasets._composite", ChainDataset, StackDataset, TensorDataset)
once_in("datasets._generator_states", StandIn)
once_in("datasets._loader", DataLoader)
once_in("datasets._ray", to_ray)
once_in("datasets._sample_errors", SkippedSample)
once_in(
    "datasets._samplers",
    Sampler,
    BatchSampler,
    DistributedSampler,
    RandomSampler,
    SequentialSampler,
    SubsetRandomSampler,
    WeightedRandomSampler,
)
once_in("datasets._subsets", ConcatDataset, Subset, random_split)
once_in("datasets._timings", Timings)
once_in("datasets._vision", vision.StandardTransform, VisionDataset)
