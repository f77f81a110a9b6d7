"""A checked request for one run. What can be refused is refused here, before training."""

import os
import shlex
import sys
import time
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, cast

from pipbench.core.errors import choose, describe
from pipbench.core.record import Budget
from pipbench.harness.running.devices import find_device, memory_limit
from pipbench.harness.running.references import References
from pipbench.harness.running.sources import source_files
from pipbench.methods import Method, get_method
from pipbench.methods.contract.settings import BUDGETS, as_text, checked, number
from pipbench.methods.registry import METHODS
from pipbench.problems import InputError, Problem, get_problem
from pipbench.problems.data.noise import MOST_NOISE
from pipbench.problems.registry import PROBLEMS

MOST_SEED = 2**32 - 1


@dataclass(frozen=True, kw_only=True)
class Plan:
    method: Method
    references: References
    method_spec: str
    problem_spec: str
    k: int
    """0 if the method uses no labels."""
    noise: float
    seed: int
    """0 if no seed would change anything."""
    seed_matters: bool
    budget: Budget
    split: str
    settings: Any
    overrides: dict[str, Any]
    """The settings that differ from the method's defaults."""
    device: Any
    objection: str | None
    coverage: int | None
    preparation_seconds: float
    """Spent in the method's own code before `fit`: its `__init__`, and what it was asked here."""

    @property
    def problem(self) -> Problem:
        return self.references.problem

    def check_applies(self) -> None:
        """For callers that have no record in which to say that it does not."""
        if self.objection:
            raise InputError(
                f"{self.method.name} does not apply to {self.problem.name}: {self.objection}"
            )

    @property
    def settings_table(self) -> dict[str, Any]:
        return asdict(self.settings)

    @property
    def sources(self) -> list[Path]:
        """The files of code that decide this run's outcome."""
        modules: list[str | None] = [
            type(self.method).__module__,
            "pipbench.harness.running.scores",
        ]
        modules += [PROBLEMS.module_of(self.problem_spec), METHODS.module_of(self.method_spec)]
        return sorted(set(source_files(name for name in modules if name).values()))

    @property
    def command(self) -> str:
        words = ["pipbench", "run", "--method", self.method_spec, "--problem", self.problem_spec]
        options = {
            "--k": self.k if self.k not in (0, self.problem.pool) else None,
            "--noise": self.noise or None,
            "--seed": self.seed or None,
            "--budget": self.budget if self.budget != "standard" else None,
            "--split": self.split if self.split != "test" else None,
            "--device": "gpu" if self.device.platform != "cpu" else None,
        }
        words += [str(word) for pair in options.items() if pair[1] is not None for word in pair]
        for name, value in self.overrides.items():
            words += ["--set", f"{name}={as_text(value)}"]
        return shlex.join(words)


def _spec_of(method: Method) -> str:
    """How the command line would name a method that was given as an object."""
    kind = type(method)
    file = getattr(sys.modules.get(kind.__module__), "__file__", None)
    if method.name in METHODS.built_in or not file or kind.__qualname__ != kind.__name__:
        return method.name
    if kind.__module__ != "__main__" and not kind.__module__.startswith("file_"):
        return f"{kind.__module__}:{kind.__name__}"
    return f"{os.path.relpath(file)}:{kind.__name__}" if file.endswith(".py") else method.name


def checked_k(problem: Problem, k: int | None, least: int = 0) -> int:
    most = problem.most_labels
    what = f"K, for the pool of {most} that {problem.name} has," if most == problem.pool else "K"
    return int(number(what, problem.pool if k is None else k, least, most, whole=True))


def checked_noise(noise: float, k: int) -> float:
    """0 where there is no label to put it on."""
    what = "The noise, as a share of a label's root mean square,"
    share = float(number(what, noise, 0, MOST_NOISE, whole=False))
    return share if k and share else 0.0


def checked_seed(seed: int) -> int:
    return int(number("The seed", seed, 0, MOST_SEED, whole=True))


def make_plan(
    method: str | Method | type[Method],
    problem: str | Problem,
    *,
    k: int | None = None,
    seed: int = 0,
    noise: float = 0.0,
    settings: Mapping[str, Any] | None = None,
    budget: str = "standard",
    split: str = "test",
    device: str | None = None,
    runs_here: bool = True,
) -> Plan:
    """With `runs_here` false, this machine's memory is no reason to refuse."""
    budget = cast(Budget, choose("budget", budget, BUDGETS))
    split = choose("split", split, ("test", "validation"))
    seed = checked_seed(seed)
    entry, posed, found = get_method(method), get_problem(problem), find_device(device)
    posed.instances(split)
    start = time.perf_counter()
    try:
        given = checked(entry.Settings, settings or {})
        usual = entry.defaults(posed.name, budget, given)
        typed = entry.Settings(**(usual | given))
        labelled = int(entry.needs_labels(posed.equation, typed))
        k = checked_k(posed, k, least=labelled) * labelled
        noise = checked_noise(noise, k)
        objection, deterministic = entry.why_not(posed.equation), entry.is_deterministic(typed)
        needed = 0.0 if objection else entry.memory(posed.equation, typed, k)
        needed += 0.0 if objection else 8.0 * k * posed.values_on_grid
        coverage = int(entry.coverage(typed) or 0) or None
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"{entry.name} rejects its settings: {describe(error)}") from error
    preparation_seconds = entry._creation.seconds + time.perf_counter() - start
    if runs_here and needed > memory_limit(found):
        raise InputError(
            f"These settings need about {needed / 1e9:,.0f} GB of memory, and the "
            f"{found.platform.upper()} has {memory_limit(found) / 1e9:,.0f} GB."
        )
    seed_matters = not (objection or (deterministic and not (0 < k < posed.pool or noise)))
    return Plan(
        method=entry,
        references=References(posed),
        method_spec=method if isinstance(method, str) else _spec_of(entry),
        problem_spec=problem if isinstance(problem, str) else posed.name,
        k=0 if objection else k,
        noise=0.0 if objection else noise,
        seed=seed if seed_matters else 0,
        seed_matters=seed_matters,
        budget=budget,
        split=split,
        settings=typed,
        overrides={name: value for name, value in given.items() if value != usual[name]},
        device=found,
        objection=objection,
        coverage=coverage,
        preparation_seconds=preparation_seconds,
    )
