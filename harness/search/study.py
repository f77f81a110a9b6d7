"""An Optuna study in pipbench's home, which a later search of the same thing carries on."""

import hashlib
import json
import math
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import optuna
from filelock import FileLock, Timeout
from optuna.distributions import distribution_to_json, json_to_distribution
from optuna.trial import TrialState

from pipbench.core.codec import to_plain
from pipbench.core.errors import InputError
from pipbench.core.files import home, writable
from pipbench.harness.search.space import Space, as_settings, nearest_point
from pipbench.harness.search.trial import Outcome
from pipbench.harness.store.database import uri_of

RANDOM_TRIALS = 5
TRIALS_BEFORE_PRUNING = 2

Attempt = Callable[[Mapping[str, Any], Callable[[float], bool], bool], Outcome]
"""From the settings, a test of a quick look's error, and whether these are the defaults."""


class Trial(NamedTuple):
    number: int
    settings: dict[str, Any]
    """Those that are searched. The first trial has the method's defaults."""
    status: str
    error: float | None
    reason: str | None
    seconds: float


class Study:
    def __init__(self, file: Path, space: Space, defaults: Mapping[str, Any], seed: int) -> None:
        """A study keeps the ranges and defaults that it began with, even once its table is used."""
        self.name, self.seed = file.stem, seed
        self.storage = optuna.storages.RDBStorage(uri_of(file))
        pruner = optuna.pruners.MedianPruner(n_startup_trials=TRIALS_BEFORE_PRUNING)
        self._study = study = optuna.create_study(
            storage=self.storage, study_name=self.name, pruner=pruner, load_if_exists=True
        )
        if "start" not in study.user_attrs:
            ranges = {name: distribution_to_json(each) for name, each in space.items()}
            study.set_user_attr("start", [ranges, to_plain({n: defaults[n] for n in space})])
        ranges, first = study.user_attrs["start"]
        self.space = {name: json_to_distribution(text) for name, text in ranges.items()}
        self.defaults = {n: tuple(v) if isinstance(v, list) else v for n, v in first.items()}
        for cut_short in study.get_trials(states=[TrialState.RUNNING]):
            study.tell(cut_short.number, state=TrialState.FAIL)
        ended = study.get_trials(states=[TrialState.COMPLETE, TrialState.PRUNED])
        self.trials = [Trial(*trial.user_attrs["trial"]) for trial in ended]
        """A trial that was cut short is not among them, and costs none of the budget."""

    @property
    def logged(self) -> int:
        """How many of the trials have reached MLflow."""
        return int(self._study.user_attrs.get("logged", 0))

    @logged.setter
    def logged(self, count: int) -> None:
        self._study.set_user_attr("logged", count)

    def advance(self, attempt: Attempt) -> Trial:
        study, is_first, start = self._study, not self.trials, time.perf_counter()
        # Seeded afresh for each trial, so that a search that was resumed draws the same settings.
        seeds = np.random.SeedSequence([self.seed, len(study.get_trials(deepcopy=False))])
        study.sampler = optuna.samplers.TPESampler(
            n_startup_trials=RANDOM_TRIALS, seed=int(seeds.generate_state(1)[0])
        )
        if is_first:
            study.enqueue_trial(nearest_point(self.space, self.defaults))
        live = study.ask(self.space)
        settings = (
            self.defaults if is_first else as_settings(self.space, live.params, self.defaults)
        )

        def is_hopeless(error: float) -> bool:
            live.report(_digits(error), 0)
            return live.should_prune()

        outcome = attempt(settings, is_hopeless, is_first)
        trial = Trial(
            len(self.trials) + 1, to_plain(settings), *outcome, time.perf_counter() - start
        )
        live.set_user_attr("trial", trial)
        if outcome.status == "complete" and outcome.error is not None:
            study.tell(live, _digits(outcome.error))
        else:  # The sampler keeps away from pruned trials, and would ignore failed ones.
            study.tell(live, state=TrialState.PRUNED)
        self.trials.append(trial)
        return trial


@contextmanager
def opened(identity: Any, space: Space, defaults: Mapping[str, Any], seed: int) -> Iterator[Study]:
    name = hashlib.sha256(json.dumps(to_plain(identity), sort_keys=True).encode()).hexdigest()[:16]
    file, verbosity = writable(home() / "searches") / f"{name}.db", optuna.logging.get_verbosity()
    try:
        lock = FileLock(file.with_suffix(".lock")).acquire(timeout=0)
    except Timeout:
        raise InputError("Another process is making this same search.") from None
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    try:
        with lock:
            study = Study(file, space, defaults, seed)
            try:
                yield study
            finally:
                study.storage.engine.dispose()
    finally:
        optuna.logging.set_verbosity(verbosity)


def _digits(error: float) -> float:
    return math.log10(max(error, 1e-300))
