"""What tells one method's code from another's, and one author's method from another's."""

import ast
import hashlib
import inspect
import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from types import CodeType, FunctionType
from typing import Any

import jax
import numpy as np

from pipbench.core.errors import is_installed, is_users
from pipbench.core.privacy import split_uri
from pipbench.harness.running.sources import is_own_file, source_files
from pipbench.methods import Method

_PLAIN = (bool, int, float, complex, str, bytes, type(None), np.generic)
_FIRST_READ: dict[tuple[str, int], tuple[object, bytes]] = {}
"""For a loaded module: what identifies that loading, and its text when it was first digested."""


def code_digest(method: Method, module: str | None) -> str:
    """Of its files, and of the values that it was created with. `module` is where it was found.

    Where the files lie changes nothing, nor do comments, docstrings or layout in a user's.
    """
    kind = type(method)
    modules = [module, *(base.__module__ for base in kind.__mro__)]
    files = source_files(name for name in modules if name)
    texts = {text for name, path in files.items() for text in _texts(name, path)}
    arguments, attributes = method._creation.arguments, method._creation.attributes
    set_later = {
        name: value
        for name, value in vars(method).items()
        if name not in ("name", "_creation") and attributes.get(name) is not value
    }
    values = _described([kind, arguments, set_later], set())
    return _digest(*sorted(texts), *(value.encode(errors="replace") for value in values))


def source_id(method: Method, spec: str) -> str:
    """The same for every edit of one user's class in one file."""
    kind = type(method)
    file = getattr(sys.modules.get(kind.__module__), "__file__", None)
    if file is None:
        place = str(Path.cwd())
    else:
        place = kind.__module__ if is_installed(file) else str(Path(file).resolve())
    name = spec.rpartition(":")[2] if ":" in spec else kind.__qualname__
    return own_id(place, name)


def own_id(*parts: str) -> str:
    """A digest that differs between the users of one machine, and of one tracking server."""
    uri = split_uri(os.environ.get("MLFLOW_TRACKING_URI", ""))
    account = os.environ.get("MLFLOW_TRACKING_USERNAME") or (uri and uri.user) or ""
    return _digest(*map(os.fsencode, (str(os.getuid()), account, *parts)))


def _digest(*parts: bytes) -> str:
    return hashlib.sha256(b"\0".join(parts)).hexdigest()[:16]


def _texts(name: str, path: Path) -> list[bytes]:
    """A file that was edited since it was loaded gives both texts, since either may be running."""
    if is_own_file(path):
        return [path.read_bytes()]
    text = _essence(path.read_bytes())
    loading = getattr(sys.modules.get(name), "__spec__", None)
    if loading is None:
        return [text]
    return [text, _FIRST_READ.setdefault((name, id(loading)), (loading, text))[1]]


@lru_cache(maxsize=128)
def _essence(text: bytes) -> bytes:
    try:
        tree = ast.parse(text)
    except SyntaxError:
        return text
    for node in ast.walk(tree):
        documentable = isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef)
        if documentable and ast.get_docstring(node) is not None:  # type: ignore[arg-type]
            del node.body[0]  # type: ignore[attr-defined]
    return ast.unparse(tree).encode(errors="backslashreplace")


def _described(value: Any, seen: set[int]) -> Iterator[str]:
    """What no file's text shows: values given at run time, and code typed into a notebook."""
    if isinstance(value, _PLAIN):
        if not (isinstance(value, str) and value.startswith("/")):  # It depends on the machine.
            yield repr(value)
    elif isinstance(value, np.ndarray | jax.Array):
        with suppress(TypeError):  # A random key has no plain bytes.
            yield _digest(np.asarray(value).tobytes())
    elif id(value) not in seen:
        seen.add(id(value))
        for part in _parts(value):
            yield from _described(part, seen)


def _parts(value: Any) -> list[Any]:
    if isinstance(value, dict):
        return [part for pair in value.items() for part in pair]
    if isinstance(value, list | tuple):
        return list(value)
    if isinstance(value, CodeType):
        return [value.co_code, *value.co_consts, *value.co_names]
    if isinstance(value, type):
        bases = [base for base in value.__mro__ if _is_users(base)]
        members = [member for base in bases for member in vars(base).items()]
        kept = [member for member in members if _is_fixed(*member)]
        return [value.__qualname__, *(part for member in kept for part in member)]
    function = getattr(value, "__wrapped__", value) if callable(value) else value
    if not isinstance(function, FunctionType):
        return [type(value), getattr(value, "__name__", None) if callable(value) else None]
    parts = [function.__qualname__]
    if _is_users(function):
        captured = []
        for cell in function.__closure__ or ():
            with suppress(ValueError):  # A cell can be empty.
                captured.append(cell.cell_contents)
        if not hasattr(sys.modules.get(function.__module__), "__file__"):
            names = _names_in(function.__code__)
            captured += [function.__code__, *(function.__defaults__ or ())]
            captured += [function.__globals__[n] for n in names if n in function.__globals__]
        parts += [part for part in captured if _is_fixed("", part)]
    return parts


def _is_fixed(name: str, value: object) -> bool:
    """Containers that a method may fill as it runs, such as a cache, are not part of its code."""
    is_pythons = name.startswith(("__", "_abc_")) and not inspect.isfunction(value)
    return not (is_pythons or isinstance(value, list | dict | set))


def _names_in(code: CodeType) -> list[str]:
    inner = (part for part in code.co_consts if isinstance(part, CodeType))
    return [*code.co_names, *(name for part in inner for name in _names_in(part))]


def _is_users(thing: type | FunctionType) -> bool:
    module = thing.__module__ or ""
    if module in sys.builtin_module_names:
        return False
    return is_users(module, getattr(sys.modules.get(module), "__file__", None) or "notebook")
