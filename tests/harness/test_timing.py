"""Every second is somewhere, and a timed instance is new.

Nothing here depends on real time: `work` moves a made-up clock, by far more than any test takes.
"""

import functools
import time
from dataclasses import replace
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import cli

from pipbench.core.result_file import read_result
from pipbench.harness import run
from pipbench.harness.exchange.verification import Verifier
from pipbench.harness.running import answering, gpus, sharing
from pipbench.harness.running.instances import NewInstances, has_enough
from pipbench.harness.running.timing import covered, stopwatch
from pipbench.methods import Method, Solved, Solver
from pipbench.problems import Parameter, get_problem
from pipbench.problems.statement.parameters import ParameterSpace

LONG = 1e5
CLOCK = {"ahead": 0.0}


def work(seconds=LONG):
    CLOCK["ahead"] += seconds


@pytest.fixture(autouse=True)
def made_up_clock(monkeypatch):
    CLOCK["ahead"] = 0.0
    for name in ("perf_counter", "time"):
        monkeypatch.setattr(time, name, functools.partial(moved_ahead, getattr(time, name)))


def moved_ahead(clock):
    return clock() + CLOCK["ahead"]


def exact(p, points, xp=np):
    x = points[:, 0]
    return xp.sin(p["omega1"] * x) + xp.sin(p["omega2"] * x) - 0.1 * x


def measured(method, problem="poisson", **options):
    record = run(method, problem, out="out", **options)
    assert record["status"] == "ok", record["reason"]
    seconds = record["seconds"]
    phases = sum(seconds[name] for name in ("fit", "compile", "setup", "solving"))
    assert phases == pytest.approx(seconds["wall"])
    assert seconds["wall"] == pytest.approx(CLOCK["ahead"], rel=0.01, abs=0.01 * LONG)
    return record, seconds


class Quick(Method):
    deterministic, uses_labels = True, False

    def fit(self, task):
        return exact


class Remembers(Quick):
    def __init__(self, slow=None):
        self.seen, self.slow = set(), slow

    def coverage(self, settings):
        return self.slow

    def fit(self, task):
        def solve(p, points):
            if (key := (p["omega1"], p["omega2"])) not in self.seen:
                self.seen.add(key)
                work()
            return exact(p, points)

        return solve


@pytest.mark.parametrize("coverage", [None, 1, 3])
def test_a_solver_that_remembers_is_timed_on_what_it_has_not_seen(coverage):
    method = Remembers(coverage)
    for _ in range(1 if coverage == 3 else 2):  # The second run finds the first one's answers.
        CLOCK["ahead"] = 0.0
        seconds = measured(method)[1]
        assert [seconds["latency"], seconds["batched"]] == pytest.approx([LONG] * 2, rel=0.01)


def test_with_few_possible_instances_only_the_unseen_are_timed():
    poisson = get_problem("poisson")
    parameters = [Parameter(name, 1, 3, integer=True) for name in ("omega1", "omega2")]
    equation = replace(poisson.equation, parameters=parameters)
    record, seconds = measured(
        Remembers(), replace(poisson, name="few", equation=equation, out_of_range=())
    )
    assert len(record["samples"]["latency"]) == 8  # Of nine, and the first warms up.
    assert seconds["latency"] == pytest.approx(LONG, rel=0.01)


class Trains(Quick):
    """Trains once, wherever it is told to."""

    def __init__(self, where):
        self.where, self.once, self.calls = where, functools.cache(work), 0
        self.train("__init__")

    def train(self, here):
        if here == self.where:
            self.once()

    def objection(self, equation):
        self.train("objection")

    def fit(self, task):
        self.train("fit")
        jax.jit(lambda x: self.train("tracing") or x)(1.0)
        method = self

        class Lazy(Solver):
            def setup(self):
                method.train("setup")

            def solve(self, vectors, points):
                method.calls += 1
                method.train("first batch" if len(vectors) > 1 else "first use")
                method.train(f"call {method.calls}")
                at = task.grid if points is None else points
                return Solved(np.array([exact(task.equation.space.unpack(v), at) for v in vectors]))

        return Lazy()


@pytest.mark.parametrize(
    ("where", "phase"),
    [
        ("__init__", "fit"),
        ("objection", "fit"),
        ("fit", "fit"),
        ("tracing", "compile"),
        ("setup", "setup"),
        ("first use", "setup"),
        ("first batch", "setup"),
        ("call 5", "setup"),
    ],
)
def test_training_anywhere_is_reported_and_counts_towards_the_limit(where, phase):
    record, seconds = measured(Trains(where))
    assert [seconds[phase], seconds["training"]] == pytest.approx([LONG, LONG], rel=0.01)
    assert max(seconds["latency"], seconds["batched"]) < 0.001 * LONG
    assert record["open_budget"]
    with_mark = Verifier().rescored(read_result(next(Path("out").iterdir()))).record
    assert with_mark.open_budget


def test_xlas_own_compiling_is_set_apart_and_does_not_count_towards_the_limit():
    class Compiles(Quick):
        def fit(self, task):
            start = time.time()
            work()
            event = "/jax/core/compile/backend_compile_duration"
            jax.monitoring.record_event_time_span(event, start, time.time())
            return exact

    record, seconds = measured(Compiles)
    assert seconds["compile"] == pytest.approx(LONG, rel=0.01)
    assert not record["open_budget"]


def test_a_call_that_compiles_again_pays_for_it(capsys):
    class Again(Quick):
        def fit(self, task):
            return lambda p, points: jax.jit(lambda at: work() or exact(p, at, jnp))(points)

    problem = replace(get_problem("poisson"), name="small", test=3)
    record, seconds = measured(Again, problem)
    assert [seconds["latency"], seconds["batched"]] == pytest.approx([LONG] * 2, rel=0.01)
    assert record["recompiled"] == 4
    assert "4 timed calls compiled again" in capsys.readouterr().err


@pytest.mark.parametrize(
    "body",
    [
        "jax.jit(lambda x: x * p['omega1'])(points[:, 0])",
        "jax.lax.fori_loop(0, 3, lambda i, x: x * p['omega1'], points[:, 0])",
    ],
)
def test_check_says_where_a_solver_compiles_on_every_call(toys, body):
    head = "import jax\nfrom toys import Toy\nclass M(Toy):\n def solve(s, p, points):\n"
    Path("again.py").write_text(f"{head}  return {body}")
    printed = cli("check", "again.py:M", code=1).stdout
    assert "FAIL  it compiles only once: 3 of 3 new instances compiled" in printed
    assert "again.py, line 5" in printed
    assert "Make one jitted function in fit" in printed


def test_a_batch_grows_until_it_shows_throughput(monkeypatch):
    class Overhead(Solver):
        def solve(self, vectors, points):
            work(LONG + 1000 * len(vectors))
            return Solved(np.ones((len(vectors), 201 if points is None else len(points))))

    monkeypatch.setattr(answering, "LONGEST_BATCH_SECONDS", 100 * LONG)
    method = type("M", (Quick,), {"fit": lambda self, task: Overhead()})
    record, seconds = measured(method, replace(get_problem("poisson"), name="small", test=4))
    assert record["batch_size"] == 1024
    assert seconds["batched"] == pytest.approx(1000 + LONG / 1024, rel=0.01)


@given(st.lists(st.integers(1, 90), max_size=6), st.booleans())
def test_new_instances_never_repeat_and_stay_in_their_ranges(counts, whole):
    first = Parameter("a", 0, 1000, integer=whole)
    space = ParameterSpace([first, Parameter("n", 0, 99, size=2, integer=True)])
    seen = space.sample(64, 1)
    new = NewInstances(space, seen)
    rows = space.pack([instance for count in counts for instance in new.take(count)])
    assert has_enough(space)
    assert len(np.unique(np.concatenate([seen, rows]), axis=0)) == 64 + sum(counts)
    assert ((space.low <= rows) & (rows <= space.high)).all()


def test_compilation_is_counted_once_and_apart():
    function = jax.jit(lambda x: jax.numpy.tan(x) * 3)
    with stopwatch() as watch:
        watch.time(function, np.ones(3))
        first = watch.compile
        assert watch.charge(function, np.ones(3))[1].compiled is None
        assert "lambda" in watch.charge(function, np.ones(4))[1].compiled
    assert watch.compile == first != 0
    assert covered([(0, 4), (1, 2), (3, 5), (7, 8)]) == 6


def overlap(first, second):
    """Whether two runs are marked, each begun by a function that returns its device."""
    with sharing.sharing(first()) as one, sharing.sharing(second()) as other:
        assert one() == other()
        return one()


@pytest.mark.parametrize(("cores", "marked"), [([0, 1], True), ([1, 2], True), ([2, 3], False)])
def test_runs_share_a_cpu_if_any_of_their_cores_are_the_same(monkeypatch, cores, marked):
    def on(cores):
        return lambda: (
            monkeypatch.setattr(sharing, "usable_cores", lambda: cores) or jax.devices("cpu")[0]
        )

    assert overlap(on([0, 1]), on(cores)) is marked
    with sharing.sharing(jax.devices("cpu")[0]) as alone:
        assert not alone()


@pytest.mark.parametrize("installed", [[], ["GPU-aaaa", "GPU-bbbb"]])
@pytest.mark.parametrize(
    ("visible", "marked"),
    [("0", True), ("0,1", True), ("1", False), ("1,0", False), ("GPU-aa", None)],
)
def test_runs_share_a_card_however_they_name_it(monkeypatch, installed, visible, marked):
    card = type("Card", (), {"platform": "gpu", "id": 0})
    monkeypatch.setattr(gpus, "installed_gpus", lambda: installed)
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    found = overlap(
        lambda: card, lambda: monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible) or card
    )
    assert found is (bool(installed) if marked is None else marked)


@pytest.mark.parametrize(
    ("text", "cards"), [("-1", []), ("", []), ("none", []), ("2, 0,-1,1", ["2", "0"])]
)
def test_the_visible_cards_end_at_an_invalid_one(monkeypatch, text, cards):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", text)
    assert gpus.visible_gpus() == cards


@pytest.mark.parametrize("options", [[], ["--json"]])
def test_a_run_says_that_its_times_are_shared_and_what_to_do(toys, options):
    command = ("run", "-m", "toys.py:Toy", "-p", "poisson", "--out", "out", *options)
    with sharing.sharing(jax.devices()[0]):
        assert "run it again on its own" in cli(*command).stderr
    assert "shared" not in cli(*command).stderr
