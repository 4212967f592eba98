"""Real jobs, written by others against torchvision."""

import pytest
from support import SHARED, needs_shared, run_python

pytestmark = needs_shared


def test_imagenet_evaluation_by_hand():
    code = """
        import sys, tempfile
        sys.dont_write_bytecode = True
        sys.path.insert(0, sys.argv[1])
        import imagenet_eval
        imagenet_eval.from_weights = imagenet_eval.by_hand  # The models' presets are not ours yet.
        with tempfile.TemporaryDirectory() as folder:
            imagenet_eval.main(folder)
    """
    assert "speedup" in run_python(code, SHARED / "workflows")


@pytest.mark.parametrize("script", ["finetune", "detection_postprocess"])
def test_unmodified(script):
    code = """
        import runpy, sys
        sys.dont_write_bytecode = True
        sys.path.insert(0, sys.argv[1])
        runpy.run_module(sys.argv[2], run_name="__main__")
    """
    assert "speedup" in run_python(code, SHARED / "workflows", script)
