"""Writing parts on a Ray cluster. Only their lists of names, and their receipts, travel."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from ... import _core
from ..._loader.workers.process_settings import ProcessSettings
from .job import Job
from .parts import Part
from .receipt import Receipt


def _write_there(job: Job, settings: ProcessSettings, part: Part) -> Receipt:
    settings.apply()
    if not job.output.has_manifest():
        raise FileNotFoundError(f"a node of the cluster cannot see {job.output.root}")
    was_serial = _core.set_thread_serial(True)  # Ray gives a task one core.
    try:
        return job.write(part, 1, lambda count: None)
    finally:
        _core.set_thread_serial(was_serial)


@contextlib.contextmanager
def _connected(address: str) -> Iterator[Any]:
    try:
        import ray
    except ImportError as error:
        raise ImportError("--ray needs Ray: pip install 'pyflame-vision[ray]'") from error
    if ray.is_initialized():
        yield ray
        return
    ray.init(address, log_to_driver=False)
    try:
        yield ray
    finally:
        ray.shutdown()


def write_on_ray(
    job: Job, parts: Sequence[Part], address: str, advance: Callable[[int], object]
) -> list[Receipt]:
    """Ray runs a part again if its worker dies, which gives the same files."""
    settings = ProcessSettings.current()._replace(has_torch=False, tensor_type="auto")
    receipts = []
    with _connected(address) as ray:
        write, shared = ray.remote(_write_there), ray.put(job)
        pending = [write.remote(shared, settings, part) for part in parts]
        try:
            while pending:
                (ready,), pending = ray.wait(pending)
                receipts.append(ray.get(ready))
                advance(receipts[-1].images + len(receipts[-1].skipped))
        except ray.exceptions.RayTaskError as error:
            raise error.cause from error
        finally:
            for task in pending:
                ray.cancel(task, force=True)
    return receipts
