"""The examples in the docs run. Those of one page share their variables."""

import re

import pytest
from cuda_support import use_gpu
from support import ROOT, photo, run_python

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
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


def test_the_demo(image_folder, tmp_path):
    code = "import runpy, sys; runpy.run_path(sys.argv.pop(1), run_name='__main__')"
    sheet = tmp_path / "sheet.png"
    arguments = ("--data", image_folder / "coffee", "--sheet", sheet)
    assert "images per second: 8 files" in run_python(code, ROOT / "examples/demo.py", *arguments)
    assert sheet.exists()
