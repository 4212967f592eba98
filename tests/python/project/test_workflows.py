"""Real jobs, written by others against torchvision."""

import pytest
from support import SHARED, needs_shared, run_python

pytestmark = needs_shared


@pytest.mark.parametrize("script", ["imagenet_eval", "finetune", "detection_postprocess"])
def test_unmodified(script):
    code = """
        import runpy, sys
        sys.dont_write_bytecode = True
        sys.path.insert(0, sys.argv[1])
        runpy.run_module(sys.argv[2], run_name="__main__")
    """
    assert "speedup" in run_python(code, SHARED / "workflows", script)
