"""A loopback server, and made-up files in the formats of the standard datasets."""

import hashlib
import http.server
import io
import socket
import tarfile
import threading

import pytest


def md5(content):
    return hashlib.md5(content).hexdigest()


def tar_of(*entries, mode="w"):
    """Entries are (name, bytes), or (name, tar type, link target)."""
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode=mode) as tar:
        for name, content, *target in entries:
            member = tarfile.TarInfo(name)
            if target:
                member.type, member.linkname = content, target[0]
                tar.addfile(member)
            else:
                member.size = len(content)
                tar.addfile(member, io.BytesIO(content))
    return buffer.getvalue()


def files_in(folder):
    return {str(p.relative_to(folder)): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


class _Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        answer = self.server.pages.get(self.path[1:])
        if answer is None:
            self.send_error(404)
        elif callable(answer):
            answer(self)
        else:
            self.send(answer)

    def send(self, content, stated_size=None):
        self.send_response(200)
        self.send_header("Content-Length", str(stated_size or len(content)))
        self.end_headers()
        self.wfile.write(content)

    def redirect(self, page):
        self.send_response(302)
        self.send_header("Location", f"/{page}")
        self.end_headers()

    def log_message(self, *args):
        pass


@pytest.fixture
def server(monkeypatch):
    """Serves `pages`: bytes, or a function of the handler. No other host can be looked up."""
    look_up = socket.getaddrinfo

    def loopback_only(host, *args, **kwargs):
        assert host == "127.0.0.1"
        return look_up(host, *args, **kwargs)

    monkeypatch.setattr(socket, "getaddrinfo", loopback_only)
    monkeypatch.setattr(socket, "getfqdn", lambda host: host)
    monkeypatch.setenv("no_proxy", "*")
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as running:
        running.pages, running.requests = {}, []
        running.url = f"http://127.0.0.1:{running.server_port}/"
        threading.Thread(target=running.serve_forever, args=(0.005,), daemon=True).start()
        yield running
        running.shutdown()
