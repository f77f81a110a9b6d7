"""A whole search: trials until the budget is spent, each logged, and then the table."""

import math
from collections.abc import Callable, Mapping, Sequence
from copy import deepcopy
from dataclasses import replace
from pathlib import Path
from typing import Any

from pipbench.core.codec import to_plain
from pipbench.core.errors import SolveError, StoreError, choose
from pipbench.core.progress import tell
from pipbench.harness.running.code import code_digest
from pipbench.harness.running.plan import Plan, checked_seed, make_plan
from pipbench.harness.search.space import search_space
from pipbench.harness.search.study import Study, Trial, opened
from pipbench.harness.search.table import check_table, write_table
from pipbench.harness.search.trial import Outcome, tried
from pipbench.harness.store.delivery import open_store
from pipbench.methods import Method
from pipbench.methods.contract.settings import as_text, checked, defaults, number
from pipbench.methods.registry import METHODS
from pipbench.problems import Problem
from pipbench.problems.statement import fingerprint

USUAL_TRIALS, MOST_TRIALS = 20, 10_000


def tune(
    method: str | Method | type[Method],
    problem: str | Problem,
    k: int | None = None,
    seed: int = 0,
    *,
    trials: int | None = None,
    seconds: float | None = None,
    search: Sequence[str] = (),
    noise: float = 0.0,
    settings: Mapping[str, Any] | None = None,
    budget: str = "standard",
    device: str | None = None,
    output: str | Path | None = None,
) -> dict[str, Any]:
    """Does what `pipbench tune` does, and returns what its `--json` prints."""
    trials, seconds = _checked_budget(trials, seconds)
    budget = choose("budget", budget, ("smoke", "standard"))
    request: dict[str, Any] = {"k": k, "seed": seed, "noise": noise, "budget": budget}
    request |= {"split": "validation", "device": device}
    base = make_plan(method, problem, settings=settings, **request)
    base.check_applies()
    fixed, asked = checked(base.method.Settings, settings or {}), _listed(search)
    space = search_space(base.method.Settings, base.settings_table, fixed, asked)
    check_table(path := Path(output or f"{base.method.name}.toml").expanduser())

    def plan_for(values: Mapping[str, Any]) -> Plan:
        """Each has a method of its own, since one may keep what it learns on itself."""
        plan = make_plan(deepcopy(method), base.problem, settings=fixed | dict(values), **request)
        return replace(plan, references=base.references, problem_spec=base.problem_spec)

    def attempt(values: Any, is_hopeless: Callable[[float], bool], is_default: bool) -> Outcome:
        limit = math.inf if is_default else base.problem.training_limit
        return tried(lambda: plan_for(values), is_hopeless, limit)

    identity = _identity(base, list(space), asked)
    with opened(identity, space, base.settings_table, checked_seed(seed)) as study:
        if study.trials:
            tell(f"Carrying on after {len(study.trials)} trials.")
        is_logging = _log(study, base)
        while len(study.trials) < trials and sum(t.seconds for t in study.trials) < seconds:
            tell(_line(study.advance(attempt)))
            is_logging = is_logging and _log(study, base)
    return _concluded(study.trials, plan_for, path)


def _checked_budget(trials: int | None, seconds: float | None) -> tuple[int, float]:
    if trials is None:
        trials = USUAL_TRIALS if seconds is None else MOST_TRIALS
    time = math.inf if seconds is None else number("--seconds", seconds, 1e-3, 1e8, whole=False)
    return number("--trials", trials, 1, MOST_TRIALS, whole=True), time


def _listed(search: Sequence[str]) -> list[str]:
    return [search] if isinstance(search, str) else list(search)


def _identity(plan: Plan, searched: Sequence[str], asked: Sequence[str]) -> list[Any]:
    """All that decides a trial's error, but for the settings that are searched."""
    problem, labeller = plan.problem, plan.references.labeller
    labeller.prepare("pool", problem.pick(plan.k, plan.seed))
    blocks = labeller.blocks("validation", len(problem.instances("validation")))
    solutions = fingerprint.of_rows(row for _, labels in blocks for row in labels.grid)
    numbers = fingerprint.of_equation(problem.equation) + solutions
    return [
        [plan.method.name, code_digest(plan.method, METHODS.module_of(plan.method_spec))],
        [problem.name, problem.edition, fingerprint.digest(numbers, problem.accuracy)],
        [plan.k, plan.seed, plan.noise, plan.budget, sorted(searched), sorted(asked)],
        {name: value for name, value in plan.settings_table.items() if name not in searched},
    ]


def _log(study: Study, plan: Plan) -> bool:
    """Whether the store took every trial. One that it did not is logged by the next search."""
    shared = {"method": plan.method.name, "problem": plan.problem.name, "split": plan.split}
    shared |= {"k": str(plan.k), "seed": str(plan.seed), "budget": plan.budget}
    try:
        for trial in study.trials[study.logged :]:
            values = plan.settings_table | trial.settings
            open_store().log_trial(
                f"{plan.method.name} on {plan.problem.name}, trial {trial.number}",
                {"search": study.name, "status": trial.status, "reason": trial.reason},
                shared | {f"setting.{name}": as_text(value) for name, value in values.items()},
                {"error.mean": trial.error, "seconds.wall": trial.seconds},
            )
            study.logged = trial.number
    except StoreError as error:
        tell(f"{error} The search goes on; run it again to log its trials.")
        return False
    return True


def _line(trial: Trial) -> str:
    values = " ".join(f"{name}={as_text(value)}" for name, value in trial.settings.items())
    error = "" if trial.error is None else f", error {trial.error:.2e}"
    return f"Trial {trial.number}: {trial.status}{error}. {values} {trial.reason or ''}".strip()


def _concluded(
    trials: Sequence[Trial], plan_for: Callable[[Mapping[str, Any]], Plan], path: Path
) -> dict[str, Any]:
    if not (complete := [trial for trial in trials if trial.status == "complete"]):
        raise SolveError(f"No trial was completed. The first: {trials[0].reason}")
    best = min(complete, key=lambda trial: trial.error or 0.0)
    plan = plan_for(best.settings)
    # Every value that the class would not give, so that the table needs no other beside it.
    method, name = plan.method, plan.problem.name
    beneath = {key: table for key, table in method.tuned.items() if key in ("smoke", name)}
    is_smoke = plan.budget == "smoke"
    bare = defaults(method.Settings, beneath if is_smoke else {}, name, plan.budget)
    table = {n: v for n, v in plan.settings_table.items() if n in best.settings or v != bare[n]}
    note = (
        f"From pipbench tune, in {len(trials)} trials with K = {plan.k}: "
        f"a validation error of {best.error:.2e}."
    )
    write_table(path, f"{name}-smoke" if is_smoke else name, table, note)
    return {
        "method": method.name,
        "problem": name,
        "settings": to_plain(table),
        "error": best.error,
        "default_error": trials[0].error,
        "trials": [trial._asdict() for trial in trials],
        "table": str(path),
        "command": replace(plan, split="test").command,
    }
