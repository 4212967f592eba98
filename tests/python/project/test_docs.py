"""The examples in the docs run. Those of one page share their variables."""

import re

import pytest
from cuda_support import use_gpu
from public_api import public_values
from support import ROOT, photo, run_python

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
EXAMPLES = {
    page.name: "\n".join(blocks)
    for page in PAGES
    if (blocks := re.findall(r"```python\n(.*?)```", page.read_text(), re.S))
}


@pytest.mark.parametrize("page", EXAMPLES)
def test_examples(page, image_folder, tmp_path, monkeypatch):
    (tmp_path / "data").mkdir()
    (tmp_path / "data" / "train").symlink_to(image_folder)
    photo("chelsea").save(tmp_path / "cat.jpg")
    monkeypatch.chdir(tmp_path)
    if page == "gpu.md":
        use_gpu(monkeypatch, tmp_path / "cache")
    run_python(EXAMPLES[page])


def test_every_public_name_is_on_a_page():
    """A kernel such as `resize_image` counts as its function, since the manual gives that rule."""
    text = "\n".join(page.read_text() for page in (ROOT / "docs").glob("*.md"))
    in_code = set(re.findall(r"\w+", " ".join(re.findall(r"```.*?```|`.*?`", text, re.S))))
    kernel = r"^(transforms\.v2\.functional\.\w+)_(image|video|mask|bounding_boxes|keypoints)$"
    paths = public_values()
    names = {path: path.rpartition(".")[2] for path in paths}
    for path in paths:
        names[path] = names.get(re.sub(kernel, r"\1", path), names[path])
    assert [path for path, name in names.items() if name not in in_code] == []


def test_the_demo(image_folder, tmp_path):
    code = "import runpy, sys; runpy.run_path(sys.argv.pop(1), run_name='__main__')"
    sheet = tmp_path / "sheet.png"
    arguments = ("--data", image_folder / "coffee", "--sheet", sheet)
    assert "images per second: 8 files" in run_python(code, ROOT / "examples/demo.py", *arguments)
    assert sheet.exists()


def test_the_step_in_the_docs_is_the_one_that_is_compiled():
    (example,) = re.findall(r"```cpp\n(.*?)```", (ROOT / "docs/extending.md").read_text(), re.S)
    assert example in (ROOT / "tests/cpp/own_step_test.cpp").read_text()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    prose = re.sub(r"```.*?```", "", page.read_text(), flags=re.S)
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / name if name else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
