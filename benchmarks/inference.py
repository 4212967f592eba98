"""Models in float32 at 224x224, against torch and ONNX Runtime."""

import functools
import io
import os
import warnings
from collections.abc import Iterator
from typing import Any

import onnxruntime
import torch
import torchvision
from harness import FLOOR, OURS, Contender, Row, race

import pyflame_vision
from pyflame_vision import _core, models, nn
from pyflame_vision.nn._plans import trace

# Each model's goal against torch. Against ONNX Runtime, all aim at least to be level.
GOALS = {
    "resnet18": 1.3,
    "resnet50": 1.3,
    "efficientnet_b0": 2,
    "mobilenet_v3_large": 2,
    "convnext_tiny": 1,
    "vit_b_16": 1,
}
ONNX = "ONNX Runtime"
GOALS_AGAINST_ONNX = {"resnet50": 1.2, "efficientnet_b0": 1.2}


def _settled(name: str) -> Any:
    """With statistics that fit its random weights; else activations fade to slow denormals."""
    model = torchvision.models.get_model(name).requires_grad_(False)
    for module in model.modules():
        if isinstance(module, torch.nn.BatchNorm2d):
            module.momentum = 1
    model(torch.randn(2, 3, 224, 224))
    return model.eval()


def _exported(model: Any) -> bytes:
    file, axes = io.BytesIO(), {"x": {0: "batch"}}
    with warnings.catch_warnings(action="ignore"):
        example = (torch.randn(1, 3, 224, 224, requires_grad=True),)
        torch.onnx.export(model, example, file, input_names=["x"], dynamic_axes=axes, dynamo=False)
    return file.getvalue()


def _session(exported: bytes, threads: int) -> Any:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    # Its idle threads would otherwise spin through the next contender's turn.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    return onnxruntime.InferenceSession(exported, options, ["CPUExecutionProvider"])


def _row(name: str, contenders: list[Contender], batch: int, threads: int, peak: float) -> Row:
    row = race(
        f"{name}, {batch}, {threads}", contenders, GOALS[name], rounds=9 if batch == 1 else 2
    )
    costs = {who: cost / batch for who, cost in row.costs.items()}
    costs["torch"] = min(costs["torch"], costs.pop("torch, channels last"))
    spec = nn.TensorSpec((1, 3, 224, 224))
    flops = trace(contenders[0].function, nn.Module.__call__, ((spec,), {})).plan.flops()
    costs["ratio to it"] = costs[ONNX] / costs[OURS]
    costs[FLOOR] = flops / (peak * threads) * 1e3
    return Row(row.work, costs, ["torch"], row.goal)


def rows() -> Iterator[Row]:
    peak = _core.measure_peak_flops()
    print(f"\nOne core's peak is {peak / 1e9:.0f} GFLOP/s; ONNX Runtime {onnxruntime.__version__}.")
    for name in os.environ.get("MODELS", " ".join(GOALS)).split():
        theirs = _settled(name)
        exported, ours = _exported(theirs), models.get_model(name, weights=theirs.state_dict())
        packed = _settled(name).to(memory_format=torch.channels_last)
        for threads in (1, 2):
            torch.set_num_threads(threads)
            pyflame_vision.set_num_threads(threads)
            session = _session(exported, threads)
            for batch in map(int, os.environ.get("BATCHES", "1 16").split()):
                x = torch.randn(batch, 3, 224, 224)
                contenders = [
                    Contender(OURS, ours, [x]),
                    Contender("torch", theirs, [x]),
                    Contender(
                        "torch, channels last", packed, [x.to(memory_format=torch.channels_last)]
                    ),
                    Contender(ONNX, functools.partial(session.run, None), [{"x": x.numpy()}]),
                ]
                with torch.inference_mode():
                    row = _row(name, contenders, batch, threads, peak)
                yield row
                if name in GOALS_AGAINST_ONNX and batch == threads == 1:
                    yield row.against(ONNX, f"{name}, one image", GOALS_AGAINST_ONNX[name])
    torch.set_num_threads(1)
    pyflame_vision.set_num_threads(1)
