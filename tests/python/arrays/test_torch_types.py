"""Our classes pass torch's type checks in either import order, and need no torch."""

import pickle

import pytest
import torch
from support import run_python

import pyflame_vision
import pyflame_vision.transforms as T
from pyflame_vision.datasets import ImageFolder

BUILD = """
import pyflame_vision.transforms as T
from pyflame_vision import datasets, tv_tensors
from pyflame_vision.transforms import v2

class Counter(datasets.IterableDataset):
    def __iter__(self):
        return iter(range(4))

class Mine(v2.Transform):
    def transform(self, inpt, params):
        return inpt + 1

steps, stream = [T.Resize(8), v2.CenterCrop(4), Mine()], Counter()
"""
USE = """
model = torch.nn.Sequential(*steps).eval().to("cpu")
assert model(torch.zeros(3, 16, 16)).equal(torch.ones(3, 4, 4))
assert model.state_dict() == {} and not steps[0].training and "Resize(size=8" in repr(model)
assert [batch.tolist() for batch in torch.utils.data.DataLoader(stream, 2)] == [[0, 1], [2, 3]]
assert isinstance(stream, torch.utils.data.Dataset)
image = v2.ToImage()(torch.zeros(3, 2, 2))
assert isinstance(image, torch.Tensor) and isinstance(image, tv_tensors.Image)
assert type(image + 1) is torch.Tensor and not isinstance(image, tv_tensors.Mask)
import pickle
assert isinstance(pickle.loads(pickle.dumps(image)), tv_tensors.Image)
"""


@pytest.mark.parametrize("code", [f"import torch\n{BUILD}{USE}", f"{BUILD}import torch\n{USE}"])
def test_either_import_order(code):
    run_python(code)


def test_the_main_job_needs_no_torch(image_folder):
    code = """
        import sys
        sys.modules["torch"] = None  # As if it were not installed.
        import pyflame_vision
        import pyflame_vision.transforms as T
        from pyflame_vision.datasets import DataLoader, ImageFolder
        train = T.Compose([T.RandomResizedCrop(32), T.RandomHorizontalFlip(), T.ToTensor(),
                           T.Normalize([0.5] * 3, [0.2] * 3)])
        pyflame_vision.manual_seed(4)
        loader = DataLoader(ImageFolder(sys.argv[1], train), 64, shuffle=True, num_workers=2)
        (images, labels), = loader
        assert type(images) is type(labels) is pyflame_vision.Tensor
        print(images.shape, labels.dtype, labels.tolist(), images.astype(float).sum())
    """
    train = [T.RandomResizedCrop(32), T.RandomHorizontalFlip(), T.ToTensor()]
    dataset = ImageFolder(image_folder, T.Compose([*train, T.Normalize([0.5] * 3, [0.2] * 3)]))
    torch.manual_seed(4)
    ((images, labels),) = pyflame_vision.datasets.DataLoader(dataset, 64, shuffle=True)
    total = images.numpy().astype(float).sum()
    assert run_python(code, image_folder) == f"(24, 3, 32, 32) int64 {labels.tolist()} {total}\n"


def test_pickles_cross_between_processes_with_and_without_torch():
    chain = T.Compose([T.Resize(8), T.v2.RandomCrop(4), T.Normalize([0.5], [0.5])])
    code = """
        import pickle, sys
        chain = pickle.loads(bytes.fromhex(sys.argv[1]))
        assert "torch" not in sys.modules
        print(pickle.dumps(chain).hex())
    """
    back = pickle.loads(bytes.fromhex(run_python(code, pickle.dumps(chain).hex())))
    assert repr(back) == repr(chain)
    assert torch.nn.Sequential(back)(torch.zeros(1, 9, 9)).equal(-torch.ones(1, 4, 4))


def test_torchs_loader_with_spawned_workers(image_folder):
    dataset = ImageFolder(image_folder, T.Compose([T.Resize((8, 8)), T.ToTensor()]))
    loader = torch.utils.data.DataLoader(
        dataset, 24, num_workers=1, multiprocessing_context="spawn"
    )
    ((images, _),) = loader
    assert images.equal(torch.stack([image for image, _ in dataset]))


def test_the_augmentations_run_without_torch():
    code = """
        import inspect, sys
        sys.modules["torch"] = None
        import numpy as np
        from pyflame_vision import Tensor
        from pyflame_vision.transforms import v2
        image, count = Tensor(np.full((3, 50, 50), 99, np.uint8)), 0
        for name in v2.__all__:
            kind = getattr(v2, name)
            if isinstance(kind, type) and issubclass(kind, v2.Transform) and name.startswith(
                ("Random", "Auto", "Aug", "Rand", "Trivial", "Elastic", "Gauss", "Color", "Gray")
            ) and name != "RandomIoUCrop":
                parameters = inspect.signature(kind).parameters.values()
                needed = [p for p in parameters if p.default is p.empty]
                if len(needed) <= 1 and all(p.name != "transforms" for p in needed):
                    assert type(kind(*[5] * len(needed))(image)) is Tensor, name
                    count += 1
        print(count)
    """
    assert int(run_python(code)) > 25


def test_one_switch_chooses_the_tensor_type(image_folder):
    pyflame_vision.set_tensor_type("pyflame_vision")
    assert type(ImageFolder(image_folder, T.ToTensor())[0][0]) is pyflame_vision.Tensor
    assert type(T.Resize(2)(torch.zeros(1, 4, 4))) is torch.Tensor


def test_forked_children_draw_differently_without_torch():
    code = """
        import os, numpy as np, pyflame_vision, pyflame_vision.transforms as T
        pyflame_vision.manual_seed(0)
        for _ in range(3):
            if os.fork() == 0:
                print(T.RandomCrop.get_params(np.zeros((999, 999)), (1, 1)), flush=True)
                os._exit(0)
            os.wait()
    """
    assert len(set(run_python(code).splitlines())) == 3


@pytest.mark.filterwarnings("ignore:.*torch.jit.trace")
@pytest.mark.parametrize(
    "function",
    [
        T.Normalize([0.5], [0.5]),
        lambda x: T.functional.hflip(x),
        lambda x: pyflame_vision.ops.box_area(x[0]),
        pyflame_vision.nn.ReLU(),
    ],
)
def test_a_trace_is_refused_as_it_would_freeze_the_example(function):
    with pytest.raises(
        pyflame_vision.ValidationError, match="would keep this result as a constant"
    ):
        torch.jit.trace(lambda x: function(x) + 1, torch.rand(1, 4, 4))
