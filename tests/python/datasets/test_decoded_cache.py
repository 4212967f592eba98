"""The decoded cache."""

import os
import shutil
import time

import numpy as np
import pytest
from loader_support import in_python, listed, training
from PIL import Image
from support import ROOT, picture, run_python

import pyflame_vision.transforms as T
from pyflame_vision import ValidationError
from pyflame_vision.datasets import DataLoader, DecodedCache, ImageFolder


def epoch(root, cache, transform=None, **options):
    return listed(
        DataLoader(ImageFolder(root, transform or training(8), cache=cache), 5, seed=1, **options)
    )


def settle(path):
    """The cache leaves a file alone until the file system's clock has moved on."""
    time.sleep(0.03 if os.stat(path).st_ctime_ns % 10**9 else 2.1)


@pytest.fixture(scope="module")
def want(image_folder):
    settle(image_folder / "coffee")
    return epoch(image_folder, None)


@pytest.mark.parametrize("wrap", [lambda transform: transform, in_python])
def test_later_epochs_decode_nothing_and_give_the_same_pixels(image_folder, tmp_path, want, wrap):
    cache = DecodedCache(tmp_path / "new" / "folder", 10**8)
    assert (
        epoch(image_folder, cache, wrap(training(8)), num_workers=2, worker_type="thread") == want
    )
    assert cache.info()[:3] == (0, 24, 24)
    again = DecodedCache(cache.folder, 10**8)
    loader = DataLoader(ImageFolder(image_folder, wrap(training(8)), cache=again), 5, seed=1)
    assert listed(loader) == want
    assert again.info()[:3] == (24, 0, 24)
    assert loader.timings.decoding == 0


def test_a_sample_cannot_write_to_the_cache(image_folder, tmp_path, want):
    cache = DecodedCache(tmp_path, 10**8)
    for _ in range(2):
        ImageFolder(image_folder, cache=cache)[0][0].paste(0, (0, 0, 60, 60))
        ImageFolder(image_folder, T.Compose([T.PILToTensor()]), cache=cache)[0][0].zero_()
    assert epoch(image_folder, cache) == want


def test_the_size_cap_holds_among_processes(image_folder, tmp_path, want):
    cache = DecodedCache(tmp_path, 700_000)
    for _ in range(2):
        assert epoch(image_folder, cache, num_workers=3, worker_type="process") == want
    assert 0 < cache.info().entries < 24
    assert sum(path.stat().st_size for path in tmp_path.iterdir()) == cache.info().bytes <= 700_000


def test_processes_that_fill_it_at_once_lose_nothing(image_folder, tmp_path, want):
    cache = DecodedCache(tmp_path, 10**9)
    epoch(image_folder, cache, num_workers=4, worker_type="process", sampler=[*range(24)] * 4)
    assert epoch(image_folder, cache) == want
    assert cache.info()[:3] == (24, 0, 24)


def test_a_changed_file_is_noticed_even_with_its_old_size_and_date(tmp_path):
    path = tmp_path / "root" / "a" / "x.bmp"
    path.parent.mkdir(parents=True)
    dataset = None
    for value in (1, 2):
        Image.new("RGB", (2, 2), (value,) * 3).save(path)
        os.utime(path, (5, 5))
        settle(path)
        dataset = dataset or ImageFolder(tmp_path / "root", cache=DecodedCache(tmp_path, 10**6))
        assert [dataset[0][0].getpixel((0, 0))[0] for _ in range(2)] == [value, value]
    assert dataset._settings.cache.info()[:2] == (2, 2)


def test_read_options_have_entries_of_their_own(tmp_path):
    (tmp_path / "a").mkdir()
    exif = Image.Exif()
    exif[274] = 6
    Image.new("RGB", (2, 3)).save(tmp_path / "a" / "x.jpg", exif=exif)
    settle(tmp_path / "a" / "x.jpg")
    cache = DecodedCache(tmp_path / ".cache", 10**6)
    turned = [ImageFolder(tmp_path, cache=cache, apply_exif_orientation=on) for on in (0, 1, 0, 1)]
    assert [dataset[0][0].size for dataset in turned] == [(2, 3), (3, 2)] * 2


@pytest.mark.parametrize("name", ["decoded.pixels", "decoded.index"])
@pytest.mark.parametrize("damage", ["cut", "zeroed", "removed"])
def test_damage_costs_only_a_decode(image_folder, tmp_path, want, name, damage):
    epoch(image_folder, DecodedCache(tmp_path, 10**8))
    path = tmp_path / name
    data = path.read_bytes()
    third = len(data) // 3
    path.write_bytes(data[:third] + (bytes(third) + data[2 * third :]) * (damage == "zeroed"))
    if damage == "removed":
        path.unlink()
    cache = DecodedCache(tmp_path, 10**8)
    assert epoch(image_folder, cache) == want
    misses = cache.info().misses
    assert epoch(image_folder, cache) == want
    assert cache.info().misses == misses > 0


def shades(root, levels):
    (root / "a").mkdir(parents=True)
    for place, level in enumerate(levels):
        Image.new("RGB", (200, 200), (level,) * 3).save(root / "a" / f"{place:02}.bmp")
    settle(root / "a")
    return root


@pytest.mark.parametrize("names", [["pixels"], ["index"], ["pixels", "index"]], ids=str)
@pytest.mark.parametrize("replaced", [False, True])
def test_files_cut_or_replaced_under_a_job_give_no_other_pixels(tmp_path, names, replaced):
    cache, other = (DecodedCache(tmp_path / name, 10**8) for name in ("cache", "other"))
    dataset = ImageFolder(shades(tmp_path / "in", range(12)), cache=cache)
    list(ImageFolder(shades(tmp_path / "more", range(100, 120)), cache=other))
    for _ in range(2):
        list(dataset), settle(tmp_path / "cache" / "decoded.pixels")
    for name in names:
        content = (tmp_path / "other" / f"decoded.{name}").read_bytes()
        (tmp_path / "cache" / f"decoded.{name}").write_bytes(content * replaced)
    for _ in range(2):
        misses = cache.info().misses
        assert [dataset[i][0].getpixel((9, 9))[0] for i in range(11, -1, -1)] == [*range(12)][::-1]
    assert cache.info().misses == misses
    DecodedCache(cache.folder, 10**8)


def test_a_file_that_is_cut_while_it_is_read_kills_nobody(tmp_path):
    code = """
        import os, sys, threading, time, pyflame_vision.transforms as T
        from pyflame_vision.datasets import DataLoader, DecodedCache, ImageFolder
        cache = DecodedCache(sys.argv[2], 10**8)
        data = ImageFolder(sys.argv[1], T.Compose([T.Resize(9), T.PILToTensor()]), cache=cache)
        def cut():
            while not time.sleep(0.004):
                os.truncate(f"{cache.folder}/decoded.pixels", 0)
        threading.Thread(target=cut, daemon=True).start()
        loader = DataLoader(data, 8, sampler=[*range(8)] * 400, num_workers=2)
        print({tuple(images.numpy()[:, 0, 8, 8].tolist()) for images, _ in loader})
    """
    got = run_python(code, shades(tmp_path / "in", range(8)), tmp_path / "cache")
    assert got == f"{ {tuple(range(8))} }\n"


@pytest.mark.parametrize("cut", [False, True])
def test_a_verified_entry_gives_any_crop(tmp_path, cut):
    (tmp_path / "in" / "a").mkdir(parents=True)
    picture(9, 4000).save(tmp_path / "in" / "a" / "wide.png")
    settle(tmp_path / "in" / "a")
    dataset = ImageFolder(tmp_path / "in", cache=DecodedCache(tmp_path, 10**8))
    dataset[0], settle(tmp_path / "decoded.pixels"), dataset[0]
    opened = dataset._reader().open_first(dataset._inputs([0]))
    assert "the cache" in opened.explain()
    if cut:
        os.truncate(tmp_path / "decoded.pixels", 0)
    assert np.array_equal(opened.evaluate().numpy(), picture(9, 4000))
    for size in ((5, 7), (3, 3900)):
        dataset.transform = T.Compose([T.CenterCrop(size)])
        assert dataset[0][0] == T.CenterCrop(size)(picture(9, 4000))


def test_clearing_needs_no_room(image_folder, tmp_path):
    epoch(image_folder, DecodedCache(tmp_path, 10**8))
    code = """
        import resource, sys
        from pyflame_vision.datasets import DecodedCache
        resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))
        cache = DecodedCache(sys.argv[1], 10**8)
        cache.clear()
        print(cache.info()[2:])
    """
    assert run_python(code, tmp_path) == "(0, 32)\n"


def test_clearing_does_not_disturb_other_users(image_folder, tmp_path, want):
    first, second = DecodedCache(tmp_path, 10**8), DecodedCache(tmp_path, 10**8)
    epoch(image_folder, first)
    second.clear()
    assert first.info().entries == second.info().entries == 0
    assert epoch(image_folder, first) == epoch(image_folder, second) == want
    shutil.rmtree(tmp_path)
    assert epoch(image_folder, second) == want


def test_a_full_disk_is_no_error(image_folder, tmp_path, want):
    code = """
        import resource, sys
        sys.path.insert(0, sys.argv[3])
        from loader_support import listed, training
        from pyflame_vision.datasets import DataLoader, DecodedCache, ImageFolder
        resource.setrlimit(resource.RLIMIT_FSIZE, (300_000, 300_000))
        cache = DecodedCache(sys.argv[2], 10**8)
        print(listed(DataLoader(ImageFolder(sys.argv[1], training(8), cache=cache), 5, seed=1)))
    """
    assert run_python(code, image_folder, tmp_path, ROOT / "tests/python/support") == f"{want}\n"
    assert DecodedCache(tmp_path, 10**8).info().entries < 24


def test_other_versions_and_other_files_are_refused(image_folder, tmp_path):
    index = tmp_path / "decoded.index"
    DecodedCache(tmp_path, 1)
    assert index.read_bytes() == b"pyflame_vision decoded\n\0\1" + bytes(7)
    index.write_bytes(b"pyflame_vision decoded\n\0\2" + bytes(7))
    with pytest.raises(ValidationError, match=r"decoded\.index has version 2"):
        DecodedCache(tmp_path, 1)
    index.write_text("someone's notes")
    with pytest.raises(ValidationError, match="not a cache's index"):
        DecodedCache(tmp_path, 1)
    with pytest.raises(ValidationError, match="need the default loader"):
        ImageFolder(image_folder, loader=Image.open, cache=DecodedCache(tmp_path / "other", 1))
