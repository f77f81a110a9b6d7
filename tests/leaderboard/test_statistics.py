import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import crashed, made_up

from pipbench.core.record import Samples
from pipbench.leaderboard.ranking.comparison import compare_records
from pipbench.leaderboard.ranking.statistics import mean_interval, ratio_interval

TRIALS = 1000


def simulated(random, difficulty, seeds, seed_spread, noise):
    luck = seed_spread * random.randn(seeds, 1)
    return np.exp(difficulty + luck + noise * random.randn(seeds, len(difficulty)))


@pytest.mark.parametrize(
    ("count", "seeds", "seed_spread", "noise", "tail"),
    [
        (68, (1, 1), 0.0, 0.3, 0.5),
        (34, (1, 1), 0.0, 1.0, 3.0),
        (34, (1, 1), 0.0, 2.0, 1.0),
        (3, (1, 1), 0.0, 0.5, 1.0),
        (68, (2, 2), 0.7, 0.3, 1.0),
        (68, (3, 3), 0.7, 0.3, 1.0),
        (34, (3, 3), 0.3, 1.0, 3.0),
        (68, (1, 3), 0.7, 0.3, 1.0),
        (100, (5, 5), 0.5, 0.5, 1.0),
    ],
)
def test_equal_methods_are_called_different_at_no_more_than_five_percent(
    count, seeds, seed_spread, noise, tail
):
    random, calls = np.random.RandomState(0), 0
    for _ in range(TRIALS):
        difficulty = tail * random.randn(count)
        a, b = (simulated(random, difficulty, n, seed_spread, noise) for n in seeds)
        ratio = ratio_interval(a, b, (True, True))
        calls += not ratio.low <= 1 <= ratio.high
    print(f"called different: {calls / TRIALS:.1%}")
    assert calls / TRIALS <= 0.05


def test_one_failed_instance_does_not_hide_a_difference():
    assert ratio_interval(np.array([[1.0] + [1e-4] * 67]), np.full((1, 68), 1e-8)).low > 1e3


def test_a_slowdown_with_a_single_sample_still_regresses():
    slow = made_up("a", "poisson", 0.1, seconds=(1, 2.0, 2.0), samples=Samples(latency=[2.0]))
    assert compare_records([made_up("a", "poisson", 0.1)], [slow])["rows"][0]["regression"]


def test_sides_with_several_methods_are_paired_by_method():
    old = [made_up("a", "poisson", 1e-3), made_up("b", "poisson", 0.1)]
    rows = compare_records(old, [made_up("a", "poisson", 1e-2), made_up("b", "poisson", 0.1)])[
        "rows"
    ]
    assert [(row["method"], row["regression"]) for row in rows] == [("a", True), ("b", False)]


def test_a_threefold_difference_is_usually_found():
    random, found = np.random.RandomState(0), 0
    for _ in range(200):
        difficulty = random.randn(68)
        a, b = (simulated(random, difficulty, 3, 0.2, 0.3) for _ in range(2))
        found += ratio_interval(3 * a, b).low > 1
    assert found >= 190


@given(st.integers(0, 10**6), st.floats(1e-9, 1e3))
def test_a_ratio_is_scale_free_and_inverts(seed, scale):
    a, b = np.exp(np.random.RandomState(seed).randn(2, 2, 20))
    forth, back = ratio_interval(a, b), ratio_interval(scale * b, scale * a)
    assert forth == pytest.approx((1 / back.value, 1 / back.high, 1 / back.low))
    assert mean_interval(a).low < a.mean() < mean_interval(a).high


def test_times_are_compared_only_on_like_unshared_hardware():
    base = [made_up("a", "poisson", 1e-3)]
    slow = {"seconds": (1, 4e-3, 1e-4)}
    (row,) = compare_records(base, [made_up("b", "poisson", 1e-3, **slow)])["rows"]
    assert (row["latency_ratio"], row["regression"], row["verdict"]) == (
        4,
        True,
        "no clear difference",
    )
    for change in ({"hardware": "server"}, {"shared_device": True}, {"hardware": None}):
        (row,) = compare_records(base, [made_up("b", "poisson", 1e-3, **slow, **change)])["rows"]
        assert (row["latency_ratio"], row["regression"]) == (None, False)
        assert "times not compared" in row["notes"][-1]


def test_what_only_one_side_ran_is_listed_and_versions_never_meet():
    a = [made_up("a", name, 1e-3) for name in ("poisson", "ode1", "ode2")]
    b = [made_up("b", "poisson", 1e-4, k=0), made_up("b", "ode1", 1e-4, problem_version="2-x")]
    comparison = compare_records(a, b)
    assert [(row["problem"], row["verdict"]) for row in comparison["rows"]] == [
        ("poisson", "better")
    ]
    assert [name.split()[2] for name in comparison["only_a"] + comparison["only_b"]] == [
        "ode1",
        "ode2",
        "ode1",
    ]


def test_a_partial_entry_is_compared_on_its_own_instances_and_a_crash_regresses():
    whole = made_up("a", "poisson", [1e-6] * 3 + [1.0] * 65)
    (row,) = compare_records([whole], [made_up("b", "poisson", [1e-3] * 3)])["rows"]
    assert (row["instances"], row["ratio"]) == (3, pytest.approx(1e3))
    assert compare_records([whole], [crashed("a", "poisson")])["rows"][0]["regression"]
