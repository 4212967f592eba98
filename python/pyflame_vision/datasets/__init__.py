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
from ._v2_wrapper import wrap_dataset_for_transforms_v2
from ._vision import VisionDataset
from ._workers import get_worker_info
from .cifar import CIFAR10, CIFAR100
from .coco import CocoCaptions, CocoDetection
from .fakedata import FakeData
from .folder import DatasetFolder, ImageFolder
from .mnist import KMNIST, MNIST, FashionMNIST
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
    "DataLoader",
    "Dataset",
    "DatasetFolder",
    "DistributedSampler",
    "FakeData",
    "FashionMNIST",
    "ImageFolder",
    "IterableDataset",
    "RandomSampler",
    "Sampler",
    "SequentialSampler",
    "StackDataset",
    "SubsetRandomSampler",
    "TensorDataset",
    "VOCDetection",
    "VOCSegmentation",
    "VisionDataset",
    "WeightedRandomSampler",
    "default_collate",
    "default_convert",
    "folder",
    "get_worker_info",
    "pad_collate",
    "utils",
    "wrap_dataset_for_transforms_v2",
]
