"""`pyflame-vision embed`. Its run on a real Ray cluster is in test_many_machines.py."""

import io
import json
import os
import shutil
import sys
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import torch
import torchvision
import transformers
from dataset_support import files_in, tar_of
from embed_support import WIDTH, write_model
from nn_support import assert_within_range, randomised
from PIL import Image, ImageOps
from storage_support import COUNT, bucket  # noqa: F401
from storage_support import encoded as numbered
from support import encoded, picture

NAMES = ["a/0.png", "a/deep/1.png", "b/2.png", "b/3.png", "loose4.png", "z5.png", "z6.png"]
IMAGES = [encoded(picture(12 + n, 20 - n, seed=n), "PNG") for n in range(len(NAMES))]
KINDS = ["folder", "tar", "parquet"]


@pytest.fixture
def embed(cli):
    write_model(Path("model"))

    def run(source="in", *options, output="out"):
        return cli("embed", source, output, "-m", "model", "--shard-size", 2, "--json", *options)

    return run


def write_source(kind, images=IMAGES, folder="in"):
    """Gives the keys. Shards and Parquet files have 5 and 2 images."""
    shutil.rmtree(folder, ignore_errors=True)
    os.mkdir(folder)
    pairs = list(zip(NAMES, images, strict=True))
    for name, content in pairs if kind == "folder" else ():
        Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
        Path(folder, name).write_bytes(content)
    for number, some in enumerate((pairs[:5], pairs[5:])):
        if kind == "tar":
            Path(folder, f"{number}.tar").write_bytes(tar_of(*some))
        elif kind == "parquet":
            rows = [{"image": {"bytes": content, "path": name}} for name, content in some]
            pq.write_table(pa.Table.from_pylist(rows), f"{folder}/{number}.parquet", 2)
    return [name.removesuffix(".png") if kind == "tar" else name for name in NAMES]


def rows_of(folder="out"):
    return pq.read_table(folder).to_pylist()


def assert_transformers_vectors(files, folder="out", upright=True):
    pictures = [Image.open(io.BytesIO(content)) for content in files]
    pictures = [ImageOps.exif_transpose(each) if upright else each for each in pictures]
    inputs = transformers.AutoImageProcessor.from_pretrained("model")(pictures, return_tensors="pt")
    want = transformers.AutoModel.from_pretrained("model")(**inputs).pooler_output.detach()
    assert len(files) == 1 or torch.pdist(want).min() > 1e-3, "the image must matter"
    got = torch.tensor([row["vector"] for row in rows_of(folder)])
    torch.testing.assert_close(got, want, rtol=0, atol=1e-5)


@pytest.mark.parametrize("kind", KINDS)
def test_keys_and_vectors(embed, kind):
    keys = write_source(kind)
    Path("in/README.md").touch()
    outcome = embed()
    assert (outcome.code, outcome.facts["images"]) == (0, 7)
    assert outcome.facts["other_files"] == ["README.md"]
    table = pq.read_table("out")
    assert table["key"].to_pylist() == keys
    assert table["vector"].type == pa.list_(pa.float32(), WIDTH)
    assert_transformers_vectors(IMAGES)
    assert len(list(Path("out").glob("*.parquet"))) == 4
    if kind != "folder":
        assert table["file"].to_pylist() == [f"0.{kind}"] * 5 + [f"1.{kind}"] * 2
        assert table["row"].to_pylist() == [0, 1, 2, 3, 4, 0, 1]
        assert embed(f"in/{{0..1}}.{kind}").facts["written"] == 0


@pytest.mark.parametrize("kind", KINDS)
def test_a_skipped_file_changes_no_other_row(embed, kind):
    write_source(kind)
    embed(output="whole")
    bad = [0, 2, 3]  # The first of a part, and all of another.
    write_source(kind, [content[:60] if n in bad else content for n, content in enumerate(IMAGES)])
    embed().assert_refused("0.png")
    outcome = embed("in", "--skip-bad")
    assert outcome.code == 1
    for number, name in zip(bad, outcome.facts["skipped"], strict=True):
        assert NAMES[number] in name
    assert rows_of() == [row for n, row in enumerate(rows_of("whole")) if n not in bad]


def test_a_classifier_gives_its_pooled_features_whatever_is_skipped(cli):
    theirs = randomised(torchvision.models.resnet18(num_classes=3)).requires_grad_(False)
    torch.save(theirs.state_dict(), "own.pth")
    steps = "Resize((40, 40)), ToTensor()"
    options = "-m", "resnet18", "--weights", "own.pth", "--pipeline", steps, "--skip-bad"
    write_source("folder")
    assert cli("embed", "in", "whole", *options).code == 0
    theirs.fc, T = torch.nn.Identity(), torchvision.transforms
    images = [T.ToTensor()(T.Resize((40, 40))(Image.open(f"in/{name}"))) for name in NAMES]
    vectors = torch.tensor([row["vector"] for row in rows_of("whole")])
    assert_within_range(vectors, theirs(torch.stack(images)), 1e-4)
    write_source("folder", [b""] * 6 + IMAGES[6:])  # Alone, it would get another convolution.
    assert cli("embed", "in", "out", *options).code == 1
    assert rows_of() == rows_of("whole")[6:]


@pytest.mark.parametrize("kind", ["tar", "parquet"])
def test_a_damaged_file_of_many_images(embed, kind):
    keys = write_source(kind)
    os.truncate(f"in/0.{kind}", 700)
    embed().assert_refused(f"0.{kind}")
    outcome = embed("in", "--skip-bad")
    assert (outcome.code, list(outcome.facts["skipped"])) == (1, [f"0.{kind}"])
    assert [row["key"] for row in rows_of()] == keys[5:]


def test_a_damaged_row_group(embed):
    keys = write_source("parquet")
    start = pq.read_metadata("in/0.parquet").row_group(1).column(0).dictionary_page_offset
    with open("in/0.parquet", "r+b") as file:
        file.seek(start)
        file.write(b"\xff" * 20)
    outcome = embed("in", "--skip-bad", "--shard-size", 100)
    assert list(outcome.facts["skipped"]) == ["0.parquet from row 2"]
    assert [row["key"] for row in rows_of()] == keys[:2] + keys[4:]
    assert [row["row"] for row in rows_of()] == [0, 1, 4, 0, 1]
    assert_transformers_vectors(IMAGES[:2] + IMAGES[4:])


@pytest.mark.parametrize("kind", KINDS)
def test_an_interruption_at_any_rename_changes_nothing(embed, monkeypatch, kind):
    write_source(kind)
    embed("in", "--threads", 3, output="fresh")
    written, replace = set(), os.replace
    for allowed in range(6):
        renames = iter(range(allowed))

        def interrupted(*paths, renames=renames):
            if next(renames, None) is None:
                raise KeyboardInterrupt
            replace(*paths)

        shutil.rmtree("out", ignore_errors=True)
        with monkeypatch.context() as patch:
            patch.setattr(os, "replace", interrupted)
            assert embed().code == 130
        assert rows_of() == rows_of("fresh")[: len(rows_of())]
        written.add(embed("in", "--threads", 1).facts["written"])
        assert files_in(Path("out")) == files_in(Path("fresh"))
    assert len(written) == 5


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda: write_model(Path("model"), variant=1) and (), "another --model"),
        (lambda: write_model(Path("model"), num_attention_heads=4) and (), "another --model"),
        (lambda: ("--pipeline", "Resize((6, 6)), ToTensor()"), "another pipeline"),
        (lambda: ("--no-upright",), "another --upright"),
        (lambda: write_source("tar", IMAGES[::-1]) and (), "files that have since changed"),
        (lambda: write_source("parquet") and (), "files that have since changed"),
        (lambda: write_source("folder") and (), "files that have since changed"),
    ],
)
def test_it_does_not_resume_over_another_model_or_source(embed, change, cause):
    write_source("tar")
    os.utime("in/0.tar", (0, 0))
    embed()
    before, options = files_in(Path("out")), change()
    embed("in", *options).assert_refused(cause)
    assert files_in(Path("out")) == before
    assert (
        embed("in", *options, "--overwrite").code == embed("in", *options, output="new").code == 0
    )
    assert files_in(Path("out")) == files_in(Path("new"))


def test_the_model_and_the_source_may_move_and_a_changed_bit_is_mended(embed):
    write_source("parquet")
    embed()
    want, name = files_in(Path("out")), "vectors-000001.parquet"
    Path("out", name).write_bytes(want[name][:99] + bytes([want[name][99] ^ 1]) + want[name][100:])
    os.rename("in", "moved")
    os.rename("model", "moved-model")
    assert embed("moved", "--model", "moved-model").facts["written"] == 2
    assert files_in(Path("out")) == want


def test_the_two_commands_leave_each_others_output_alone(embed, cli):
    write_source("folder")
    embed()
    cli("preprocess", "in", "shards", "--size", 4)
    cli("preprocess", "in", "out", "--overwrite").assert_refused("holds other files")
    embed("in", "--overwrite", output="shards").assert_refused("holds other files")


def test_columns_of_other_names(embed):
    table = pa.table({"photo": IMAGES[:2], "id": [70, 80], "score": [0.5, 1]})
    pq.write_table(table, "rows.parquet")
    embed("rows.parquet").assert_refused("photo, id, score")
    options = "rows.parquet", "--image", "photo", "--overwrite"
    embed(*options, "--key", "name", "--skip-bad").assert_refused("error: --key is 'name', but")
    embed(*options, "--key", "score").assert_refused("strings or integers")
    for key, want in [((), ["rows.parquet:0", "rows.parquet:1"]), (("--key", "id"), ["70", "80"])]:
        embed(*options, *key)
        assert [row["key"] for row in rows_of()] == want


def test_one_of_a_samples_several_images(embed):
    Path("two.tar").write_bytes(tar_of(("x.depth.png", IMAGES[0]), ("x.rgb.png", IMAGES[1])))
    embed("two.tar", "--image", "rgb.png")
    assert_transformers_vectors(IMAGES[1:2])


@pytest.mark.parametrize("kind", KINDS)
def test_images_are_turned_upright(embed, kind):
    exif = Image.Exif()
    exif[0x0112] = 6
    write_source(kind, files := [encoded(picture(12, 20, seed=9), "PNG", exif=exif), *IMAGES[1:]])
    embed()
    embed("in", "--no-upright", output="stored")
    assert_transformers_vectors(files)
    assert_transformers_vectors(files, "stored", upright=False)


def test_images_of_many_shapes_in_a_flat_folder_with_any_names(embed):
    os.mkdir("in")
    for name, content in zip((b"caf\xe9", "café".encode(), b"x\ny"), IMAGES, strict=False):
        Path(os.fsdecode(b"in/" + name + b".png")).write_bytes(content)
    os.remove("model/preprocessor_config.json")
    assert embed("in", "--pipeline", "ToTensor()", "--shard-size", 9).code == 0
    theirs = transformers.AutoModel.from_pretrained("model").requires_grad_(False)
    got = {row["key"]: torch.tensor([row["vector"]]) for row in rows_of()}
    for key, content in zip(["caf\\xe9.png", "café.png", "x\ny.png"], IMAGES, strict=False):
        image = torchvision.transforms.ToTensor()(Image.open(io.BytesIO(content)))
        torch.testing.assert_close(got[key], theirs(image[None]).pooler_output, rtol=0, atol=1e-5)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["absent"], "No such file"),
        (["absent-*.tar"], "no local file matches"),
        (["in/z5.png"], "pass --kind"),
        (["in/z5.png", "--kind", "images"], "is not a folder"),
        (["."], "outside each other"),
        (["in", "--key", "id"], "for Parquet"),
        (["in", "--image", "jpg"], "for tar shards and Parquet"),
        (["in", "--model", "alexnet"], "is not a model"),
        (["in", "--pipeline", "PILToTensor()"], "takes float32"),
        (["in", "--pipeline", "PILToTensor()", "--skip-bad"], "every image failed"),
    ],
)
def test_what_cannot_work(embed, arguments, cause):
    write_source("folder")
    embed(*arguments).assert_refused(cause)
    assert not list(Path().glob("out/*.parquet"))


@pytest.mark.parametrize(
    "words", ["embed in -m model", "preprocess in", "export-csl resnet18", "preview in -o"]
)
def test_a_url_is_no_output(cli, words):
    cli(*words.split(), "s3://bucket/out").assert_refused("it is a URL")


def test_a_folder_of_two_kinds_or_of_nothing(embed):
    write_source("folder")
    Path("in/backup.tar").write_bytes(tar_of(("notes.txt", b"")))
    embed().assert_refused("pass --kind images or tar")
    embed("in", "--kind", "tar").assert_refused("holds no image")
    assert embed("in", "--kind", "images").facts["other_files"] == ["backup.tar"]


def test_without_pyarrow(embed, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    embed().assert_refused("pyflame-vision[parquet]")


def test_classify_refuses_a_model_without_classes(embed, cli):
    write_source("folder")
    cli("classify", "in", "-m", "model").assert_refused("has no classes")


@pytest.mark.parametrize("kind", ["shards", "parquet"])
class TestUrls:
    def test_rows_and_resuming(self, embed, bucket, kind):  # noqa: F811
        url = getattr(bucket, kind)
        outcome = embed(f"{url}?token=hunter22", "--shard-size", 5)
        assert outcome.facts["images"] == COUNT
        assert [row["key"].removesuffix(".jpg") for row in rows_of()] == [*map(str, range(COUNT))]
        assert_transformers_vectors([numbered(n) for n in range(COUNT)])
        assert not any(b"hunter22" in content for content in files_in(Path("out")).values())
        bucket.requests.clear()
        assert embed(f"{url}?token=renewed", "--shard-size", 5).facts["written"] == 0
        assert kind == "parquet" or not bucket.downloads()
        one, other = sorted(bucket.folder.glob(f"{kind[0]}-*"))[:2]
        shutil.copy(one, other)
        embed(url, "--shard-size", 5).assert_refused("files that have since changed")

    def test_an_outage_is_not_a_bad_file(self, embed, bucket, kind):  # noqa: F811
        def fails_once_under_way(method, name):
            is_under_way = Path("out/_manifest.json").exists()
            return 503 if is_under_way and method == "GET" and "-2." in name else None

        bucket.fault, url = fails_once_under_way, getattr(bucket, kind)
        outcome = embed(f"{url}?token=hunter22", "--skip-bad")
        outcome.assert_refused("503")
        assert "hunter22" not in outcome.err
        assert not json.loads(Path("out/_manifest.json").read_text())["complete"]
        bucket.fault = lambda method, name: None
        facts = embed(url, "--skip-bad").facts
        assert (facts["images"], facts["written"], facts["skipped"]) == (COUNT, COUNT - 10, {})
