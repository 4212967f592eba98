"""torch's worker protocol, with its own loader as the oracle."""

import io
import itertools
import json
import os
import tarfile

import numpy as np
import pytest
import torch
from dataset_support import tar_of
from loader_support import Calls, every_worker, in_python, listed, native_batch_sizes, training
from PIL import Image
from support import encoded
from torch.utils.data import get_worker_info

import pyflame_vision.transforms as T
from pyflame_vision import datasets
from pyflame_vision.datasets import DataLoader, ImageFolder

TorchLoader = torch.utils.data.DataLoader
pytestmark = pytest.mark.filterwarnings("ignore:This DataLoader will create")


class Relabelled(ImageFolder):
    def __getitem__(self, index):
        return super().__getitem__(index)[0], -1


@pytest.mark.parametrize(
    ("make", "options", "kind"),
    [
        (lambda root: ImageFolder(root, training()), {}, "thread"),
        (lambda root: datasets.Subset(ImageFolder(root, training()), [1]), {}, "thread"),
        (lambda root: ImageFolder(root, training(), lambda label: label), {}, "thread"),
        (lambda root: ImageFolder(root, training()), {"collate_fn": list}, "thread"),
        (lambda root: ImageFolder(root, training()), {"worker_type": "process"}, "process"),
        (lambda root: ImageFolder(root, training()), {"worker_init_fn": int}, "process"),
        (lambda root: ImageFolder(root, in_python(training())), {}, "process"),
        (lambda root: ImageFolder(root, training(), loader=Image.open), {}, "process"),
        (lambda root: Relabelled(root, training()), {}, "process"),
        (lambda root: Calls(int), {}, "process"),
        (lambda root: Calls(int), {"worker_type": "thread"}, "thread"),
    ],
)
def test_threads_are_for_our_own_code(image_folder, make, options, kind):
    assert DataLoader(make(image_folder), num_workers=2, **options).worker_type == kind


def test_the_native_job_keeps_its_draws_beside_users_code(image_folder, monkeypatch):
    want = listed(DataLoader(ImageFolder(image_folder, training(4)), 12, seed=1))
    calls = native_batch_sizes(monkeypatch)
    dataset = ImageFolder(image_folder, training(4), lambda label: label)
    options = {"num_workers": 2, "collate_fn": lambda samples: datasets.default_collate(samples)}
    assert listed(DataLoader(dataset, 12, seed=1, **options)) == want
    assert calls == [12, 12]


def test_changing_the_transform_does_not_reach_an_epoch_under_way(image_folder):
    dataset = ImageFolder(image_folder, training(4))
    batches = iter(DataLoader(dataset, 2, num_workers=1))
    dataset.transform = training(5)
    assert {images.shape[-1] for images, _ in batches} == {4}


def test_a_file_that_is_opened_on_first_use_is_not_shared(tmp_path):
    (tmp_path / "numbers").write_bytes(bytes(range(200)))

    class Records(Calls):
        file = None

        def __getitem__(self, index):
            self.file = self.file or open(tmp_path / "numbers", "rb", buffering=0)  # noqa: SIM115
            self.file.seek(index)
            os.sched_yield()
            return self.file.read(1)[0]

    got = torch.cat(list(DataLoader(Records(None, 200), 5, num_workers=3)))
    assert got.tolist() == list(range(200))


def shade(level):
    return encoded(Image.new("L", (40, 40), level), "PNG")


def test_timms_tar_reader_gives_each_image_its_own_bytes(tmp_path):
    from timm.data import ImageDataset
    from timm.data.readers.reader_image_tar import ReaderImageTar

    path = tmp_path / "all.tar"
    path.write_bytes(tar_of(*((f"{n:03}/{n}.png", shade(n)) for n in range(200))))
    dataset = ImageDataset(path, ReaderImageTar(str(path)), transform=T.PILToTensor())
    for images, labels in DataLoader(dataset, 4, shuffle=True, num_workers=3):
        assert images[:, 0, 0, 0].tolist() == labels.tolist()


@pytest.mark.parametrize("kind", [None, "thread"])
def test_torchs_worker_info_answers(kind):
    def describe(index):
        info = get_worker_info()
        return info.id, info.num_workers, info.seed - info.id, len(info.dataset)

    ids, counts, seeds, lengths = zip(
        *listed(DataLoader(Calls(describe, 6), None, num_workers=3, worker_type=kind)), strict=True
    )
    assert set(ids) <= {0, 1, 2}
    assert (set(counts), len(set(seeds)), set(lengths)) == ({3}, 1, {6})
    assert get_worker_info() is None


class Uneven(torch.utils.data.IterableDataset):
    """Each worker has a share of another length, and draws from every generator."""

    def __iter__(self):
        worker = getattr(get_worker_info(), "id", 0)
        for number in range(3 + 4 * worker):
            yield worker, number, torch.rand(()), np.random.rand()


@pytest.mark.parametrize("workers", [1, 3])
@pytest.mark.parametrize(
    "options", [{"batch_size": 2}, {"batch_size": 2, "drop_last": True}, {"batch_size": None}]
)
def test_a_stream_comes_in_torchs_order_with_its_draws(workers, options):
    def run(loader_class):
        torch.manual_seed(0)
        loader = loader_class(Uneven(), num_workers=workers, **options)
        return listed(loader), listed(loader)

    assert run(DataLoader) == run(TorchLoader)


@pytest.mark.parametrize("taken", [0, 1, 5, 8, 11])
def test_a_stream_resumes_with_the_workers_that_it_had(taken):
    loader = DataLoader(Uneven(), 2, num_workers=3)
    batches = iter(loader)
    list(itertools.islice(batches, taken))
    resumed = DataLoader(Uneven(), 2, num_workers=1)
    resumed.load_state_dict(json.loads(json.dumps(loader.state_dict())))
    assert listed(resumed) == listed(batches)


def test_webdatasets_epoch_has_its_full_length(tmp_path):
    import webdataset

    for shard in range(4):
        with tarfile.open(tmp_path / f"{shard}.tar", "w") as tar:
            for number in range(10 * shard, 10 * shard + 10):
                member = tarfile.TarInfo(f"{number}.cls")
                member.size = 2
                tar.addfile(member, io.BytesIO(b"%02d" % number))

    def epoch(loader_class):
        stream = webdataset.WebDataset(f"{tmp_path}/{{0..3}}.tar", shardshuffle=False)
        stream = stream.decode().to_tuple("cls").with_epoch(6)
        return listed(loader_class(stream, 2, num_workers=4))

    got = epoch(DataLoader)
    assert got == epoch(TorchLoader)
    assert len(got) == 12


@pytest.mark.parametrize("workers", [0, 2])
def test_a_datapipe_is_shuffled_once_and_shared_out(workers):
    pipe = torch.utils.data.datapipes.iter.IterableWrapper(range(20)).shuffle().sharding_filter()
    got = torch.cat(list(DataLoader(pipe, 4, shuffle=True, num_workers=workers))).tolist()
    assert got != sorted(got) == list(range(20))


class Wrapper:
    def __init__(self, inner):
        self.inner = inner

    def __len__(self):
        return len(self.inner)

    def __getitem__(self, index):
        return self.inner[index][0], -1


class Forwards(Wrapper):
    def __getattr__(self, name):
        return getattr(vars(self).get("inner"), name)


class ForwardsThroughAHelper(Wrapper):
    def __getattr__(self, name):
        return (lambda: getattr(vars(self).get("inner"), name))()


class ForwardsOnAMiss(Wrapper):
    def __getattribute__(self, name):
        try:
            return object.__getattribute__(self, name)
        except AttributeError:
            return getattr(object.__getattribute__(self, "inner"), name)


class CopiesAttributes(Wrapper):
    def __init__(self, inner):
        super().__init__(inner)
        for name in set(dir(inner)) - set(dir(self)):
            if hasattr(inner, name):
                setattr(self, name, getattr(inner, name))


@pytest.mark.parametrize("loader", [DataLoader, TorchLoader])
@pytest.mark.parametrize(
    "wrap", [Forwards, ForwardsThroughAHelper, ForwardsOnAMiss, CopiesAttributes]
)
@pytest.mark.parametrize("outer", [lambda d: d, lambda d: torch.utils.data.Subset(d, range(4))])
def test_a_wrappers_getitem_is_never_bypassed(image_folder, loader, wrap, outer):
    _, labels = next(iter(loader(outer(wrap(ImageFolder(image_folder, training(4)))), 4)))
    assert labels.tolist() == [-1] * 4


def test_a_patch_of_torchs_classes_is_not_bypassed(image_folder, monkeypatch):
    whole = torch.utils.data.ConcatDataset([ImageFolder(image_folder, training(4))])
    monkeypatch.setattr(type(whole), "__getitem__", lambda self, index: -index)
    assert next(iter(DataLoader(whole, 3))).tolist() == [0, -1, -2]


@pytest.mark.parametrize(
    "name", ["DataLoader", "Sampler", "BatchSampler", "DistributedSampler", "RandomSampler"]
)
def test_our_classes_are_torchs(name):
    assert issubclass(getattr(datasets, name), getattr(torch.utils.data, name))


@every_worker
@pytest.mark.filterwarnings("ignore::pyflame_vision.datasets.SkippedSampleWarning")
@pytest.mark.parametrize("bad", [{0, 2}, {4, 6, 8, 10}, {0, 2, 4, 6, 8}])
def test_skipping_keeps_the_ranks_in_step(workers, bad):
    data = Calls(lambda index: index // (index not in bad), 12)
    for rank in (0, 1):
        sampler = datasets.DistributedSampler(data, 2, rank, shuffle=False)
        batches = list(DataLoader(data, 2, sampler=sampler, on_error="skip", **workers))
        assert len(batches) == 3
        assert set(torch.cat(batches).tolist()) == set(range(rank, 12, 2)) - bad


@pytest.mark.parametrize("shuffle", [False, True])
@pytest.mark.parametrize("count", [2, 10, 12])
def test_without_padding_each_sample_goes_to_one_rank(shuffle, count):
    shares = [
        datasets.DistributedSampler(range(count), 3, rank, shuffle, pad=False) for rank in range(3)
    ]
    assert sorted(itertools.chain(*shares)) == list(range(count))
    assert [len(share) for share in shares] == [len(list(share)) for share in shares]
