"""Writing parts on a Ray cluster. The job, the parts and their receipts travel, but no image."""

import contextlib
from collections.abc import Iterator, Sequence
from typing import Any

from ... import _core
from ..._loader.workers.process_settings import ProcessSettings
from .job import Advance, PartJob
from .receipt import AnyPart, Receipt


def _write_there(job: PartJob, settings: ProcessSettings, part: AnyPart) -> Receipt:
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
    job: PartJob, parts: Sequence[AnyPart], address: str, advance: Advance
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
                advance(receipts[-1].handled)
        except ray.exceptions.RayTaskError as error:
            raise error.cause from error
        finally:
            for task in pending:
                ray.cancel(task, force=True)
    return receipts
