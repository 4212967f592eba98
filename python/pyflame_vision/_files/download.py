"""One URL to one whole, checked file."""

import http.client
import os
import urllib.error
import urllib.parse
import urllib.request
from collections.abc import Callable
from typing import Any

from tqdm.auto import tqdm

from .._support.errors import printable
from .._support.version import __version__
from .checksums import calculate_md5, check_integrity
from .scratch import scratch_folder

_SCHEMES = ("http", "https", "ftp", "file")
# torchvision takes a chain of up to this many for one of its `max_redirect_hops`.
_USUAL_REDIRECTS = 10


class DownloadError(urllib.error.URLError, RuntimeError):
    """torchvision raises URLError for the network and RuntimeError for a checksum; this is both."""

    def __str__(self) -> str:
        return printable(str(self.reason))


class _Redirects(urllib.request.HTTPRedirectHandler):
    def __init__(self, most: int) -> None:
        self.most = most
        self.followed = 0
        self.max_repeats = self.max_redirections = most + 1  # type: ignore[misc]

    def redirect_request(self, req: Any, fp: Any, *args: Any, **kwargs: Any) -> Any:
        self.followed += 1
        if self.followed > self.most:
            fp.close()
            raise OSError(f"it redirects more than {self.most} times")
        return super().redirect_request(req, fp, *args, **kwargs)


def _receive(url: str, path: str, label: str, redirects: int, timeout: float, shown: bool) -> None:
    if urllib.parse.urlsplit(url).scheme not in _SCHEMES:
        raise ValueError(f"its scheme is not one of {', '.join(_SCHEMES)}")
    request = urllib.request.Request(url, headers={"User-Agent": f"pyflame-vision/{__version__}"})
    opener = urllib.request.build_opener(_Redirects(redirects and max(redirects, _USUAL_REDIRECTS)))
    with opener.open(request, timeout=timeout) as response, open(path, "wb") as file:
        stated = response.headers.get("Content-Length", "")
        size = int(stated) if stated.isdecimal() else None
        with tqdm(
            desc=printable(label), total=size, unit="B", unit_scale=True, disable=not shown
        ) as progress:
            while chunk := response.read1(1 << 18):
                file.write(chunk)
                progress.update(len(chunk))
        if size is not None and file.tell() < size:
            raise OSError(f"the connection ended after {file.tell()} of {size} bytes")
        file.flush()
        os.fsync(file.fileno())


def download(
    url: str,
    path: str,
    md5: str | None,
    redirects: int,
    timeout: float,
    *,
    accept: Callable[[str], str] | None = None,
    is_done: Callable[[], object] | None = None,
    progress: bool = True,
    op: str = "download_url",
) -> None:
    """`accept` judges the whole file, and gives the path that it gets in place of `path`."""
    folder, name = os.path.split(path)
    with scratch_folder(folder or ".", f"download {name}") as scratch:
        # Another process may have fetched it while this one waited.
        if is_done() if is_done else check_integrity(path, md5):
            return
        partial = os.path.join(scratch, name)
        try:
            _receive(url, partial, name, redirects, timeout, progress)
            if md5 is not None and (found := calculate_md5(partial)) != md5.lower():
                raise ValueError(f"it is corrupted; its MD5 is {found}, not {md5}")
            final = accept(partial) if accept else path
        except (OSError, ValueError, http.client.HTTPException) as error:
            if isinstance(error, urllib.error.HTTPError):
                error.close()
            raise DownloadError(f"[{op}] cannot fetch {url} as {path}: {error}") from error
        os.replace(partial, final)
