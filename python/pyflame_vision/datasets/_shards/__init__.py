"""Datasets whose samples lie together in large files: tar shards and Parquet."""

from .disk_cache import ShardCache
from .parquet import ParquetImages
from .samplers import ShardSampler
from .tar import TarShards

__all__ = ["ParquetImages", "ShardCache", "ShardSampler", "TarShards"]
