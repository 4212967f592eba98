"""Keeping the secrets of a URL and of its storage options out of what is shown or stored."""

import re
from collections.abc import Iterator, Mapping
from typing import Any
from urllib.parse import unquote

_USER = re.compile(r"(?<=://)[^/\s]*@|(?<=://)[^/\s:@\[]*:(?!\d+/|:)[^\s@]*@")
_QUERY = re.compile(r"(://[^\s?]*)\?[^\s'\"]*")
_NO_SECRET = re.compile(r"endpoint(_url)?|region(_name)?|host|protocol")
_SHORTEST_SECRET = 3


def without_user(text: str) -> str:
    return _USER.sub("", text)


def public(url: str) -> str:
    """Without the user, the password and the query, which may be a signature."""
    name, _, query = without_user(url).partition("?")
    is_wildcard = query and "=" not in query and not re.search(r"\bhttps?://", name)
    return f"{name}?{query}" if is_wildcard else name


def scrubbed(text: str, url: str, options: Mapping[str, Any]) -> str:
    """Another library's message, without the secrets that it was given or was redirected to."""
    query = url.partition("?")[2]
    secrets = {query, *(pair for pair in query.split("&") if "=" in pair), *_strings_in(options)}
    secrets.update(value for value in re.findall(r"=([^&]{8,})", query))
    for user in _USER.findall(url):
        secrets.update(user.removesuffix("@").split(":", 1))
    text = _QUERY.sub(r"\1", without_user(text.replace(url, public(url))))
    for secret in sorted(secrets | set(map(unquote, secrets)), key=len, reverse=True):
        if len(secret) >= _SHORTEST_SECRET:
            text = text.replace(secret, "***")
    return text


def _strings_in(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield from (value, value.rpartition(" ")[2])  # As in "Bearer TOKEN".
    elif isinstance(value, bytes):
        yield from _strings_in(value.decode(errors="replace"))
    elif isinstance(value, Mapping):
        for name, each in value.items():
            if not _NO_SECRET.fullmatch(str(name)):
                yield from _strings_in(each)
    elif isinstance(value, list | tuple):
        for each in value:
            yield from _strings_in(each)
