"""COCO, VOC and the v2 wrapper, against torchvision and pycocotools on made-up files."""

import json
import os
import pickle
import sys
from pathlib import Path

import numpy as np
import pycocotools.mask
import pytest
import torch
import torchvision
from dataset_support import files_in, md5, tar_of
from PIL import Image
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval
from support import assert_close, picture, run_python

from pyflame_vision import DecodeError, ValidationError, datasets, transforms, tv_tensors
from pyflame_vision.transforms import v2

pytestmark = pytest.mark.filterwarnings("ignore:__array__ implementation")  # pycocotools' own

theirs = torchvision.datasets
wrap = datasets.wrap_dataset_for_transforms_v2
SIDES = (datasets, v2), (theirs, torchvision.transforms.v2)


def assert_same(got, want):
    if isinstance(want, Image.Image | torch.Tensor):
        assert_close(got, want)
        if isinstance(want, Image.Image):
            assert got.getpalette() == want.getpalette()
        if hasattr(want, "canvas_size"):
            assert (got.canvas_size, got.format.name) == (want.canvas_size, want.format.name)
    elif isinstance(want, dict):
        assert got.keys() == want.keys()
        for key in want:
            assert_same(got[key], want[key])
    elif isinstance(want, tuple):
        assert type(got) is tuple
        for pair in zip(got, want, strict=True):
            assert_same(*pair)
    else:
        assert got == want


def assert_same_samples(got, want, count=None):
    assert (repr(got), len(got)) == (repr(want), len(want))
    for index in range(count or len(want)):
        assert_same(got[index], want[index])


def coco_content():
    speckles = np.random.default_rng(0).random((30, 40)) < np.linspace(0, 1, 40) ** 8
    packed = pycocotools.mask.encode(np.asfortranarray(speckles, np.uint8))["counts"].decode()
    shapes = [
        (9, [[2, 3, 30.5, 4, 20, 25.2], [0, 0, 5, 0, 5, 5, 0, 5], [7, 7, 20, 29]]),
        (9, {"size": [30, 40], "counts": [100, 50, 1000, 50]}),
        (9, {"size": [30, 40], "counts": packed}),
        (4, [[-3, 1, 50, 1, 20, 35]]),
    ]
    return {
        "info": {},
        "images": [
            {"id": key, "file_name": f"sub/{key}.jpg", "height": 30, "width": 40}
            for key in (9, 4, 12)
        ],
        "categories": [
            {"id": 1, "name": "cat", "supercategory": "animal"},
            {"id": 3, "name": "car", "supercategory": "thing"},
        ],
        "annotations": [
            {
                "id": 100 - i,
                "image_id": image,
                "category_id": 1 + 2 * (i % 2),
                "segmentation": shape,
                "bbox": [1, 2, 10, 12] if image == 4 else [i + 0.1, 2.7, 10.3, 12],
                "area": 10.0 * (i + 1),
                "iscrowd": int(i == 1),
                "keypoints": [3, 4 + i, 2, 0, 0, 0],
                "caption": f"caption {i}",
            }
            for i, (image, shape) in enumerate(shapes)
        ],
    }


@pytest.fixture
def coco(tmp_path):
    """Writes the files, with changes to the last annotation or the first image."""
    (tmp_path / "sub").mkdir()
    for key, mode in ((9, "RGB"), (4, "L"), (12, "RGB")):
        picture(30, 40, mode, seed=key).save(tmp_path / f"sub/{key}.jpg")

    def written(image=(), **annotation):
        content = coco_content()
        content["annotations"][-1].update(annotation)
        content["images"][0].update(image)
        (tmp_path / "a.json").write_text(json.dumps(content))
        return tmp_path, str(tmp_path / "a.json")

    return written


@pytest.mark.parametrize("name", ["CocoDetection", "CocoCaptions"])
def test_coco(coco, name):
    got, want = (getattr(module, name)(*coco()) for module in (datasets, theirs))
    assert got.ids == want.ids
    assert_same_samples(got, want)


def test_the_index_answers_as_pycocotools(coco):
    got, want = datasets.CocoDetection(*coco()).coco, COCO(coco()[1])
    for name in ("dataset", "anns", "imgs", "cats", "imgToAnns", "catToImgs"):
        assert getattr(got, name) == getattr(want, name)
    for name, *args in (
        ("getAnnIds",),
        ("getAnnIds", 9),
        ("getAnnIds", [4, 12, 9], 3),
        ("getAnnIds", [], [], [10, 40]),
        ("getAnnIds", np.array([9]), [], [], False),
        ("getCatIds",),
        ("getCatIds", "car"),
        ("getCatIds", [], ["animal"], [1, 3]),
        ("getImgIds",),
        ("getImgIds", [], [1, 3]),
        ("getImgIds", [4, 12], 3),
        ("loadAnns", [99, 100]),
        ("loadCats", 3),
        ("loadImgs", 4),
    ):
        assert getattr(got, name)(*args) == getattr(want, name)(*args)
    for annotation in want.anns.values():
        np.testing.assert_array_equal(got.annToMask(annotation), want.annToMask(annotation))


@pytest.mark.parametrize("kind", ["bbox", "segm"])
def test_the_index_serves_cocoeval(coco, kind):
    scores = []
    for truth in (datasets.CocoDetection(*coco()).coco, COCO(coco()[1])):
        found = [{"image_id": 4, "category_id": 3, "bbox": [1, 2, 10, 10], "score": 0.9}]
        evaluation = COCOeval(truth, truth.loadRes(found), kind)
        evaluation.evaluate()
        evaluation.accumulate()
        scores.append(evaluation.eval["precision"])
    np.testing.assert_array_equal(*scores)


@pytest.mark.parametrize("keys", [None, "all", ("masks", "area")])
def test_wrapped_coco(coco, keys):
    got, want = (
        module.wrap_dataset_for_transforms_v2(
            module.CocoDetection(*coco(), transforms=t.RandomHorizontalFlip(1)), keys
        )
        for module, t in SIDES
    )
    assert_same_samples(got, want)
    restored = pickle.loads(pickle.dumps(got))
    assert isinstance(restored, datasets.CocoDetection)
    assert restored.ids == want.ids
    assert_same_samples(restored, want)
    assert_same_samples(wrap(restored, keys), want)


def test_keypoints_move_with_the_image(coco):
    plain = datasets.CocoDetection(*coco(), transforms=v2.Pad(5))
    _, target = wrap(plain, ["keypoints"])[0]
    assert isinstance(target["keypoints"], tv_tensors.KeyPoints)
    assert target["keypoints"].tolist() == [[[8, 12], [5, 5]]]
    assert target["visibility"].tolist() == [[2, 0]]
    assert plain.transforms is not None


def test_repeated_annotation_ids_stay_with_their_images(coco):
    dataset = datasets.CocoDetection(*coco(id=100))
    assert [record["image_id"] for record in dataset[1][1]] == [9, 9, 9]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"bbox": [1, 2, 3]}, "bad 'bbox'"),
        ({"bbox": [1, 2, 3, float("nan")]}, "bad 'bbox'"),
        ({"keypoints": [1, 2]}, "bad 'keypoints'"),
        ({"category_id": "cat"}, "bad 'category_id'"),
        ({"image_id": None}, "entry 3 of 'annotations'.*'image_id'"),
        ({"segmentation": None}, "bad segmentation"),
        ({"segmentation": [[0, 0, 1e9, 0, 5, 5]]}, "coordinates within"),
        ({"segmentation": {"size": [30, 40], "counts": [5, 5]}}, "do not cover"),
        ({"segmentation": {"size": [30, 40], "counts": "55"}}, "do not cover"),
        ({"segmentation": {"size": [40, 30], "counts": [1200]}}, "the image's is"),
    ],
)
def test_a_bad_annotation_is_named(coco, change, cause):
    keys = ("boxes", "labels", "masks", "keypoints")
    with pytest.raises(ValidationError, match=f"a.json.*{cause}"):
        wrap(datasets.CocoDetection(*coco(**change)), keys)[0]


@pytest.mark.parametrize("content", ["{", "[]", '{"images": 3}', '{"images": [3]}', "[" * 9999])
def test_a_bad_annotation_file_is_named(tmp_path, content):
    (tmp_path / "a.json").write_text(content)
    with pytest.raises(ValidationError, match=r"a\.json"):
        datasets.CocoDetection(tmp_path, tmp_path / "a.json")


@pytest.mark.parametrize("name", ["../a.json", "..\\a.json", "{}/a.json", "{}/sub/../sub2/9.jpg"])
def test_a_photo_cannot_lie_outside_the_root(coco, tmp_path, name):
    _, file = coco(image={"file_name": name.format(tmp_path)})
    with pytest.raises(ValidationError, match=r"image 9 of .*a\.json.*outside its folder"):
        datasets.CocoDetection(tmp_path / "sub", file)[1]


@pytest.mark.parametrize("root", ["sub", "link"])
@pytest.mark.parametrize("name", ["../sub/9.jpg", ".\\9.jpg", "..\\sub\\9.jpg", "{}/sub/9.jpg"])
def test_a_name_may_take_any_way_into_the_root(coco, tmp_path, root, name):
    (tmp_path / "link").symlink_to("sub")
    _, file = coco(image={"file_name": name.format(tmp_path)})
    got = datasets.CocoDetection(tmp_path / root, file)[1][0]
    assert_close(got, Image.open(tmp_path / "sub/9.jpg"))


@pytest.mark.parametrize("spell", [str, float])
@pytest.mark.parametrize(
    "fields",
    [
        {"annotations": ["image_id", "category_id"]},
        {"images": ["width", "height"], "categories": ["id"]},
        {"images": ["id"], "annotations": ["id", "category_id"], "categories": ["id"]},
    ],
)
def test_numbers_may_be_spelled_as_strings_or_floats(coco, fields, spell):
    def targets():
        dataset = datasets.CocoDetection(root, file)
        wrapped = wrap(dataset, ["boxes", "labels", "masks"])
        masks = [dataset.coco.annToMask(each).tolist() for each in dataset.coco.anns.values()]
        return {
            int(key): wrapped[i][1] for i, key in enumerate(dataset.ids) if int(key) < 12
        }, masks

    root, file = coco()
    want, content = targets(), coco_content()
    for section, names in fields.items():
        for record in content[section]:
            record.update({name: spell(record[name]) for name in names})
    Path(file).write_text(json.dumps(content), "utf-8-sig")
    assert_same(targets(), want)


def test_what_a_coco_file_loses_is_named(coco):
    with pytest.warns(UserWarning, match="1 annotations are left out.* 77"):
        datasets.CocoDetection(*coco(image_id=77))
    with pytest.warns(UserWarning) as warned:
        datasets.CocoDetection(*coco(image={"id": 4}))
    assert "1 images are left out" in str(warned[0].message)


def test_masks_of_nothing_and_without_pycocotools(coco, monkeypatch):
    dataset = wrap(datasets.CocoDetection(*coco(segmentation=[])), ["masks"])
    assert torch.equal(dataset[0][1]["masks"], torch.zeros(1, 30, 40))
    monkeypatch.setitem(sys.modules, "pycocotools.mask", None)
    with pytest.raises(ImportError, match=r"pyflame-vision\[coco\]"):
        dataset[0]


def voc_xml(*objects):
    boxes = "".join(
        f"<object><name>{name}</name><part><name>head</name></part><part><name>hand</name></part>"
        f"<bndbox><xmin>{left}</xmin><ymin>2</ymin><xmax>20</xmax><ymax>25</ymax></bndbox></object>"
        for name, left in objects
    )
    return f"<annotation>\n <folder> A &amp; B </folder><owner/><note> </note>{boxes}</annotation>"


@pytest.fixture
def voc(tmp_path):
    folder = tmp_path / "source/VOCdevkit/VOC2007"
    for name in ("JPEGImages", "Annotations", "SegmentationClass"):
        (folder / name).mkdir(parents=True)
    for i, objects in enumerate([[("dog", 1), ("tvmonitor", 5)], [("person", 3)], []]):
        picture(30, 40, seed=i).save(folder / f"JPEGImages/{i}.jpg")
        picture(30, 40, "P", seed=i).save(folder / f"SegmentationClass/{i}.png")
        (folder / f"Annotations/{i}.xml").write_text(voc_xml(*objects))
    for name in ("Main", "Segmentation"):
        (folder / "ImageSets" / name).mkdir(parents=True)
        (folder / "ImageSets" / name / "train.txt").write_text("0\n1\r\n2\n")
    return folder


@pytest.mark.parametrize(
    ("name", "keys"), [("VOCSegmentation", None), ("VOCDetection", None), ("VOCDetection", "all")]
)
def test_voc(voc, name, keys):
    got, want = (getattr(module, name)(voc.parents[1], "2007") for module in (datasets, theirs))
    assert (got.images, got.targets) == (want.images, want.targets)
    assert_same_samples(got, want)
    got, want = wrap(got, keys), theirs.wrap_dataset_for_transforms_v2(want, keys)
    assert_same_samples(got, want, count=2)  # torchvision fails on an image with no objects.


def test_voc_with_no_objects_or_fractional_corners(voc):
    (voc / "Annotations/0.xml").write_text(voc_xml(("dog", 4.7)))
    dataset = wrap(datasets.VOCDetection(voc.parents[1], "2007"))
    assert dataset[0][1]["boxes"].tolist() == [[4, 2, 20, 25]]
    assert (dataset[2][1]["boxes"].shape, dataset[2][1]["labels"].shape) == ((0, 4), (0,))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("<annotation>", "not XML"),
        ('<!DOCTYPE a [<!ENTITY x "xx">]><a>&x;</a>', "entity 'x'"),
        ('<!DOCTYPE a [<!ENTITY x SYSTEM "1.xml">]><a>&x;</a>', "entity 'x'"),
        ("<a>" * 5000 + "</a>" * 5000, "recursion"),
        (voc_xml(("yeti", 1)), "'yeti' is not one of"),
        (voc_xml(("dog", "")), "'xmin' is missing"),
    ],
    ids=range(6),
)
def test_bad_xml_is_named(voc, content, cause):
    (voc / "Annotations/0.xml").write_text(content)
    with pytest.raises(ValidationError, match=f"0.xml.*{cause}"):
        wrap(datasets.VOCDetection(voc.parents[1], "2007"))[0]


def test_bad_voc_files_and_arguments(voc):
    root, mask = voc.parents[1], voc / "SegmentationClass/0.png"
    mask.write_bytes(mask.read_bytes()[:-400])
    with pytest.raises(DecodeError, match=r"0\.png"):
        datasets.VOCSegmentation(root, "2007")[0]
    for name in ("../JPEGImages/0", str(voc / "JPEGImages/0")):
        (voc / "ImageSets/Main/train.txt").write_text(name)
        with pytest.raises(ValidationError, match=r"train\.txt.*outside its folder"):
            datasets.VOCDetection(root, "2007")
    with pytest.raises(RuntimeError, match=r"val\.txt is missing; download=True"):
        datasets.VOCDetection(root, "2007", "val")
    with pytest.raises(ValueError, match="image_set for 2012 is 'test'"):
        datasets.VOCDetection(root, image_set="test")


def test_an_interrupted_extraction_does_not_pass_for_finished(voc, server, tmp_path, monkeypatch):
    archive = server.pages["v"] = tar_of(*files_in(voc.parents[1]).items())
    release = datasets.voc.DATASET_YEAR_DICT["2007"]
    monkeypatch.setitem(release, "url", server.url + "v")
    monkeypatch.setitem(release, "md5", md5(archive))
    root, replace = tmp_path / "root", os.replace
    (root / "VOCdevkit/VOC2007").mkdir(parents=True)  # As when the test split is there already.

    def interrupted(source, target):
        if target.endswith("JPEGImages"):
            raise KeyboardInterrupt
        replace(source, target)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(os, "replace", interrupted)
        datasets.VOCDetection(root, "2007", download=True)
    with pytest.raises(RuntimeError, match="holds only a part"):
        datasets.VOCDetection(root, "2007")
    assert datasets.VOCDetection(root, "2007", download=True)[0][0].size == (40, 30)
    (root / release["filename"]).unlink()
    assert len(datasets.VOCDetection(root, "2007", download=True)) == 3
    assert (server.requests, os.listdir(root)) == (["/v"], ["VOCdevkit"])


@pytest.mark.parametrize("loader", [datasets.DataLoader, torch.utils.data.DataLoader])
def test_a_wrapped_classification_set_is_unchanged(image_folder, loader):
    steps = transforms.Compose([transforms.CenterCrop(8), transforms.ToTensor()])
    plain = datasets.ImageFolder(image_folder, steps, lambda label: label + 1)
    wrapped = wrap(plain)
    assert isinstance(wrapped, datasets.ImageFolder)
    assert wrapped.classes == plain.classes
    assert_same(*(tuple(next(iter(loader(dataset, 3)))) for dataset in (wrapped, plain)))


def test_what_the_wrapper_refuses(coco):
    with pytest.raises(TypeError, match="does not know the targets"):
        wrap(datasets.VisionDataset())
    with pytest.raises(ValueError, match="not for CocoCaptions"):
        wrap(datasets.CocoCaptions(*coco()), "all")
    for keys in ("boxes", ["box"], 3):
        with pytest.raises(ValueError, match="it must be None, 'all' or"):
            wrap(datasets.CocoDetection(*coco()), keys)


def test_without_torch_or_pycocotools(coco, voc):
    code = """
        import pickle, sys
        from pyflame_vision import Tensor, datasets
        from pyflame_vision.transforms import v2

        wrap, flip = datasets.wrap_dataset_for_transforms_v2, v2.RandomHorizontalFlip(1)
        coco = wrap(datasets.CocoDetection(*sys.argv[1:3], transforms=flip))
        target = pickle.loads(pickle.dumps(coco))[0][1]
        assert target["boxes"].tolist() == [[29, 2, 39, 14]] and type(target["labels"]) is Tensor
        assert wrap(datasets.VOCSegmentation(sys.argv[3], "2007"))[0][1].shape == (1, 30, 40)
        assert wrap(datasets.VOCDetection(sys.argv[3], "2007"))[0][1]["labels"].tolist() == [12, 20]
        assert "pycocotools" not in sys.modules
        assert wrap(coco, ["masks"])[1][1]["masks"].shape == (3, 30, 40)
        assert "torch" not in sys.modules
    """
    run_python(code, *coco(), voc.parents[1])
