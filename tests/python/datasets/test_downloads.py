"""datasets.utils, against a server on loopback and archives made here."""

import bz2
import contextlib
import errno
import gzip
import io
import lzma
import os
import stat
import subprocess
import sys
import tarfile
import threading
import tracemalloc
import zipfile
from concurrent.futures import ThreadPoolExecutor
from urllib.error import URLError

import numpy as np
import pytest
import torchvision
from dataset_support import files_in, md5, tar_of
from torchvision.datasets import utils as their_utils

from pyflame_vision import ValidationError, limits
from pyflame_vision._files.scratch import one_at_a_time
from pyflame_vision.datasets import utils

CONTENT = np.random.default_rng(0).bytes(20000)
FILES = {"set/a.txt": b"one", "set/deep/b.bin": CONTENT, "top.txt": b""}
TAR = tar_of(*FILES.items())


def zip_of(*entries):
    """Entries are (name, bytes) or (name, bytes, file type)."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content, *kind in entries:
            member = zipfile.ZipInfo(name)
            member.external_attr = (kind[0] if kind else 0) << 16
            archive.writestr(member, content, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()


def unpack(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    return utils.extract_archive(tmp_path / name, tmp_path / "out")


def test_a_download_shows_progress_and_is_not_repeated(server, tmp_path, capsys):
    server.pages["a.bin"] = CONTENT
    (tmp_path / "a.bin").write_bytes(b"an older, damaged copy")
    for _ in range(2):
        utils.download_url(server.url + "a.bin", tmp_path, md5=md5(CONTENT))
    assert files_in(tmp_path) == {"a.bin": CONTENT}
    assert server.requests == ["/a.bin"]
    assert "a.bin: 100%" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (None, "404"),
        (b"something else", f"its MD5 is {md5(b'something else')}, not {md5(CONTENT)}"),
        (lambda reply: reply.send(CONTENT[:10], len(CONTENT)), "ended after 10 of 20000 bytes"),
        (lambda reply: reply.redirect("a.bin"), "redirects more than 10 times"),
        (lambda reply: reply.wfile.write(b"not http\r\n"), "not http"),
    ],
)
def test_a_failed_download_leaves_nothing(server, tmp_path, answer, cause):
    server.pages["a.bin"] = answer
    with pytest.raises(RuntimeError, match=f"cannot fetch {server.url}a.bin.*{cause}") as caught:
        utils.download_url(server.url + "a.bin", tmp_path, md5=md5(CONTENT))
    assert isinstance(caught.value, URLError)
    assert os.listdir(tmp_path) == []


@pytest.mark.parametrize(("count", "hops"), [(1, 0), (2, 1), (10, 3), (11, 3)])
def test_as_many_redirects_are_followed_as_by_torchvision(server, tmp_path, count, hops):
    server.pages.update({str(n): lambda r, n=n: r.redirect(n + 1) for n in range(count)})
    server.pages[str(count)] = CONTENT
    for name, module in (("ours", utils), ("theirs", torchvision.datasets.utils)):
        with contextlib.suppress(URLError, RecursionError):
            module.download_url(server.url + "0", tmp_path / name, max_redirect_hops=hops)
    want = {"0": CONTENT} if hops and count <= 10 else {}
    assert files_in(tmp_path / "ours") == files_in(tmp_path / "theirs") == want


def test_a_silent_server_times_out(server, tmp_path, monkeypatch):
    over = threading.Event()
    server.pages["a"] = lambda reply: (reply.send(b"x", 100), over.wait())
    monkeypatch.setattr(utils, "TIMEOUT", 0.05)
    try:
        with pytest.raises(URLError, match="timed out"):
            utils.download_url(server.url + "a", tmp_path)
    finally:
        over.set()
    assert os.listdir(tmp_path) == []


def test_a_url_needs_a_file_name(server, tmp_path):
    with pytest.raises(ValidationError, match="ends in no file name"):
        utils.download_url(server.url + "..", tmp_path)


@pytest.mark.parametrize("remove", [False, True])
def test_several_ranks_at_once(server, tmp_path, remove):
    server.pages["a.tar"] = TAR

    def rank(_):
        url = server.url + "a.tar"
        utils.download_and_extract_archive(url, tmp_path, md5=md5(TAR), remove_finished=remove)
        return {name: (tmp_path / name).read_bytes() for name in FILES}

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(rank, range(4))) == [FILES] * 4
    assert files_in(tmp_path) == (FILES if remove else {**FILES, "a.tar": TAR})
    assert len(server.requests) == (4 if remove else 1)


def test_a_killed_download_neither_blocks_the_next_nor_stays(server, tmp_path):
    started, over = threading.Event(), threading.Event()
    server.pages["a"] = lambda reply: (reply.send(b"x", 100), started.set(), over.wait())
    code = "import sys, pyflame_vision.datasets as d; d.utils.download_url(*sys.argv[1:])"
    with subprocess.Popen([sys.executable, "-c", code, server.url + "a", tmp_path]) as process:
        arrived = started.wait(60)
        process.kill()
    over.set()
    assert arrived
    assert not (tmp_path / "a").exists()
    server.pages["a"] = CONTENT
    utils.download_url(server.url + "a", tmp_path)
    assert os.listdir(tmp_path) == ["a"]


@pytest.mark.parametrize("code", [errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP])
def test_a_file_system_without_locks(server, tmp_path, monkeypatch, code):
    def refuse(*_):
        raise OSError(code, os.strerror(code))

    monkeypatch.setattr("fcntl.flock", refuse)
    server.pages["a.tar"] = TAR
    utils.download_and_extract_archive(server.url + "a.tar", tmp_path, remove_finished=True)
    assert files_in(tmp_path) == FILES


def test_the_lock_admits_one_though_its_file_is_removed(tmp_path):
    def hold(_):
        with one_at_a_time(str(tmp_path), "job") as alone:
            (tmp_path / "inside").mkdir()
            os.sched_yield()
            (tmp_path / "inside").rmdir()
            return alone

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(hold, range(200)))
    assert os.listdir(tmp_path) == []


ARCHIVES = {
    "a.tar": TAR,
    "a.1.tar.gz": gzip.compress(TAR),
    "a.tgz": gzip.compress(TAR),
    "a.tbz2": bz2.compress(TAR),
    "a.tar.xz": lzma.compress(TAR),
    "a.zip": zip_of(("set/", b""), *FILES.items()),
    "a.zip.xz": zip_of(*FILES.items()),
    "a.bin.gz": gzip.compress(CONTENT),
    "a.bz2": bz2.compress(CONTENT),
    "a.xz": lzma.compress(CONTENT),
}


@pytest.mark.parametrize("name", ARCHIVES)
@pytest.mark.parametrize("as_given", [str, lambda path: path])
def test_extraction_matches_torchvision(tmp_path, name, as_given):
    results = []
    for module, folder in ((utils, tmp_path / "ours"), (their_utils, tmp_path / "theirs")):
        (folder / "set").mkdir(parents=True)
        (folder / "set" / "kept").write_bytes(b"kept")
        (folder / "set" / "a.txt").write_bytes(b"old")
        (folder / name).write_bytes(ARCHIVES[name])
        result = module.extract_archive(as_given(folder / name), remove_finished=True)
        results.append((type(result), os.path.relpath(result, folder), files_in(folder)))
    assert results[0] == results[1]


def test_links_that_stay_inside_are_kept(tmp_path):
    links = ("d/soft", tarfile.SYMTYPE, "../a"), ("d/hard", tarfile.LNKTYPE, "a")
    out = unpack(tmp_path, "a.tar", tar_of((".", tarfile.DIRTYPE, ""), ("./a", b"x"), *links))
    assert files_in(out) == {"a": b"x", "d/soft": b"x", "d/hard": b"x"}
    assert (out / "d/soft").is_symlink()


def _flipped(content, position):
    return content[:position] + bytes([content[position] ^ 1]) + content[position + 1 :]


GOOD = ("good", b"x")
LINK = tarfile.SYMTYPE
REFUSED = {
    "up.tar": (tar_of(GOOD, ("a/../../escaped", b"x")), "outside its folder"),
    "up.zip": (zip_of(GOOD, ("../escaped", b"x")), "outside its folder"),
    "link.tar": (tar_of(GOOD, ("a/l", LINK, "../..")), "outside its folder"),
    "link.zip": (zip_of(GOOD, ("l", b"..", stat.S_IFLNK)), "outside its folder"),
    "chain.tar": (tar_of(("a", LINK, "."), ("b", LINK, "a/..")), "outside its folder"),
    "through.tar": (tar_of(("a", LINK, "."), ("a/b", LINK, "..")), "a link and a folder"),
    "hard.tar": (tar_of(("h", tarfile.LNKTYPE, "../hard.tar")), "outside its folder"),
    "device.tar": (tar_of(GOOD, ("d", tarfile.CHRTYPE, "")), "device"),
    "pipe.tar": (tar_of(GOOD, ("d", tarfile.FIFOTYPE, "")), "pipe"),
    "device.zip": (zip_of(GOOD, ("d", b"", stat.S_IFBLK)), "device"),
    "deep.tar": (tar_of(("d/" * 101 + "a", b"")), "max_directory_depth"),
    "long.tar": (tar_of(("d" * 5000, b"")), "max_path_length"),
    "cut-in-a-file.tar": (TAR[:5000], "unexpected end"),
    "cut-between-files.tar": (TAR[:1024], "end marker"),
    "bad-header.tar": (_flipped(TAR, 1030), "end marker"),
    "bad-checksum.tgz": (_flipped(gzip.compress(TAR), -6), "CRC"),
    "cut.gz": (gzip.compress(CONTENT)[:-100], "ended before"),
    "bad.zip": (_flipped(zip_of(("a", CONTENT)), 500), "CRC"),
    "page.zip": (b"<html>", "not a zip"),
    "page.bz2": (b"<html>", "Invalid data"),
    "page.xz": (b"<html></html>", "not supported"),
    "a.rar": (b"", "ends in none of"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_a_refused_archive_leaves_nothing(tmp_path, name):
    content, cause = REFUSED[name]
    with pytest.raises(ValidationError, match=f"{name}.*{cause}"):
        unpack(tmp_path, name, content)
    assert {path.name for path in tmp_path.rglob("*")} <= {name, "out"}


def test_absolute_names_are_refused(tmp_path):
    outside = str(tmp_path / "escaped")
    for name, content in (
        ("a.tar", tar_of((outside, b"x"))),
        ("b.tar", tar_of(("link", LINK, outside))),
        ("a.zip", zip_of((outside, b"x"))),
    ):
        with pytest.raises(ValidationError, match="outside its folder"):
            unpack(tmp_path, name, content)
    assert {path.name for path in tmp_path.rglob("*")} == {"a.tar", "b.tar", "a.zip", "out"}


def test_nothing_is_written_through_a_link_that_was_there(tmp_path):
    for name in ("out", "elsewhere"):
        (tmp_path / name).mkdir()
    (tmp_path / "out" / "set").symlink_to(tmp_path / "elsewhere")
    with pytest.raises(ValidationError, match="which is a link"):
        unpack(tmp_path, "a.tar", TAR)
    assert os.listdir(tmp_path / "elsewhere") == []
    assert os.listdir(tmp_path / "out") == ["set"]


def test_bombs_are_refused_and_large_sets_are_not(tmp_path):
    limits.max_file_size = 100_000
    zeros = [(f"{i}", bytes(90_000)) for i in range(8)]
    for name, content in (
        ("one.gz", gzip.compress(bytes(200_000))),
        ("one.tar", tar_of(("a", bytes(200_000)))),
        ("many.tgz", gzip.compress(tar_of(*zeros))),
        ("many.zip", zip_of(*zeros)),
    ):
        with pytest.raises(ValidationError, match=f"{name}.*max_file_size"):
            unpack(tmp_path, name, content)
    assert os.listdir(tmp_path / "out") == []
    assert len(files_in(unpack(tmp_path, "plain.tar", tar_of(*zeros)))) == 8
    limits.max_dataset_size = 7
    with pytest.raises(ValidationError, match="max_dataset_size"):
        unpack(tmp_path, "plain.tar", tar_of(*zeros))


@pytest.mark.parametrize("method", [zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA])
def test_a_member_that_understates_its_size_takes_little_memory(tmp_path, method):
    def zipped(files, stated_size=None):
        buffer = io.BytesIO()
        with zipfile.ZipFile(buffer, "w", method, compresslevel=1) as archive:
            for name, content in files.items():
                archive.writestr(name, content)
                archive.getinfo(name).file_size = stated_size or len(content)
        return buffer.getvalue()

    assert files_in(unpack(tmp_path, "sound.zip", zipped(FILES))) == FILES
    false = zipped({"zeros": bytes(64 << 20)}, stated_size=100)
    tracemalloc.start()
    try:
        with pytest.raises(ValidationError, match="CRC"):
            unpack(tmp_path, "false.zip", false)
        assert tracemalloc.get_traced_memory()[1] < 48 << 20
    finally:
        tracemalloc.stop()


def test_the_small_helpers_match_torchvision(tmp_path):
    (tmp_path / "folder.png").mkdir()
    for name in ("a.png", "b.jpg", "c.txt"):
        (tmp_path / name).write_bytes(CONTENT)
    path = tmp_path / "a.png"
    for name, *args in (
        ("calculate_md5", path, 999),
        ("check_md5", path, md5(b"")),
        ("check_integrity", path),
        ("check_integrity", path, md5(CONTENT)),
        ("check_integrity", tmp_path / "folder.png"),
        ("list_dir", tmp_path),
        ("list_dir", str(tmp_path), True),
        ("list_files", tmp_path, ".png"),
        ("list_files", tmp_path, (".png", ".jpg"), True),
        ("iterable_to_str", [1, "b"]),
        ("iterable_to_str", []),
        ("verify_str_arg", "a", "split", ("a", "b")),
    ):
        assert getattr(utils, name)(*args) == getattr(their_utils, name)(*args)
    with pytest.raises(ValueError, match="split is 'c', which is not one of 'a', 'b'"):
        utils.verify_str_arg("c", "split", iter("ab"))
    with pytest.raises(ValueError, match="year must be a str, got the int 2012"):
        utils.verify_str_arg(2012, "year")
