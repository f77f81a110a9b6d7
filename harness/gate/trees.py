"""The two trees of code that the gate compares, and how a process is made to import one of them."""

import os
import subprocess
import sys
import tempfile
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from pipbench.core.errors import InputError
from pipbench.harness.running.environment import commit_of
from pipbench.harness.running.sources import FOLDERS


class Tree(NamedTuple):
    name: str
    commit: str
    root: Path
    folder: Path
    """Where its processes run: the working folder's place in this tree."""
    environment: dict[str, str]


def git(*arguments: str, **options: object) -> str:
    try:
        done = subprocess.run(["git", *arguments], capture_output=True, text=True, **options)  # type: ignore[call-overload]
    except OSError as error:
        raise InputError(f"Cannot run git: {error}.") from error
    if done.returncode:
        raise InputError(f"git {arguments[0]} failed: {done.stderr.strip()}")
    return str(done.stdout.strip())


@contextmanager
def trees(base: str) -> Iterator[tuple[Tree, Tree]]:
    """A copy of the revision `base`, and the working tree. The repository is left untouched."""
    root = Path(git("rev-parse", "--show-toplevel")).resolve()
    try:
        commit = git("rev-parse", "--verify", "--end-of-options", f"{base}^{{commit}}")
    except InputError:
        raise InputError(
            f"{base!r} is no commit here. In a shallow clone, fetch it first."
        ) from None
    with tempfile.TemporaryDirectory(prefix="pipbench-") as name:
        scratch = Path(name).resolve()
        copy, index = scratch / "tree", os.environ | {"GIT_INDEX_FILE": str(scratch / "index")}
        git("read-tree", commit, cwd=root, env=index)
        git("checkout-index", "--all", f"--prefix={copy}/", cwd=root, env=index)
        yield (
            _tree("base", commit, copy, root, scratch),
            _tree("working tree", commit_of(root) or "", root, root, scratch),
        )


def _tree(name: str, commit: str, root: Path, original: Path, scratch: Path) -> Tree:
    folder, own = root / Path.cwd().resolve().relative_to(original), scratch / name
    folder.mkdir(parents=True, exist_ok=True)
    # What is importable from the repository, as by an editable install, comes from this tree.
    entries = [Path(entry).resolve() for entry in sys.path if "-packages" not in entry]
    paths = [
        root / entry.relative_to(original) for entry in entries if entry.is_relative_to(original)
    ]
    if _is_pipbench(root):
        (own / "pipbench").mkdir(parents=True)
        for part in FOLDERS:
            if (root / part).is_dir():
                (own / "pipbench" / part).symlink_to(root / part)
    search = [own, *paths, root, root / "src", os.environ.get("PYTHONPATH")]
    environment = os.environ | {
        "PYTHONPATH": os.pathsep.join(str(entry) for entry in search if entry),
        "PIPBENCH_HOME": str(own / "home"),
        "JAX_ENABLE_COMPILATION_CACHE": "false",
        "XLA_PYTHON_CLIENT_PREALLOCATE": "false",  # Both sides use the card at once.
    }
    return Tree(name, commit, root, folder, environment)


def _is_pipbench(root: Path) -> bool:
    with suppress(OSError, KeyError, ValueError):
        project = tomllib.loads((root / "pyproject.toml").read_text("utf-8"))["project"]
        return bool(project["name"] == "pipbench")
    return False
