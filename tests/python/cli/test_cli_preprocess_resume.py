"""What `preprocess` checks before it trusts earlier output, and what it has on disk when."""

import hashlib
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from dataset_support import files_in
from PIL import Image
from stored_formats import DATA, PREPROCESS_OPTIONS, write_source
from support import picture

from pyflame_vision._cli.imports import imported_by

SMALL = ("--size", 48, "--shard-size", 2)


@pytest.fixture
def source(cli):
    os.makedirs("in/a")
    for index in range(4):
        picture(50, 60, seed=index).save(f"in/a/{index}.png")
    return "in"


def manifest():
    return json.loads(Path("out/manifest.json").read_text())


def make_version_1():
    """The stored sample shows that this is all that differs."""
    fields = manifest() | {"version": 1}
    for part in fields["parts"]:
        del part["sha256"]
    Path("out/manifest.json").write_text(json.dumps(fields))


def test_the_manifest_has_each_parts_checksum(cli, source):
    cli("preprocess", source, "out", *SMALL)
    for part in manifest()["parts"]:
        content = b"".join(Path("out", name).read_bytes() for name in part["files"])
        assert part["sha256"] == hashlib.sha256(content).hexdigest()


@pytest.mark.parametrize("name", ["images-00001.npy", "labels-00000.npy", "a/3.png"])
def test_a_file_with_one_changed_bit_is_made_again(cli, source, name):
    arguments = ("preprocess", source, "out", *SMALL, "--format", name[-3:], "--json")
    cli(*arguments)
    want = files_in(Path("out"))
    Path("out", name).write_bytes(want[name][:-1] + bytes([want[name][-1] ^ 1]))
    assert cli(*arguments).facts["written"] == 2
    assert files_in(Path("out")) == want


class TestVersion1:
    def test_the_stored_sample_becomes_todays(self, cli):
        shutil.copytree(DATA / "preprocess_v1", "out")
        cli("preprocess", write_source(Path("source")), "out", *PREPROCESS_OPTIONS)
        assert manifest() == json.loads((DATA / "preprocess_v2/manifest.json").read_text())

    @pytest.mark.parametrize(("name", "start"), [("images", 4096), ("labels", 0), ("paths", 0)])
    def test_lost_blocks_are_noticed(self, cli, source, name, start):
        cli("preprocess", source, "out", *SMALL)
        want, path = files_in(Path("out")), Path(f"out/{name}-00000.npy")
        make_version_1()
        path.write_bytes(want[path.name][:start].ljust(len(want[path.name]), b"\0"))
        assert cli("preprocess", source, "out", *SMALL, "--json").facts["written"] == 2
        assert files_in(Path("out")) == want

    def test_only_parts_with_a_sideways_image_are_made_again(self, cli, source):
        exif = Image.Exif()
        exif[0x0112] = 3
        picture(50, 60).save("in/a/3.png", exif=exif)
        cli("preprocess", source, "fresh", *SMALL)
        cli("preprocess", source, "out", *SMALL, "--no-upright")
        make_version_1()
        assert cli("preprocess", source, "out", *SMALL, "--json").facts["written"] == 2
        assert files_in(Path("out")) == files_in(Path("fresh"))

    def test_images_that_it_passed_over_are_added(self, cli, source):
        cli("preprocess", source, "out", *SMALL)
        make_version_1()
        picture(50, 60).save("in/a/2.gif")
        facts = cli("preprocess", source, "out", *SMALL, "--json").facts
        assert (facts["images"], facts["written"]) == (5, 3)


def test_a_change_to_a_module_that_the_pipeline_imports(cli, source):
    Path("uses_a_helper.py").write_text(
        "import numpy as np\n"
        "def steps(image):\n"
        "    import a_helper\n"
        "    return np.asarray(image) // a_helper.DIVISOR\n"
    )
    Path("a_helper.py").write_text("DIVISOR = 1")
    arguments = ("preprocess", source, "out", "--pipeline", "uses_a_helper.py:steps", "--json")
    assert [cli(*arguments).facts["written"] for _ in range(2)] == [4, 0]
    Path("a_helper.py").write_text("DIVISOR = 10")
    cli(*arguments).assert_refused("its imports changed: a_helper")


def test_every_way_to_import_is_followed_and_nothing_is_run(tmp_path, monkeypatch):
    sources = {
        "start.py": "import json, numpy, absent\nfrom kit.deep import leaf\n__import__('by_call')",
        "kit/__init__.py": "raise SystemExit",
        "kit/deep/leaf.py": "from ..sizes import *\nfrom . import twig",
        "kit/deep/twig.py": "from . import leaf\nfrom .... import nothing",
        "kit/sizes.py": "not Python",
        "kit/unused.py": "",
        "by_call.py": "",
        "computed.py": "",
    }
    for name, text in sources.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.syspath_prepend(tmp_path)
    found = imported_by(str(tmp_path / "start.py"), "", ["computed", "PIL"])
    assert found.pop("numpy") == np.__version__
    assert " ".join(found) == "by_call computed kit kit.deep.leaf kit.deep.twig kit.sizes"


def calls_of(*arguments):
    """The syncs and renames of a Python process, each with its last path."""
    traced = "trace=fsync,syncfs,rename,renameat,renameat2"
    command = ["strace", "-fqy", "--seccomp-bpf", "-o", "calls", "-e", traced, sys.executable, "-B"]
    subprocess.run([*command, *map(str, arguments)], check=True, timeout=120)
    return [
        line.split(None, 1)[1] for line in Path("calls").read_text().splitlines() if "(" in line
    ]


@pytest.mark.skipif(shutil.which("strace") is None, reason="needs strace")
class TestPowerCuts:
    def test_weights(self, cli, tmp_path):
        code = (
            "import numpy as np; from pyflame_vision import io, models\n"
            "io.write_file('image', b'1'); models.save_weights({'w': np.ones(3)}, 'weights')"
        )
        image, content, naming, folder = calls_of("-c", code)
        assert '"image"' in image and '"weights"' in naming
        assert content.startswith("fsync(") and f"<{tmp_path}/" in content
        assert folder.startswith("fsync(") and f"<{tmp_path}>" in folder

    @pytest.mark.parametrize("format", ["npy", "png"])
    def test_preprocess(self, cli, image_folder, tmp_path, format):
        arguments = ("preprocess", image_folder, "out", "--size", 8, "--format", format)
        calls = calls_of("-m", "pyflame_vision", *arguments)
        named, synced, flushed_all = [], set(), False
        for call in calls:
            if call.startswith("fsync("):
                synced.add(call[call.index("<") + 1 : call.index(">")])
            elif call.startswith("syncfs("):
                flushed_all = True
            elif "/." not in (target := call.split('"')[3]).removeprefix(str(tmp_path)):
                assert flushed_all or call.split('"')[1] in synced, call
                named.append(target)
        assert len(named) == 2 + (3 if format == "npy" else 24)
        assert flushed_all == (format == "png")
        assert named[-1].endswith("manifest.json") and f"<{tmp_path}/out>" in calls[-1]
