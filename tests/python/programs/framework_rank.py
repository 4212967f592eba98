"""One of two ranks under Lightning, Accelerate and transformers. Prints the samples that it saw."""

import json
import os
import sys
from pathlib import Path

import accelerate
import lightning
import torch
import transformers
from loader_support import training

from pyflame_vision.datasets import DataLoader, DistributedSampler, ImageFolder

root, scratch = map(Path, sys.argv[1:])
rank = int(os.environ["RANK"])
torch.distributed.init_process_group("gloo", f"file://{scratch}/store", rank=rank, world_size=2)
dataset = ImageFolder(root, training(4))
dataset.samples = [(path, index) for index, (path, _) in enumerate(dataset.samples)]


class Model(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.weight = torch.nn.Parameter(torch.ones(()))
        self.seen, self.pixels = {}, []

    def forward(self, images, labels):
        self.seen.setdefault(self.current_epoch, []).extend(labels.tolist())
        self.pixels.append(images.sum().item())
        return {"loss": (self.weight * images).mean()}

    def training_step(self, batch):
        return self(*batch)

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), 0.1)


def fit(loader, checkpoint=None, **options):
    lightning.seed_everything(0, workers=True, verbose=False)
    model = Model()
    quiet = {"logger": False, "enable_progress_bar": False, "enable_model_summary": False}
    options = {"enable_checkpointing": "callbacks" in options, **quiet, **options}
    trainer = lightning.Trainer(
        accelerator="cpu", devices=2, strategy="ddp", max_epochs=2, **options
    )
    trainer.fit(model, loader, ckpt_path=checkpoint)
    return model


def shuffled():
    return DataLoader(dataset, 3, shuffle=True, num_workers=1)


def under_accelerate(loader):
    prepared = accelerate.Accelerator(cpu=True).prepare(loader)
    return [[index for _, labels in prepared for index in labels.tolist()] for _ in range(2)]


def under_transformers():
    def by_name(samples):
        images, labels = torch.utils.data.default_collate(samples)
        return {"images": images, "labels": labels}

    class Trainer(transformers.Trainer):
        def get_train_dataloader(self):
            loader = DataLoader(dataset, 3, shuffle=True, collate_fn=by_name)
            return self.accelerator.prepare(loader)

    model = Model()
    quiet = {"report_to": [], "save_strategy": "no", "disable_tqdm": True}
    arguments = transformers.TrainingArguments(
        scratch / "trainer", num_train_epochs=2, use_cpu=True, ddp_backend="gloo", **quiet
    )
    Trainer(model, arguments).train()
    return [model.seen[0][:12], model.seen[0][12:]]


saving = lightning.pytorch.callbacks.ModelCheckpoint(
    scratch, "{step}", every_n_train_steps=1, save_top_k=-1
)
whole = fit(shuffled(), callbacks=[saving])
resumed = {step: fit(shuffled(), scratch / f"step={step}.ckpt") for step in (1, 4, 6)}
own_sampler = fit(DataLoader(dataset, 3, sampler=DistributedSampler(dataset)))
epochs = {
    "lightning": list(whole.seen.values()),
    "lightning, our sampler": list(own_sampler.seen.values()),
    "accelerate": under_accelerate(shuffled()),
    "transformers": under_transformers(),
}
rest = {step: [model.pixels, whole.pixels[step:]] for step, model in resumed.items()}
orders = {
    step: [i for seen in model.seen.values() for i in seen] for step, model in resumed.items()
}
print(json.dumps({"epochs": epochs, "orders": orders, "pixels": rest}))
