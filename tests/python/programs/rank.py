"""One of two ranks. Prints which samples each rank saw in each epoch."""

import json
import sys

import torch.distributed
from loader_support import training

from pyflame_vision.datasets import DataLoader, DistributedSampler, ImageFolder

root, store, rank = sys.argv[1:]
torch.distributed.init_process_group("gloo", f"file://{store}", rank=int(rank), world_size=2)
dataset = ImageFolder(root, training(8))
dataset.samples = [(path, index) for index, (path, _) in enumerate(dataset.samples)]
sampler = DistributedSampler(dataset)
loader = DataLoader(dataset, 5, sampler=sampler, num_workers=2)
epochs = [[None, None], [None, None]]
for epoch, seen in enumerate(epochs):
    sampler.set_epoch(epoch)
    torch.distributed.all_gather_object(seen, [i for _, ids in loader for i in ids.tolist()])
torch.distributed.destroy_process_group()
print(json.dumps(epochs))
