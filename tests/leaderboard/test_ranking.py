import csv
import io
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import cli, crashed, made_up

from pipbench.leaderboard.ranking.board import make_board
from pipbench.leaderboard.ranking.cost import Point, pareto
from pipbench.leaderboard.render import exports
from pipbench.leaderboard.render.rows import overall_table, problem_rows
from pipbench.problems.registry import COLLECTIONS


def ranks(records, problem="poisson", track="full"):
    board = make_board(records, COLLECTIONS)
    return [(rank, entry.label) for rank, entry in board.places[track][problem]]


def test_the_latest_run_counts_and_never_the_best():
    tries = [
        made_up("a", "poisson", 1e-9),
        made_up("b", "poisson", 1e-4),
        made_up("a", "poisson", 1e-2),
    ]
    assert ranks(tries) == [(1, "b"), (2, "a")]
    assert ranks([*tries, crashed("b", "poisson")]) == [(1, "a"), (None, "b")]


@pytest.mark.parametrize(
    "change",
    [
        {"budget": "smoke"},
        {"split": "validation"},
        {"overrides": {"x": 1}},
        {"problem_version": "0-old"},
        {"k": 8},
        {"k": 40},
        {"noise": 0.01},
    ],
)
def test_what_is_never_ranked(change):
    assert ranks([made_up("a", "poisson", 0.1), made_up("b", "poisson", 1e-9, **change)]) == [
        (1, "a")
    ]


def test_tracks_and_methods_without_labels():
    records = [made_up("a", "poisson", 0.1, k=4), made_up("b", "poisson", 0.2, k=0)]
    assert (ranks(records), ranks(records, track="few-shot")) == ([(1, "b")], [(1, "a"), (2, "b")])


def test_ranks_are_shared_below_the_floor_and_within_the_noise():
    random = np.random.RandomState(0)
    errors = {
        "a": 1e-15,
        "b": 5e-12,
        "c": 1e-3 * random.rand(100),
        "d": 1e-3 * random.rand(100),
        "e": 0.1,
    }
    records = [made_up(name, "ode1", error) for name, error in errors.items()]
    assert [rank for rank, _ in ranks(records, "ode1")] == [1, 1, 3, 3, 5]


def test_failing_never_improves_a_rank():
    leader = made_up("a", "poisson", 1e-8)
    assert ranks([leader, made_up("b", "poisson", [1.0] + [1e-4] * 67)]) == [(1, "a"), (2, "b")]
    seeds = [made_up("b", "poisson", 1e-8, seed=s) for s in (1, 2)]
    assert ranks([leader, *seeds, crashed("b", "poisson")]) == [(1, "a"), (2, "b")]


def test_seeds_that_ran_with_earlier_defaults_are_left_out():
    old = made_up("a", "poisson", 0.5, seed=1, settings={"steps": 1})
    board = make_board([old, made_up("a", "poisson", 0.1, settings={"steps": 2})], COLLECTIONS)
    assert board.places["full"]["poisson"][0].entry.mean.value == pytest.approx(0.1)


def test_a_crashed_seed_counts_as_one():
    board = make_board([made_up("a", "poisson", 0.0), crashed("a", "poisson", seed=1)], COLLECTIONS)
    (row,) = problem_rows(board, "full", "poisson", "laptop")
    assert (row["mean"], row["failures"]) == (0.5, 68)


def test_a_submission_never_replaces_a_local_entry():
    theirs = made_up("pil", "poisson", 1e-9, origin="submission", authors="Group B")
    assert ranks([made_up("pil", "poisson", 1e-3), theirs]) == [(1, "pil (Group B)"), (2, "pil")]


def test_the_overall_score_clips_and_counts_a_missing_problem_as_one():
    records = [made_up("skips", "poisson", 1e-15), crashed("skips", "ode1", "not-applicable")]
    records += [
        made_up("tries", "poisson", 1e-9),
        made_up("tries", "ode1", 0.1),
        made_up("tries", "ode2", 9),
    ]
    records += [made_up("classical", "poisson", 1e-13, k=0), made_up("few", "ode1", [1e-9] * 3)]
    board = make_board(records, COLLECTIONS)
    found = {s.label: (s.rank, s.score) for s in board.overall["full"]["papers"]}
    assert found["tries"] == (1, pytest.approx(1e-9 ** (1 / 7)))
    assert found["skips"] == (2, pytest.approx(1e-8 ** (1 / 7)))
    assert found["classical"][0] is found["few"][0] is None
    assert overall_table(board, "full", "papers")[2][-3:] == ["n/a", "not run", "not run"]


def test_each_collection_has_its_own_overall_ranks():
    papers = [made_up("a", "poisson", 1e-3), made_up("b", "poisson", 1e-2)]
    frontier = [made_up("b", "darcy", 1e-6), made_up("c", "darcy", 1e-3)]
    before, after = (
        make_board(r, COLLECTIONS).overall["full"] for r in (papers, papers + frontier)
    )
    assert [s[:3] for s in after["papers"]] == [s[:3] for s in before["papers"]]
    assert [(s.rank, s.label) for s in after["frontier"]] == [(1, "b"), (2, "c")]
    assert after["frontier"][0].score == pytest.approx(0.1)


def test_break_even_is_against_the_classical_curve_at_equal_error_on_the_same_hardware():
    curve = [
        made_up("classical", "poisson", error, k=0, seconds=(0, t, t), overrides={"resolution": t})
        for error, t in ((1e-2, 1e-3), (1e-6, 1e-1))
    ]
    others = {
        "quick": (1e-4, 5e-3),
        "slow": (1e-4, 2e-2),
        "finer": (1e-9, 1e-3),
        "crude": (0.5, 1e-4),
    }
    records = curve + [made_up(n, "poisson", e, seconds=(10, t, t)) for n, (e, t) in others.items()]
    records.append(made_up("away", "poisson", 1e-4, seconds=(10, 1e-6, 1e-6), hardware="server"))
    records.append(made_up("shared", "poisson", 1e-4, seconds=(10, 1e-6, 1e-6), shared_device=True))
    rows = problem_rows(make_board(records, COLLECTIONS), "full", "poisson", "laptop")
    found = {row["method"]: row["break_even_latency"] for row in rows}
    assert found.pop("quick") == pytest.approx(10 / (1e-2 - 5e-3), abs=1)
    assert found == {"slow": math.inf, "finer": None, "crude": None, "away": None, "shared": None}


@given(st.lists(st.builds(Point, st.integers(1, 9), st.integers(1, 9))))
def test_the_pareto_front_is_what_nothing_beats(points):
    def beaten(p):
        return any(q != p and q.seconds <= p.seconds and q.error <= p.error for q in points)

    assert pareto(points) == sorted({p for p in points if not beaten(p)})


def test_users_text_stays_text_in_every_export():
    text = {"authors": "=cmd|' /C calc'!A0", "notes": "\\input{x} 5% <b>_a_ | b\nc"}
    board = make_board([made_up("a", "poisson", 0.1, origin="submission", **text)], COLLECTIONS)
    row = list(csv.DictReader(io.StringIO(exports.csv_text(board, "laptop"))))[-1]
    assert (row["authors"], row["notes"]) == ("'" + text["authors"], text["notes"])
    assert (float(row["mean"]), row["problem_version"]) == (pytest.approx(0.1), "1-bf68eea6")
    assert r"\textbackslash{}input\{x\} 5\% \textless{}b" in exports.latex_document(board, "laptop")
    assert r"\<b\>\_a\_ \| b c" in exports.markdown_document(board, "laptop")


def test_a_method_filter_keeps_ranks():
    records = [
        made_up("a", "poisson", 1e-6),
        made_up("b", "poisson", 0.1),
        made_up("b", "ode1", 0.1),
    ]
    board = make_board(records, COLLECTIONS, methods=["b"], problems=["poisson"], tracks=["full"])
    assert overall_table(board, "full", "selected") == [
        ["Rank", "Method", "Overall", "poisson"],
        ["2", "b", "1.0e-01", "1.0e-01"],
    ]
    assert list(board.places) == ["full"]


def test_an_empty_store_says_what_to_do(stored, tmp_path):
    printed = cli("leaderboard", "-o", "site", "--no-published").stdout
    assert "pipbench run --method pil" in printed
    assert "No ranked runs yet" in (tmp_path / "site/index.html").read_text()
