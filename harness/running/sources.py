"""The files of code behind a run: what a resumed sweep watches, and what a cluster is sent."""

import ast
import hashlib
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from importlib.machinery import PathFinder
from importlib.util import find_spec, resolve_name
from pathlib import Path

from pipbench.core.errors import is_users

FOLDERS = ("core", "problems", "methods", "harness", "leaderboard")
"""The packages under the pipbench namespace."""
_ROOT = Path(__file__).resolve().parents[2]


def is_own_file(path: Path) -> bool:
    return any(path.is_relative_to(_ROOT / folder) for folder in FOLDERS)


def source_files(modules: Iterable[str]) -> dict[str, Path]:
    """The modules' files and, recursively, those of pipbench's or the user's that they import.

    Imports are read from the text, so one inside a function counts even if it has not run.
    """
    pending, seen, files = list(modules), set(), {}
    while pending:
        if (name := pending.pop()) in seen:
            continue
        seen.add(name)
        path = _locate(name)[0]
        if not (path and path.suffix == ".py" and path.is_file()):
            continue
        if name.startswith("pipbench.") or is_users(name, str(path)):
            files[name] = path.resolve()
            package = name if path.stem == "__init__" else name.rpartition(".")[0]
            pending += _imports(path.read_bytes(), package)
    return files


def source_hash(files: Iterable[Path]) -> str:
    """Depends on the files' text alone: not on their order, or where they lie."""
    digests = sorted(hashlib.sha256(path.read_bytes()).digest() for path in files)
    return hashlib.sha256(b"".join(digests)).hexdigest()[:16]


def _locate(name: str) -> tuple[Path | None, list[str]]:
    """A module's file and, for a package, its folders. Nothing is imported."""
    if module := sys.modules.get(name):
        file = vars(module).get("__file__")
        return Path(file) if file else None, list(vars(module).get("__path__", []))
    parent, _, last = name.rpartition(".")
    spec = PathFinder.find_spec(last, _locate(parent)[1]) if parent else find_spec(name)
    if spec is None:
        return None, []
    folders = list(spec.submodule_search_locations or []) if spec.origin or not parent else []
    return Path(spec.origin) if spec.origin else None, folders


@lru_cache(maxsize=512)
def _imports(text: bytes, package: str) -> list[str]:
    with suppress(SyntaxError):
        return list(_imported_names(ast.parse(text), package))
    return []


def _imported_names(tree: ast.AST, package: str) -> Iterator[str]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            names = [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom) and (package or not node.level):
            base = resolve_name("." * node.level + (node.module or ""), package)
            names = [f"{base}.{alias.name}" for alias in node.names]
        else:
            continue
        for parts in (name.split(".") for name in names):
            yield from (".".join(parts[:end]) for end in range(1, len(parts) + 1))
