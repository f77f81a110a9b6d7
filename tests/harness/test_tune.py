"""`pipbench tune`, on a method whose error is known in closed form."""

import math
import tomllib
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

import pytest
from stated import MIXED
from support import cli, cli_json

from pipbench.harness import run, tune
from pipbench.harness.search.space import as_settings, search_space
from pipbench.harness.store.connection import calling_mlflow, client_for
from pipbench.harness.store.database import uri_of
from pipbench.methods import Method, get_method, read_tuned, setting
from pipbench.methods.registry import METHODS
from pipbench.problems import InputError, SolveError, Stored

DIAL = """
from dataclasses import dataclass
from pathlib import Path
import numpy as np
from pipbench.methods import Method, read_tuned, setting

class Dial(Method):
    uses_labels = False
    tuned = read_tuned("dial.toml") if Path("dial.toml").exists() else {}

    @dataclass(frozen=True)
    class Settings:
        gain: float = setting(1e-4, 1e-5, 1e3)
        steps: int = setting(40, 1, 1e6, steps=True)

    def fit(self, task):
        with open("calls", "a") as calls:
            print(task.settings.steps, file=calls)
        if Path("stop").exists() and len(Path("calls").read_text().split()) > 4:
            raise KeyboardInterrupt
        if task.settings.gain > 100:
            raise RuntimeError("too much gain")
        factor = 1 + abs(np.log10(task.settings.gain)) / 10
        return lambda p, at: factor * (
            np.sin(p["omega1"] * at) + np.sin(p["omega2"] * at) - 0.1 * at
        ).ravel()
"""
OPTIONS = ("tune", "-m", "dial.py:Dial", "-p", "poisson")


@pytest.fixture(autouse=True)
def _dial(stored):
    Path("dial.py").write_text(DIAL)


def calls():
    return list(map(int, Path("calls").read_text().split()))


def logged(home):
    with calling_mlflow(60):
        client = client_for(uri_of(home / "mlflow.db"))
        return client.search_runs([e.experiment_id for e in client.search_experiments()])


def test_a_search_finds_the_best_setting_prunes_logs_and_gives_the_method_its_defaults(
    home, stored
):
    Path("dial.toml").write_text("\ufeff# Mine.\r\n[ode1]\r\ngain = 2.0\r\n", newline="")
    found = cli_json(*OPTIONS, "--trials", 16)
    trials, gain = found["trials"], found["settings"]["gain"]
    assert found["default_error"] == pytest.approx(0.4)
    assert found["error"] == pytest.approx(abs(math.log10(gain)) / 10)
    assert found["error"] < 0.05
    complete = [trial for trial in trials if trial["status"] == "complete"]
    assert calls().count(10) == 16 > len(complete) == calls().count(40)
    assert "pruned" in {trial["status"] for trial in trials}

    assert "# Mine." in Path("dial.toml").read_text()
    assert read_tuned("dial.toml") == {"ode1": {"gain": 2.0}, "poisson": {"gain": gain}}
    Path("again.py").write_text(DIAL)
    record = run("again.py:Dial", "poisson", split="validation", budget="smoke", out="out")
    assert (record["overrides"], record["error"]["mean"]) == ({}, pytest.approx(found["error"]))

    errors = sorted(one.data.metrics.get("error.mean", -1) for one in logged(home))
    assert errors == sorted(trial["error"] or -1 for trial in trials)
    assert stored() == []


def test_a_search_carries_on_where_it_was_and_does_nothing_twice(home):
    whole = tune("dial.py:Dial", "poisson", trials=7, output="whole.toml")["trials"]
    for file in [*home.glob("searches/*"), Path("calls")]:
        file.unlink()
    cli(*OPTIONS, "--trials", 3)
    Path("dial.py").write_text(DIAL + "# Its table is now its defaults.\n")
    assert "Carrying on after 3" in cli(*OPTIONS, "--trials", 7).stderr
    resumed = cli_json(*OPTIONS, "--seconds", 0.001)["trials"]
    assert [t["settings"] for t in resumed] == [t["settings"] for t in whole]
    assert calls().count(10) == 7
    assert len(logged(home)) == 14
    Path("edited.py").write_text(DIAL.replace("/ 10", "/ 20"))
    assert len(tune("edited.py:Dial", "poisson", trials=1)["trials"]) == 1


def test_an_interrupted_trial_costs_nothing():
    Path("stop").touch()
    with pytest.raises(KeyboardInterrupt):
        tune("dial.py:Dial", "poisson", trials=4)
    Path("stop").unlink()
    assert [t["number"] for t in tune("dial.py:Dial", "poisson", trials=4)["trials"]] == [
        1,
        2,
        3,
        4,
    ]


def test_failed_and_slow_trials_are_never_chosen_and_a_store_that_is_down_costs_none(home):
    found = tune("dial.py:Dial", "poisson", trials=3, search=["GAIN=200:900"])
    assert [t["status"] for t in found["trials"]] == ["complete", "failed", "failed"]
    assert "too much gain" in found["trials"][1]["reason"]
    assert found["settings"] == {"gain": 1e-4}
    with pytest.raises(SolveError, match=r"No trial was completed.*too much gain"):
        tune("dial.py:Dial", "poisson", trials=2, settings={"gain": 500}, search=["steps"])

    (home / "mlflow.db").write_text("not a database")
    hurried = replace(MIXED, training_limit=0.0)
    assert [t["status"] for t in tune(Mean, hurried, trials=2)["trials"]] == [
        "complete",
        "too slow",
    ]


class Mean(Method):
    @dataclass(frozen=True)
    class Settings:
        share: float = 0.5
        steps: int = setting(8, 1, 99, steps=True)

    def fit(self, task):
        return lambda p, points: task.settings.share * task.labels.mean(axis=0)


@pytest.mark.parametrize("given", [lambda kind: kind, lambda kind: kind()], ids=["class", "object"])
def test_no_training_carries_over_from_one_trial_to_the_next(given):
    class Keeping(Mean):
        def __init__(self):
            self.trained = []

        def fit(self, task):
            self.trained.append(task)
            assert len(self.trained) == 1
            return super().fit(task)

    assert {t["status"] for t in tune(given(Keeping), MIXED, trials=2)["trials"]} == {"complete"}


def test_a_search_never_solves_an_instance_of_either_test_set():
    seen = set()

    def spying(at, p):
        seen.add(float(p.a))
        return MIXED.solution(at, p)

    problem = replace(MIXED, solution=spying, out_of_range={"a": (2, 3)})
    tune(Mean, problem, trials=2)
    assert seen == {*problem.instances("pool")[:, 0], *problem.instances("validation")[:, 0]}

    vectors = problem.equation.space.sample(8, 0)
    values = [problem.label(vector, False) for vector in vectors]
    with pytest.raises(InputError, match="stores no instances beyond"):
        tune(Mean, replace(MIXED, solution=Stored({"a": vectors[:, 0]}, values)))


def test_the_space_follows_the_declared_types_and_ranges():
    @dataclass(frozen=True)
    class Plain:
        widths: tuple[int, ...] = setting((8, 4), 1, 64)
        shift: float = setting(0.0, -1, 1)
        rate: float = 0.1
        kind: Literal["a", "b"] = "a"
        exact: bool = False
        note: str = ""
        steps: int = setting(10, 1, 99, steps=True)

    defaults = vars(Plain())
    space = search_space(Plain, defaults, ["exact"], [])
    assert list(space) == ["widths", "shift", "rate", "kind"]
    ranges = [(each.low, each.high, each.log) for each in list(space.values())[:3]]
    assert ranges == [(1, 64, True), (-1, 1, False), (0.01, 1, True)]
    point = {"widths": 32, "shift": 0.0, "rate": 0.123456, "kind": "b"}
    assert as_settings(space, point, defaults) == point | {"widths": (32, 16), "rate": 0.123}
    narrow = search_space(Plain, defaults, [], ["rate=1.001:1.002"])
    assert as_settings(narrow, {"rate": 1.0012345}, defaults)["rate"] == pytest.approx(1.001234)


@pytest.mark.parametrize("name", sorted({*METHODS.built_in} - {"classical", "interpolation"}))
def test_each_built_in_method_marks_a_few_settings_around_its_defaults(name):
    method = get_method(name)
    space = search_space(method.Settings, method.defaults("poisson", "standard"), [], [])
    assert 1 < len(space) < 8
    assert all(each.high <= 1e4 * each.low for each in space.values())


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--trials", 0], "--trials must be from 1"),
        (["--seconds", "nan"], "--seconds must be finite"),
        (["--search", "gane"], "Did you mean 'gain'"),
        (["--search", "gain=5:1"], "NAME=LOW:HIGH"),
        (["--search", "gain=1:1e9"], "must be from 1e-05 to 1000"),
        (["--search", "gain", "--set", "gain=1"], "both fixed and searched"),
        (["--set", "gain=1"], "no setting to search"),
        (["-o", "dial.py"], ".toml file"),
        (["-o", "broken.toml"], "not valid TOML"),
        (["-o", "pyproject.toml"], "must stand under a problem's name"),
    ],
)
def test_bad_input_is_refused_before_any_training(options, cause):
    Path("broken.toml").write_text("[poisson")
    Path("pyproject.toml").write_text("name = 'mine'")
    assert cause in cli(*OPTIONS, *options, code=2).stderr
    assert not Path("calls").exists()
    assert Path("broken.toml").read_text() == "[poisson"


def test_a_smoke_search_changes_only_the_smoke_defaults():
    cli(*OPTIONS, "--trials", 1, "--budget", "smoke")
    assert list(tomllib.loads(Path("dial.toml").read_text())) == ["poisson-smoke"]
