"""NVRTC, the kernel cache, and machines that lack a part. Each case needs a process of its own."""

import pytest
from cuda_support import STAND_IN, use_gpu
from support import run_python

COMPILE = """
from pyflame_vision import cuda
source = cuda.kernel_sources()["reduce"]
assert cuda.compile(source, "sm_90").startswith(b"\\x7fELF")
print(*cuda.statistics()[:2])
"""


@pytest.fixture(autouse=True)
def own_cache(monkeypatch, tmp_path):
    monkeypatch.setenv("PYFLAME_VISION_CACHE", str(tmp_path))


def test_nvrtc_compiles_every_kernel():
    """Kernels read their steps from a table, so these few serve the whole conformance list."""
    printed = run_python("""
        import re
        from concurrent.futures import ThreadPoolExecutor
        from pyflame_vision import cuda
        jobs = [(s, a) for s in cuda.kernel_sources().values() for a in ("sm_75", "sm_90")]
        cubins = list(ThreadPoolExecutor(2).map(lambda job: cuda.compile(*job), jobs))
        for (source, _), cubin in zip(jobs, cubins):
            # The driver reserves each resident thread's stack, by default 1 kB.
            stacks = re.findall(rb"(?s)\\x04\\x12\\x08\\x00..\\0\\0(.{4})", cubin)
            stack = max(int.from_bytes(size, "little") for size in stacks)
            assert stack <= (0 if "band_kernel" in source else 1024), stack
        print(len(set(cubins)), cuda.statistics().compiled)
    """)
    assert printed.split() == ["28", "28"]


@pytest.mark.parametrize(("architecture", "target"), [("sm_70", 70), ("sm_60", 60), ("sm_990", 75)])
def test_a_gpu_that_nvrtc_does_not_know_gets_ptx(architecture, target):
    ptx = run_python(f"""
        from pyflame_vision import cuda
        print(cuda.compile(cuda.kernel_sources()["band, RGB"], "{architecture}").decode())
    """)
    assert f"\n.version 8.0\n.target sm_{target}\n" in ptx
    assert ("dp2a" in ptx) == (target > 60)


def test_the_disk_cache_survives_damage(tmp_path):
    assert run_python(COMPILE).split() == ["1", "0"]
    assert run_python(COMPILE).split() == ["0", "1"]
    (entry,) = tmp_path.glob("*/*")
    whole = entry.read_bytes()
    for damaged in (b"", whole[:-40], whole[:99] + bytes([whole[99] ^ 1]) + whole[100:]):
        entry.write_bytes(damaged)
        assert run_python(COMPILE).split() == ["1", "0"]
        assert entry.read_bytes() == whole


def test_a_cache_that_cannot_be_written_is_no_error(monkeypatch, tmp_path):
    (tmp_path / "file").touch()
    monkeypatch.setenv("PYFLAME_VISION_CACHE", str(tmp_path / "file"))
    assert run_python(COMPILE).split() == ["1", "0"]


def failure_of(code):
    return run_python(
        "import numpy as np, pyflame_vision as pv\n"
        "image = np.zeros((8, 8, 3), np.uint8)\n"
        f"try: {code}\nexcept pv.cuda.CudaError as error: print(error)"
    )


def test_a_missing_driver_is_named(monkeypatch, tmp_path):
    monkeypatch.setenv("PYFLAME_VISION_CUDA_DRIVER", str(tmp_path / "absent.so"))
    for code in ("pv.Tensor(image).to('cuda')", "pv.datasets.DataLoader([1], device='cuda')"):
        assert "driver is not installed" in failure_of(code)
    printed = failure_of("print(pv.cuda.is_available(), pv.pipe(image).resize(4).source('cuda'))")
    assert printed.startswith("False // launch 1")
    assert "__global__" in printed


def test_a_missing_compiler_is_named(monkeypatch, tmp_path):
    monkeypatch.setenv("PYFLAME_VISION_CUDA_DRIVER", str(STAND_IN))
    monkeypatch.setenv("PYFLAME_VISION_NVRTC", str(tmp_path / "absent.so"))
    assert "pyflame-vision[cuda]" in failure_of("pv.F.mul(pv.Tensor(image).to('cuda'), 2)")


def test_a_program_may_end_with_work_queued(monkeypatch, tmp_path):
    use_gpu(monkeypatch, tmp_path)
    printed = run_python("""
        import numpy as np, pyflame_vision as pv
        image = pv.Tensor(np.zeros((200, 200, 3), np.uint8)).to("cuda")
        class Foreign:
            __cuda_array_interface__ = image.__cuda_array_interface__
            def __del__(self):
                print("freed")
        for _ in range(20):
            pv.F.resize(Foreign(), 150)
    """)
    assert printed.count("freed") == 20


def test_no_thread_is_in_the_driver_at_exit(monkeypatch, tmp_path):
    """The stand-in aborts if one is."""
    use_gpu(monkeypatch, tmp_path)
    printed = run_python(f"""
        import atexit, ctypes, numpy as np, pyflame_vision as pv
        atexit.register(lambda: print(pv.F.mul(images[0], 2).cpu().shape))
        images = [pv.Tensor(np.zeros((8, 8, 3), np.uint8)).to("cuda") for _ in range(50)]
        pv.cuda.synchronize()
        ctypes.CDLL({str(STAND_IN)!r}).stand_in_delay(20)
    """)
    assert printed.strip() == "(8, 8, 3)"


def test_a_forked_child_is_told_why(monkeypatch, tmp_path):
    use_gpu(monkeypatch, tmp_path)
    printed = run_python("""
        import os, numpy as np, pyflame_vision as pv
        image = pv.Tensor(np.zeros((8, 8, 3), np.uint8)).to("cuda")
        if os.fork() == 0:
            try:
                pv.F.mul(image, 2)
            except pv.cuda.CudaError as error:
                print(error)
        else:
            assert os.wait()[1] == 0
    """)
    assert "'spawn'" in printed
