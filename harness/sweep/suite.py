"""Suite files: which methods, problems, K, seeds and settings to run."""

import tomllib
from collections.abc import Iterable, Iterator, Mapping
from importlib.resources import files
from itertools import product
from math import prod
from pathlib import Path
from typing import Any, NamedTuple

from pipbench.core.errors import InputError, canonical, choose
from pipbench.core.files import read_toml
from pipbench.methods.contract.settings import number
from pipbench.methods.registry import METHODS
from pipbench.problems.registry import COLLECTIONS, PROBLEMS

SUITES = {
    "smoke": "Every method on the papers' problems, at the smoke budget; never ranked",
    "standard": "Every method on the papers' problems, on both tracks",
    "frontier": "Every method on the frontier problems, with the whole pool",
    "paper": "The Pi-PINN paper's four methods and problems, over its ladder of K",
    "chebyshev": "Degree, order and interval ablations of cheb-otl, on one trained body",
    "work-precision": "The classical solver at each target error",
    "timing": "The main baselines, to time this hardware",
}
DEFAULTS: dict[str, Any] = {
    "methods": None,
    "problems": "papers",
    "k": "pool",
    "noise": 0.0,
    "seeds": 0,
    "settings": {},
    "budget": "standard",
    "split": "test",
    "time_limit": 1800,
}
MOST_RUNS = 20_000


class Request(NamedTuple):
    """One run, as it was asked for. `make_plan` checks it."""

    method: str
    problem: str
    k: int | None
    noise: float
    seed: int
    settings: Mapping[str, Any]
    budget: str
    split: str
    time_limit: float


def read_suite(spec: str, method: str | None = None) -> list[Request]:
    """With `method`: only its runs or, if the suite has none, every run made over to it."""
    table, folder = _read(spec)
    top = _spelled(table, [*DEFAULTS, "runs"])
    blocks = _listed(top.pop("runs", {}))
    if not all(isinstance(block, dict) for block in blocks):
        raise InputError("In a suite, `runs` is written as [[runs]] tables.")
    requests: list[Request] = []
    for block in blocks:
        full = DEFAULTS | {"methods": method} | top | _spelled(block, DEFAULTS)
        requests += _expand(full, folder, MOST_RUNS - len(requests))
    if method is None:
        return requests
    own = [request for request in requests if _same(request.method, method)]
    return own or [request._replace(method=method, settings={}) for request in requests]


def _same(a: str, b: str) -> bool:
    return canonical(_anchored(a, Path())) == canonical(_anchored(b, Path()))


def _read(spec: str) -> tuple[dict[str, Any], Path]:
    path = Path(spec).expanduser()
    if canonical(spec) in SUITES or not (path.suffix or path.is_file()):
        name = choose("suite", spec, SUITES)
        text = files("pipbench.harness.sweep").joinpath(f"suites/{name}.toml").read_text("utf-8")
        return tomllib.loads(text), Path()
    return read_toml(path, "suite file"), path.parent


def _spelled(table: Mapping[str, Any], keys: Any) -> dict[str, Any]:
    spelled = {choose("suite key", key, keys): value for key, value in table.items()}
    if len(spelled) < len(table):
        raise InputError(f"A suite key is given twice, in different spellings: {', '.join(table)}.")
    return spelled


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _anchored(spec: str, folder: Path) -> str:
    """A file named in a suite is found from the suite's own folder."""
    file, _, name = spec.strip().rpartition(":")
    if not file.endswith(".py"):
        return spec.strip()
    path = (folder / Path(file).expanduser()).resolve()
    return f"{path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path}:{name}"


def _expand(block: Mapping[str, Any], folder: Path, room: int) -> Iterator[Request]:
    if block["methods"] is None:
        raise InputError('A suite needs `methods`, such as methods = ["pil"], or --method.')
    names: dict[str, list[Any]] = {}
    groups: dict[str, Mapping[str, Iterable[str]]] = {
        "methods": {"all": METHODS.built_in},
        "problems": {"all": PROBLEMS.built_in, **COLLECTIONS},
    }
    for key, named in groups.items():
        if not all(isinstance(name, str) for name in _listed(block[key])):
            raise InputError(f"In a suite, `{key}` is a list of names in quotes.")
        names[key] = [
            each
            for name in _listed(block[key])
            for each in named.get(canonical(name)) or [_anchored(name, folder)]
        ]
    if not all(isinstance(table, dict) for table in _listed(block["settings"])):
        raise InputError("In a suite, `settings` is a table, or a list of tables.")
    axes = names | {key: _listed(block[key]) for key in ("k", "noise", "seeds", "settings")}
    axes["k"] = [None if canonical(str(k)) == "pool" else k for k in axes["k"]]
    for key, values in axes.items():
        if not values:
            raise InputError(f"In the suite, `{key}` is empty.")
    if prod(map(len, axes.values())) > room:
        raise InputError(f"The suite has over the limit of {MOST_RUNS:,} runs.")
    limit = number("time_limit", block["time_limit"], 0.1, 1e6, whole=False)
    for method, problem, k, noise, seed, settings in product(*axes.values()):
        yield Request(
            method,
            problem,
            k,
            noise,
            seed,
            settings,
            str(block["budget"]),
            str(block["split"]),
            limit,
        )
