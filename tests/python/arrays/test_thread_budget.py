"""The default size of the pool. The C++ tests cover cgroups, and the forms of OMP_NUM_THREADS."""

import pytest
from support import run_python


def threads_after(code):
    """Code that runs after the import, and before the pool's first use."""
    start = "import os, pyflame_vision as pv; os.environ.pop('OMP_NUM_THREADS', None)"
    return int(run_python(f"{start}; {code}; print(pv.get_num_threads())"))


@pytest.fixture(scope="module")
def cores():
    count = threads_after("pass")
    if count == 1:
        pytest.skip("it needs two cores")
    return count


def test_omp_num_threads_only_lowers_it(cores):
    for value, want in (("1,4", 1), ("0", cores), (str(cores + 1), cores)):
        assert threads_after(f"os.environ['OMP_NUM_THREADS'] = {value!r}") == want


def test_it_follows_the_affinity(cores):
    assert threads_after("os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])") == 1


def test_it_is_fixed_at_first_use(cores):
    assert threads_after("pv.get_num_threads(); os.environ['OMP_NUM_THREADS'] = '1'") == cores


def test_set_num_threads_overrides_it():
    assert threads_after("os.environ['OMP_NUM_THREADS'] = '1'; pv.set_num_threads(5)") == 5
