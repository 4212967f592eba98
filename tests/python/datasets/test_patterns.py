"""Lists of files, beside webdataset's."""

import pytest
import webdataset
from storage_support import write_shards

from pyflame_vision import ValidationError
from pyflame_vision._files.patterns import expanded, listed_in
from pyflame_vision.datasets import TarShards


def names(text):
    return [name for pattern in listed_in("op", text) for name in expanded(pattern)]


@pytest.mark.parametrize(
    "text",
    [
        *("a", "a{1}b", "{a,b}{,c}", "{a,{b,c{1..2}}}d", "{x{1..2}}", "{0..10}", "{00..100..25}"),
        *("{8..010}", "{10..7}", "{9..1..3}", "{1..9..-4}", "{1..3..0}", "{-2..02}", "{a..e..2}"),
        *("{Y..b}", "s3://b/{0..1}.tar::https://h/{a,b}.tar::c", "${ROOT}/{1,2}"),
    ],
)
def test_they_expand_as_in_webdataset(text, monkeypatch):
    monkeypatch.setenv("WDS_ROOT", "s3://b")
    assert names(text) == webdataset.shardlists.expand_urls(text)


def test_fsspecs_chains_and_addresses_stay_whole():
    whole = ["simplecache::s3://b/a.tar", "zip://a.tar::s3://b/a.zip", "http://[::1]:80/a.tar"]
    whole.append("ftp://user:pass::word@host/a.tar")
    assert names("::".join(whole)) == whole


def test_what_is_refused():
    with pytest.raises(ValidationError, match="no `pipe:` commands") as caught:
        TarShards("pipe:echo hunter2")
    assert "hunter2" not in str(caught.value)
    with pytest.raises(ValidationError, match="needs the variable WDS_UNSET"):
        TarShards("${UNSET}/a.tar")


def test_local_files(tmp_path, monkeypatch):
    monkeypatch.chdir(write_shards(tmp_path))
    for pattern in ("s-{0,2}.tar", "s-{0..2..2}.tar", "s-0.tar::s-2.tar"):
        assert TarShards(pattern).shards == [f"{tmp_path}/s-{n}.tar" for n in (0, 2)]
    for name in ("a::{1,2}.tar", "b-09.tar", "b-10.tar", "c-009.tar", "c-010.tar"):
        (tmp_path / name).symlink_to("s-1.tar")
    assert len(TarShards("a::{1,2}.tar")) == 3
    assert len(TarShards("b-{09..010}.tar")) == len(TarShards("c-{09..010}.tar")) == 6
