"""The results that ship with the package, and how each command shows them."""

import csv
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from support import FRONTIER, PAPERS, cli, cli_json, made_up, rewrite

from bench import publish
from pipbench.core.identity import have_same_settings, request_of
from pipbench.core.result_file import Result, read_result, write_result
from pipbench.harness.running.measure import measure
from pipbench.harness.running.plan import make_plan
from pipbench.harness.sweep.driver import Job
from pipbench.leaderboard import published
from pipbench.leaderboard.ranking.board import make_board
from pipbench.leaderboard.ranking.comparison import compare_records
from pipbench.leaderboard.render.rows import problem_rows
from pipbench.problems import get_problem
from pipbench.problems.registry import COLLECTIONS


@pytest.fixture(scope="module")
def records():
    return published.read_records()


def score(error, *options):
    np.save("p.npy", get_problem("helmholtz").labels("test").grid * (1 + error))
    return cli("score", "p.npy", "-p", "helmholtz", "--name", "mine", *options).stdout


def test_every_run_of_the_suites_is_published_with_todays_settings_in_under_12_mb(records):
    """But for slow runs on the frontier, which its tables show as not run."""
    jobs = publish.wanted_jobs()
    wanted = {request_of(job.record): job.record for job in jobs}
    found = {request_of(r): r for r in records if not r.environment.gpu}
    assert found.keys() <= wanted.keys()
    missing = [job.record for job in jobs if request_of(job.record) not in found]
    assert all(run.problem in FRONTIER and run.method != "classical" for run in missing)
    assert all(have_same_settings(record, wanted[request]) for request, record in found.items())
    assert sum(path.stat().st_size for path in published.FOLDER.iterdir()) < 12e6
    for record in (record for record in records if record.instances):
        assert re.fullmatch("[0-9a-f]{40}", record.environment.commit)
        assert np.mean(record.error.per_instance) == pytest.approx(record.error.mean)


@pytest.mark.parametrize(("method", "k"), [("interpolation", 4), ("random-features", 32)])
def test_a_published_run_is_reproduced_by_its_command(records, method, k):
    wanted = (method, "burgers-sine" if k == 4 else "poisson", k, 1)
    (record,) = [r for r in records if (r.method, r.problem, r.k, r.seed) == wanted]
    again = cli_json(*record.command.split()[1:], "--out", "out")
    errors = record.error.per_instance
    assert again["error"]["per_instance"] == pytest.approx(errors, rel=1e-3, abs=1e-12)


def test_the_pictures_show_the_instances_and_errors_that_the_records_give(records):
    for problem, places in make_board(records, COLLECTIONS).places["few-shot"].items():
        for entry in (entry for _, entry in places if entry.status == "ok"):
            arrays, errors = published.read_arrays(entry.runs[0]), entry.errors[0]
            scored = get_problem(problem).scored_points
            references, predictions = (
                arrays[name][:, scored].reshape(2, -1)
                for name in ("shown_references", "shown_predictions")
            )
            misses = np.linalg.norm(predictions - references, axis=1)
            found = misses / np.linalg.norm(references, axis=1)
            assert found == pytest.approx(
                [np.sort(errors)[(len(errors) - 1) // 2], errors.max()], rel=2e-3, abs=1e-15
            )
            assert np.array_equal(
                arrays["parameters"], get_problem(problem).instances("test")[: len(errors)]
            )


def test_publishing_takes_clean_runs_as_they_finish_and_keeps_the_earlier_ones(
    tmp_path, monkeypatch, capsys
):
    monkeypatch.setattr(published, "FOLDER", tmp_path)
    jobs, folders = [], []
    for method, commit in (
        ("interpolation", "a" * 40),
        ("classical", "b" * 40),
        ("classical", "c-dirty"),
    ):
        record, arrays = measure(plan := make_plan(method, "poisson", budget="smoke"))
        environment = replace(record.environment, commit=commit)
        result = Result(replace(record, environment=environment), arrays)
        jobs.append(Job(plan, result.record, 1))
        folders.append(write_result(result, tmp_path / commit).parent)
        publish.publish(folders[-1:], jobs)
    classical, first = published.read_records()
    assert [r.environment.commit[0] for r in (first, classical)] == ["a", "b"]
    assert "not made at a clean commit" in capsys.readouterr().out
    whole = read_result(next(folders[0].iterdir())).arrays
    for name, array in published.read_arrays(first).items():
        np.testing.assert_allclose(array, whole[name], atol=3e-3)


def test_a_run_ends_with_its_rank_on_its_track():
    best, worst = score(0, "--out", "out"), score(50, "--k", 4, "--out", "out")
    assert "Whole pool" in best
    assert best.splitlines()[-1].startswith("This run ranks 1 of 14 by accuracy")
    assert "K = 4" in worst
    assert worst.splitlines()[-1] == "This run ranks 14 of 14 by accuracy."
    assert re.search(r"14 +mine +5.00e\+01 +<- this run", worst)
    assert "would rank 14 of 14" in score(50, "--k", 8, "--out", "out")


def test_a_run_is_not_set_beside_results_on_other_instances(toys):
    options = ("-m", "toys.py:Toy", "-p", "poisson", "--budget", "smoke", "--out", "out")
    assert "would rank" in cli("run", *options).stdout
    assert "published" not in cli("run", *options, "--split", "validation").stdout
    assert published.places_with(made_up("a", "poisson", 0.1, problem_version="0-x"), "full") == []


def test_a_fresh_install_has_a_leaderboard_and_comparisons_and_makes_no_store(home):
    assert "pil [published]" in cli("leaderboard", "-o", "site", "-p", "ode1").stdout
    assert "reproduced by its command, but not rescored" in Path("site/index.html").read_text()
    with Path("site/leaderboard.csv").open() as file:
        assert {row["origin"] for row in csv.DictReader(file)} == {"published"}
    rows = cli_json("compare", "mlp", "PIL")["rows"]
    assert {row["problem"] for row in rows} == {*PAPERS, *FRONTIER}
    assert {row["verdict"] for row in rows if row["problem"] == "poisson"} == {"better"}
    assert "no runs of mlp" in cli("compare", "mlp", "pil", "--no-published", code=2).stderr
    assert not (home / "mlflow.db").exists()


def test_published_entries_stay_apart_and_their_times_stay_on_their_hardware(records):
    impostor = {"origin": "submission", "authors": "published"}
    own = [made_up("pil", "ode1", 0.5), made_up("pil", "ode1", 0.25, **impostor)]
    board = make_board([*records, *own], COLLECTIONS, problems=["ode1"])
    here, there = (
        {row["method"]: row for row in problem_rows(board, "full", "ode1", hardware)}
        for hardware in board.hardware[:2]
    )
    assert board.hardware[0] == "laptop"
    assert (here["pil"]["mean"], here["pil (published)"]["mean"]) == (0.5, 0.25)
    assert here["pil [published]"]["mean"] < 1e-6
    assert here["pil [published]"]["latency_seconds"] is there["pil"]["latency_seconds"] is None
    assert there["pil [published]"]["latency_seconds"] > 0


def test_compare_prefers_ones_own_runs_and_fills_in_with_published_ones(records):
    pil = [record for record in records if record.method == "pil"]
    mine = [made_up("mine", problem, 0.1) for problem in ("ode1", "ode2")]
    found = compare_records([made_up("pil", "ode1", 0.5), *pil], mine)
    assert [(row["origin"][0], row["verdict"]) for row in found["rows"]] == [
        ("local", "better"),
        ("published", "worse"),
    ]
    assert [row["latency_ratio"] for row in found["rows"]] == [1, None]
    assert found["only_a"] == []


def test_a_gate_never_passes_on_a_published_run_in_the_place_of_a_missing_one():
    score(0.1, "--out", "out")
    gate = "--fail-on-regression"
    assert "no runs of pil" in cli("compare", "out", "pil", gate, code=2).stderr
    assert "no runs of mlp" in cli("compare", "mlp", "out", gate, code=2).stderr
    assert "less accurate" in cli("compare", "pil@published", "out", gate, code=1).stderr
    cli("compare", "out", "pil@published", gate)


def test_a_file_cannot_pass_itself_off_as_published():
    score(0.1, "--out", "out")
    (file,) = Path("out").iterdir()
    rewrite(file, "record.json", lambda record: record.update(origin="published"))
    assert "not valid at 'origin'" in cli("verify", file, code=2).stderr


def test_gpu_runs_give_times_and_the_cards_memory_and_change_no_error(records):
    on_gpu = [record for record in records if record.environment.gpu]
    assert len(on_gpu) == 25
    wanted = ("pil", "helmholtz", True)
    (run,) = [r for r in on_gpu if (r.method, r.problem, "H100" in r.hardware) == wanted]
    newer = [
        replace(r, code="newer", created="2030" + r.created) for r in records if r not in on_gpu
    ]

    def row(records):
        board = make_board(records, COLLECTIONS)
        rows = problem_rows(board, "full", "helmholtz", run.hardware)
        return next(row for row in rows if row["method"] == "pil [published]")

    for found in (row(records), row(on_gpu + newer)):
        assert found["mean"] == row(newer)["mean"] != run.error.mean
        assert found["latency_seconds"] == run.seconds.latency
        assert found["memory_bytes"] == run.environment.peak_device_memory_bytes
        assert (found["marks"], found["commands"]) == (["timed at commit 987532f"], [run.command])
    later = replace(run, created="2031", seconds=replace(run.seconds, latency=1.0))
    assert row([*records, later])["latency_seconds"] == 1
