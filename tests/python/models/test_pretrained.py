"""Real weights on real photographs."""

import json
import subprocess

import huggingface_hub
import pytest
import torch
import torchvision
from nn_support import assert_within_range
from support import ROOT, SHARED, needs_shared, photo, run_python

from pyflame_vision import io, models
from pyflame_vision._hub.repository import HubError

SMALLEST = "timm/resnet18.a1_in1k"


def from_hub(name):
    try:
        weights = models.Weights.from_hub(name, progress=False)
        return weights, models.get_model(name, progress=False)
    except HubError as error:
        pytest.skip(f"Hugging Face cannot be reached: {error}")


@needs_shared
@pytest.mark.parametrize("name", [SMALLEST, "timm/resnet50.a1_in1k", "google/vit-base-patch16-224"])
def test_the_photographs_are_named_as_under_torch(name):
    weights, model = from_hub(name)
    theirs = torchvision.models.get_model(weights.meta["architecture"]).eval().requires_grad_(False)
    theirs.load_state_dict(model.state_dict())
    for norm in (m for m in theirs.modules() if isinstance(m, torch.nn.LayerNorm)):
        norm.eps = weights.meta["layer_norm_eps"]
    folder, preset = SHARED / "images" / "photos", weights.transforms()
    labels = json.loads((folder / "labels.json").read_text())["labels"]
    images = torch.stack([preset(io.open_image(folder / file)) for file in labels])
    logits = model(images)
    assert_within_range(logits, theirs(images), 1e-4)
    classes = models.ResNet18_Weights.DEFAULT.meta["categories"]
    right = [
        classes[best] in names
        for best, names in zip(logits.argmax(1), labels.values(), strict=True)
    ]
    assert sum(right) >= 9


def test_a_cat_is_named_without_torch_and_without_python(tmp_path):
    from_hub(SMALLEST)
    # A stand-in for the enum's own file, which takes a download that tests do not make.
    file = tmp_path / "hub" / "checkpoints" / models.ResNet18_Weights.DEFAULT.url.rpartition("/")[2]
    file.parent.mkdir(parents=True)
    file.symlink_to(huggingface_hub.hf_hub_download(SMALLEST, "model.safetensors"))
    photo("chelsea").save(tmp_path / "cat.jpg", quality=95)
    code = """
        import os, sys
        os.environ["TORCH_HOME"] = sys.argv[1]
        sys.modules["torch"] = None
        from pyflame_vision import io, models
        weights = models.ResNet18_Weights.DEFAULT
        model = models.resnet18(weights=weights)
        logits = model(weights.transforms()(io.open_image(sys.argv[1] + "/cat.jpg"))[None])
        print(weights.meta["categories"][logits.argmax()])
    """
    answer = run_python(code, tmp_path)
    assert answer.strip() in ("tabby", "tiger cat", "Egyptian cat")
    program = ROOT / "build" / "dev" / "examples" / "classify"
    if not program.exists():
        pytest.skip("the C++ example is not built")
    command = [program, "resnet18", "ResNet18_Weights.DEFAULT", tmp_path / "cat.jpg"]
    assert subprocess.check_output(command, env={"TORCH_HOME": tmp_path}, text=True) == answer


def test_a_model_fine_tuned_in_torch_is_served_here(tmp_path):
    theirs, x = torchvision.models.mobilenet_v3_small(num_classes=3), torch.randn(4, 3, 40, 40)
    optimiser = torch.optim.SGD(theirs.parameters(), lr=0.1)
    theirs(x).square().sum().backward()
    optimiser.step()
    torch.save(
        {"model": theirs.state_dict(), "optimiser": optimiser.state_dict()}, tmp_path / "run.pth"
    )
    ours = models.mobilenet_v3_small(weights=tmp_path / "run.pth")
    assert_within_range(ours(x), theirs.eval()(x).detach(), 1e-4)
