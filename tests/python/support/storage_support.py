"""Shards and Parquet files of made-up samples, and a loopback server of them that has faults."""

import hashlib
import http.server
import io
import re
import sys
import threading
import time

import numpy as np
import PIL.Image
import pytest
from dataset_support import tar_of

from pyflame_vision._files import storage

SIZES = (7, 3, 12, 5, 9, 4)
COUNT = sum(SIZES)


def encoded(number):
    pixels = np.random.default_rng(number).integers(0, 256, (20 + number % 5, 24, 3), np.uint8)
    PIL.Image.fromarray(pixels).save(file := io.BytesIO(), "PNG" if number % 3 else "JPEG")
    return file.getvalue()


def _numbers(sizes):
    return np.split(np.arange(sum(sizes)), np.cumsum(sizes)[:-1])


def write_shards(folder, sizes=SIZES):
    """s-0.tar and so on. Each sample's label is its number."""
    for shard, numbers in enumerate(_numbers(sizes)):
        members = ([(f"{n}.jpg", encoded(n)), (f"{n}.cls", b"%d" % n)] for n in numbers)
        (folder / f"s-{shard}.tar").write_bytes(tar_of(*(each for m in members for each in m)))
    return folder


def write_parquet(folder, sizes=SIZES):
    """p-0.parquet and so on, with the same samples in row groups of four."""
    import pyarrow.parquet

    for file, numbers in enumerate(_numbers(sizes)):
        images = [{"bytes": encoded(n), "path": f"{n}.jpg"} for n in numbers]
        table = pyarrow.table({"image": images, "label": numbers})
        pyarrow.parquet.write_table(table, folder / f"p-{file}.parquet", row_group_size=4)
    return folder


def labels_of(batches):
    return [int(label) for _, labels in batches for label in labels]


class _Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        server, name = self.server, self.path[1:].partition("?")[0]
        server.requests.append((self.command, name))
        server.headers.append((self.path, self.headers.get("Authorization")))
        fault = server.fault(self.command, name)
        if isinstance(fault, float):
            time.sleep(fault)
        if fault == "hang up":
            self.close_connection = True
        elif isinstance(fault, int):
            self._reply(fault)
        elif not name:
            links = (f'<a href="{path.name}">x</a>' for path in server.folder.iterdir())
            self._reply(200, "\n".join(links).encode(), {"Content-Type": "text/html"})
        elif not (server.folder / name).is_file():
            self._reply(404)
        else:
            self._send_file((server.folder / name).read_bytes(), fault)

    do_HEAD = do_GET

    def _send_file(self, data, fault):
        headers = {} if fault == "no version" else {"ETag": hashlib.md5(data).hexdigest()}
        asked = re.fullmatch(r"bytes=(\d+)-(\d+)", self.headers.get("Range", ""))
        if asked and fault != "no ranges":
            headers["Content-Range"] = f"bytes {asked[1]}-{asked[2]}/{len(data)}"
            data = data[int(asked[1]) : int(asked[2]) + 1]
        status = 206 if "Content-Range" in headers else 200
        if self.command == "GET" and fault in ("cut", "cut and no size"):
            headers["Content-Length"], data = len(data), data[: len(data) // 2]
        if fault == "no size" or (self.command, fault) == ("GET", "cut and no size"):
            headers["Content-Length"] = None
        self._reply(status, data, headers)

    def _reply(self, status, data=b"", headers=()):
        headers = {"Content-Length": len(data), **dict(headers)}
        self.send_response(status)
        for name, value in headers.items():
            if value is not None:
                self.send_header(name, value)
        if headers["Content-Length"] != len(data):
            self.send_header("Connection", "close")
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(data)

    def log_message(self, *args):
        pass


class FaultyServer(http.server.ThreadingHTTPServer):
    """Serves a folder. `fault(method, name)` gives None, seconds to wait, a status, or a word."""

    request_queue_size = 128

    def __init__(self, folder):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.folder, self.requests, self.headers = folder, [], []
        self.fault = lambda method, name: None
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.shards, self.parquet = f"{self.url}/s-{{0..5}}.tar", f"{self.url}/p-{{0..5}}.parquet"
        threading.Thread(target=self.serve_forever, args=(0.005,), daemon=True).start()

    def server_bind(self):
        super(http.server.HTTPServer, self).server_bind()  # Without a look-up of its name.
        self.server_port = self.server_address[1]

    def handle_error(self, *args):
        if not isinstance(sys.exception(), ConnectionError):
            super().handle_error(*args)

    def downloads(self):
        return [name for method, name in self.requests if method == "GET"]


@pytest.fixture
def bucket(tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    monkeypatch.setattr(storage, "FIRST_PAUSE", 0.001)
    (folder := tmp_path / "bucket").mkdir()
    with FaultyServer(write_parquet(write_shards(folder))) as server:
        yield server
        server.shutdown()
