import pytest
import torch
import torchvision
from PIL import Image
from support import assert_close, encoded, picture, seeded

import pyflame_vision.transforms as T
from pyflame_vision.datasets import DataLoader, ImageFolder


def make_tree(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(encoded(picture(4, 4)))


def test_the_listing_is_torchvisions(tmp_path):
    make_tree(tmp_path, "b/x.JPEG", "b/a/1.png", "b/a/z/1.jpg", "b/a-b/1.jpg", "b/n.txt", "é/2.jpg")
    ours, theirs = ImageFolder(tmp_path), torchvision.datasets.ImageFolder(tmp_path)
    for field in ("classes", "class_to_idx", "samples", "targets", "imgs"):
        assert getattr(ours, field) == getattr(theirs, field)
    assert repr(ours) == repr(theirs)


def test_samples_are_torchvisions(image_folder):
    pairs = zip(
        ImageFolder(image_folder), torchvision.datasets.ImageFolder(image_folder), strict=True
    )
    for (got, label), (want, want_label) in pairs:
        assert_close(got, want)
        assert label == want_label


def test_litter_and_cycles_are_skipped(tmp_path):
    make_tree(tmp_path, ".ipynb_checkpoints/x.jpg", "a/x.jpg", "a/._x.jpg", "b/c/x.jpg")
    (tmp_path / "a" / "root").symlink_to(tmp_path)
    (tmp_path / "b" / "c" / "up").symlink_to(tmp_path / "b")
    with pytest.warns(UserWarning, match="ipynb_checkpoints"):
        assert ImageFolder(tmp_path).targets == [0, 1]


def test_empty_and_missing_folders(tmp_path):
    with pytest.raises(FileNotFoundError, match="no class folder"):
        ImageFolder(tmp_path)
    with pytest.raises(FileNotFoundError, match="missing"):
        ImageFolder(tmp_path / "missing")
    make_tree(tmp_path, "b/x.jpg")
    (tmp_path / "a").mkdir()
    with pytest.raises(FileNotFoundError, match="classes a have no file"):
        ImageFolder(tmp_path)
    assert ImageFolder(tmp_path, allow_empty=True).targets == [1]


@pytest.mark.parametrize("workers", [0, 2])
def test_torchs_loader_gets_torchvisions_draws(image_folder, workers):
    def load(library):
        M = library.transforms
        crop = M.RandomResizedCrop(24, interpolation=M.InterpolationMode.NEAREST)
        chain = M.Compose([crop, M.RandomHorizontalFlip(), M.ToTensor()])
        dataset = library.datasets.ImageFolder(image_folder, chain)
        return list(torch.utils.data.DataLoader(dataset, 5, shuffle=True, num_workers=workers))

    (got, our_state), (want, their_state) = (
        seeded(2, load, library) for library in (__import__("pyflame_vision"), torchvision)
    )
    assert torch.equal(our_state, their_state)
    for ours, theirs in zip(got, want, strict=True):
        assert_close(ours[0], theirs[0])
        assert_close(ours[1], theirs[1])


@pytest.mark.parametrize("loader", [DataLoader, torch.utils.data.DataLoader])
def test_the_native_path_yields_to_users_code(image_folder, loader):
    chain = T.Compose([T.Resize((4, 4)), T.PILToTensor()])

    class Subclass(ImageFolder):
        def __getitem__(self, index):
            return super().__getitem__(index)[0] * 0, 0

    class Wrapper:
        inner = ImageFolder(image_folder, chain)

        def __getattr__(self, name):
            return getattr(self.inner, name)

        def __len__(self):
            return 24

        def __getitem__(self, index):
            return self.inner[index][0] * 0, 0

    black = ImageFolder(image_folder, chain, loader=lambda path: Image.new("RGB", (9, 9)))
    for dataset in (Subclass(image_folder, chain), Wrapper(), black):
        assert not next(iter(loader(dataset, 24)))[0].any()
