"""Keeps passwords out of all output, and a machine's folders out of what is published."""

import os
import re
from base64 import b64encode
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple
from urllib.parse import parse_qsl, quote, quote_plus, unquote

from pipbench.core.record import Record

HIDDEN = "***"
SHORTEST_SECRET = 4
"""A shorter one would be found inside ordinary words, and give itself away by what was hidden."""

_SECRET_NAME = re.compile("PASSWORD|PASSWD|PWD=|TOKEN|SECRET|_KEY=", re.IGNORECASE)
_ADDRESS = r"(?:\[[^]@]*\]|[^:/?@]*)(?::\d+)?(?:/[^?@]*)?"
# The password runs up to the first `@` that a well-formed address follows.
_URI = re.compile(rf"([\w+.-]+)://(?:([^:/]*?)(?::(.*?))?@)??({_ADDRESS})(?:\?(\w+=.*))?", re.S)
_CREDENTIALS = re.compile(r"(://[^\s:/@]*:)[^\s@]+@")
# A folder's name may have spaces in it, but not before an option or another path.
_FOLDER = r"""[^/\s'"]+(?: +(?![-~]|\.\./)[^/\s'":=]+)*/"""
_FOLDERS = re.compile(rf"(?:file://|(?<![\w./<)\]]))(?<!:(?=//))(?:~\w*|\.\.)?/(?:{_FOLDER})+")


class Uri(NamedTuple):
    scheme: str
    user: str | None
    password: str | None
    """As it was typed, which may be quoted or not."""
    address: str
    query: str | None


def split_uri(text: str) -> Uri | None:
    """Unlike `urlsplit`, this takes a password with `/`, `@`, `#` or `?` in it, as users type."""
    match = _URI.fullmatch(text)
    return Uri(*match.groups()) if match else None


def without_secrets(text: str) -> str:
    """Hides the tracking URI's credentials, and variables named as secrets, however quoted."""
    for secret in sorted(_secrets(), key=len, reverse=True):
        text = text.replace(secret, HIDDEN)
    return _CREDENTIALS.sub(rf"\1{HIDDEN}@", text)


def without_paths(text: str) -> str:
    """Leaves only the last part of each path that leads out of the working folder."""
    return _FOLDERS.sub("", text)


def with_texts(record: Record, change: Callable[[str], str]) -> Record:
    """The record with `change` made to each text that a user's code or command line can reach."""
    return replace(
        record,
        reason=record.reason and change(record.reason),
        command=record.command and change(record.command),
        failures={instance: change(cause) for instance, cause in record.failures.items()},
        remarks={change(remark): count for remark, count in record.remarks.items()},
    )


def for_publication(record: Record) -> Record:
    return with_texts(record, without_paths)


def _secrets() -> set[str]:
    named = [(name, value) for name, value in os.environ.items() if name not in ("PWD", "OLDPWD")]
    found, user = set(), os.environ.get("MLFLOW_TRACKING_USERNAME")
    password = os.environ.get("MLFLOW_TRACKING_PASSWORD")
    text = os.environ.get("MLFLOW_TRACKING_URI", "").strip()
    if uri := split_uri(text):
        named += parse_qsl(uri.query or "")
        if uri.password:
            user, password = unquote(uri.user or ""), unquote(uri.password)
            found |= {uri.password, password}
        elif uri.user and uri.scheme.startswith("http"):  # A token, in the place of a name.
            found.add(uri.user)
    elif not text.startswith("sqlite:"):  # It is mistyped, and errors will repeat it.
        found.add(text.rpartition("@")[0].rpartition(":")[2])
    if password:
        found.add(b64encode(os.fsencode(f"{user}:{password}")).decode())
    found |= {value for name, value in named if _SECRET_NAME.search(f"{name}=") and _may_be(value)}
    for _ in range(2):
        encoded = set(map(os.fsencode, found))
        found |= {form(text) for text in encoded for form in (quote, quote_plus)}
    return {secret for secret in found if len(secret) >= SHORTEST_SECRET}


def _may_be(value: str) -> bool:
    """Switches and counts, such as TOKENIZERS_PARALLELISM=false, are not secrets."""
    return value.lower() not in ("true", "false") and not (value.isdigit() and len(value) < 7)
