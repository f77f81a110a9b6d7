"""Finds a method or problem by its registered name, `path/to/file.py:Name` or `module:Name`."""

import hashlib
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from importlib import import_module
from importlib.metadata import entry_points
from importlib.util import module_from_spec, spec_from_loader
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

from pipbench.core.errors import (
    PLUGIN_PACKAGES,
    InputError,
    canonical,
    choose,
    describe,
    unknown,
)


class Entry(NamedTuple):
    target: str
    summary: str


@dataclass(frozen=True)
class Registry:
    """Built-in entries, and those that installed packages add under `pipbench.<kind>s`."""

    kind: str
    built_in: Mapping[str, Entry]

    def entries(self) -> dict[str, Entry]:
        found = dict(self.built_in)
        for point in entry_points(group=f"pipbench.{self.kind}s"):
            found.setdefault(canonical(point.name), Entry(point.value, f"From {point.value}"))
        return found

    def summaries(self) -> dict[str, str]:
        return {name: entry.summary for name, entry in self.entries().items()}

    def load(self, spec: str) -> tuple[str | None, object]:
        """The registered name, if `spec` is one, and the object that it stands for."""
        if ":" in spec:
            return None, _load_target(spec)
        if spec.endswith(".py"):
            raise InputError(f"Name the {self.kind} in that file too, as in {spec}:Name.")
        entries = self.built_in if canonical(spec) in self.built_in else self.entries()
        name = choose(self.kind, spec, entries)
        return name, _load_target(entries[name].target)

    def module_of(self, spec: str) -> str | None:
        """The name of the module that `spec` loads, if it names one."""
        if ":" not in spec:
            entry = self.built_in.get(canonical(spec)) or self.entries().get(canonical(spec))
            return self.module_of(entry.target) if entry else None
        source = spec.rpartition(":")[0]
        if not source.endswith(".py"):
            return source
        return _file_module_name(Path(source).expanduser().resolve())

    def is_built_in(self, name: str, candidate: object) -> bool:
        return name in self.built_in and self.load(name)[1] is candidate

    def refuse_impostor(self, name: str, candidate: object) -> None:
        """Results are ranked by name, so a built-in name is for the built-in alone."""
        if name in self.built_in and not self.is_built_in(name, candidate):
            raise InputError(f"The name {name!r} belongs to a built-in {self.kind}; pick another.")


def _load_target(target: str) -> object:
    source, _, attribute = target.rpartition(":")
    if source.endswith(".py") and not Path(source).expanduser().is_file():
        raise InputError(f"There is no file {source}.")
    try:
        module = _run_file(Path(source)) if source.endswith(".py") else _import(source)
    except (Exception, SystemExit) as error:
        if source.startswith("pipbench."):
            raise
        raise InputError(f"Cannot load {source}: {describe(error)}") from error
    if not hasattr(module, attribute):
        public = [name for name in vars(module) if not name.startswith("_")]
        raise unknown(f"name in {source}:", attribute, public)
    return getattr(module, attribute)


def _import(name: str) -> ModuleType:
    _make_importable(Path.cwd())
    PLUGIN_PACKAGES.add(name.partition(".")[0])
    return import_module(name)


def _file_module_name(path: Path) -> str:
    return f"file_{hashlib.sha256(bytes(path) + path.read_bytes()).hexdigest()[:16]}"


def _run_file(path: Path) -> ModuleType:
    """Runs a file once for each text that it has, with its neighbours importable."""
    path = path.expanduser().resolve()
    text, name = path.read_bytes(), _file_module_name(path)
    if name not in sys.modules:
        _make_importable(path.parent)
        spec = spec_from_loader(name, loader=None)
        assert spec is not None
        module = sys.modules[name] = module_from_spec(spec)
        module.__file__ = str(path)
        try:
            exec(compile(text, path, "exec"), vars(module))
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]


def _make_importable(folder: Path) -> None:
    # Last on the path, so that a user's `random.py` cannot shadow a library's import.
    if str(folder) not in sys.path:
        sys.path.append(str(folder))
