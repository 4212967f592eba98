"""Fine-tunes torchvision's ResNet-18 under Lightning, on two ranks.

The model and the training code are the usual ones. Only the imports of the transforms, the dataset
and the loader differ. In return, threads decode and augment each image in one pass, a damaged
file is reported instead of ending the job, and validation counts each image exactly once.

    python examples/finetune_lightning.py --data FOLDER --weights DEFAULT --size 224 --save a.pth

FOLDER holds train/CLASS/ and val/CLASS/. Without it, the example draws a few small images.
"""

import argparse
import os
import socket
import tempfile
import warnings
from pathlib import Path
from typing import Any

import lightning
import numpy as np
import torch
import torchvision
from PIL import Image

import pyflame_vision.transforms as T
from pyflame_vision.datasets import (
    DataLoader,
    DistributedSampler,
    ImageFolder,
    SkippedSampleWarning,
)

RANKS = 2
MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


class FineTuning(lightning.LightningModule):  # type: ignore[misc]
    def __init__(self, classes: int, weights: str | None) -> None:
        super().__init__()
        self.model = torchvision.models.resnet18(weights=weights).requires_grad_(False)
        self.model.layer4[-1].requires_grad_(True)
        self.model.fc = torch.nn.Linear(self.model.fc.in_features, classes)
        self.right = self.seen = 0

    def configure_optimizers(self) -> Any:
        return torch.optim.SGD([p for p in self.parameters() if p.requires_grad], 0.003, 0.9)

    def training_step(self, batch: list[Any]) -> Any:
        images, labels = batch
        return torch.nn.functional.cross_entropy(self.model(images), labels)

    def validation_step(self, batch: list[Any]) -> None:
        images, labels = batch
        self.right += int((self.model(images).argmax(1) == labels).sum())
        self.seen += len(labels)

    def on_validation_epoch_end(self) -> None:
        # Ranks may differ by a batch, so they meet only after the loop.
        right, seen = self.all_gather(torch.tensor([self.right, self.seen])).sum(0).tolist()
        self.right = self.seen = 0
        self.print(f"epoch {self.current_epoch + 1}: {right} of {seen} validation images right")


def train(rank: int, options: argparse.Namespace, scratch: Path) -> None:
    join_ranks(rank, scratch)
    lightning.seed_everything(0, verbose=False)
    to_input = [T.ToTensor(), T.Normalize(MEAN, STD)]
    augment = T.Compose([T.RandomResizedCrop(options.size), T.RandomHorizontalFlip(), *to_input])
    centre = T.Compose([T.Resize(options.size * 8 // 7), T.CenterCrop(options.size), *to_input])
    training = ImageFolder(options.data / "train", augment)
    validation = ImageFolder(options.data / "val", centre)

    # Lightning shares the first loader out itself. Its sampler would repeat images in the second.
    shared: dict[str, Any] = {"batch_size": 16, "num_workers": 2, "on_error": "skip"}
    batches: DataLoader[Any] = DataLoader(training, shuffle=True, drop_last=True, **shared)
    once = DistributedSampler(validation, shuffle=False, pad=False)
    warnings.simplefilter("once", SkippedSampleWarning)

    trainer = lightning.Trainer(
        accelerator="cpu",
        devices=RANKS,
        strategy="ddp",
        max_epochs=options.epochs,
        num_sanity_val_steps=0,
        barebones=True,
    )
    model = FineTuning(len(training.classes), options.weights)
    trainer.fit(model, batches, DataLoader(validation, sampler=once, **shared))
    trainer.print(
        f"Where rank 0's loader spent its last epoch:\n{trainer.train_dataloader.timings}"
    )
    if options.save and trainer.is_global_zero:
        torch.save(model.model.state_dict(), options.save)
    torch.distributed.destroy_process_group()


def join_ranks(rank: int, scratch: Path) -> None:
    """Through a file and loopback. Lightning's own launcher would listen on every interface."""
    os.environ.update(LOCAL_RANK=str(rank), MASTER_ADDR="127.0.0.1", MASTER_PORT="1")
    os.environ["GLOO_SOCKET_IFNAME"] = socket.if_indextoname(1)
    torch.set_num_threads(max(torch.get_num_threads() // RANKS, 1))
    store = (scratch / "ranks").as_uri()
    torch.distributed.init_process_group("gloo", store, rank=rank, world_size=RANKS)


def write_sample_folder(root: Path) -> None:
    """Blotches with a tint for each class, and one file that is cut short."""
    random = np.random.default_rng(0)
    for split, count in (("train", 64), ("val", 11)):
        for channel, name in enumerate(("red", "green", "blue")):
            (folder := root / split / name).mkdir(parents=True)
            for index in range(count):
                blotches = random.integers(0, 160, (6, 8, 3), np.uint8)
                blotches[..., channel] += 90
                Image.fromarray(blotches).resize((320, 240)).save(folder / f"{index}.jpg")
    os.truncate(root / "train/red/0.jpg", 2000)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--data", type=Path, help="a folder with train/ and val/")
    parser.add_argument("--weights", help="DEFAULT downloads ImageNet's; otherwise they are random")
    parser.add_argument("--size", type=int, default=32, help="the side of the model's input")
    parser.add_argument("--epochs", type=int, default=4)
    parser.add_argument("--save", type=Path, help="a file for the trained weights")
    options = parser.parse_args()

    with tempfile.TemporaryDirectory() as scratch:
        if options.data is None:
            options.data = Path(scratch)
            write_sample_folder(options.data)
        arguments = (options, Path(scratch))
        torch.multiprocessing.start_processes(train, arguments, RANKS, start_method="fork")


if __name__ == "__main__":
    main()
