"""What version 0.2.0 stored opens whole. It wrote every file that these tests read."""

import json
import shutil
import sqlite3
import tarfile
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from support import DATA, EXAMPLE_PROBLEM, ROOT, board_errors, board_rows, cli, made_up, rewrite

from pipbench.core.codec import to_plain
from pipbench.core.result_file import read_result
from pipbench.harness import load
from pipbench.harness.store.delivery import open_store
from pipbench.leaderboard.ranking.labels import entries_of


def unpack(name, home):
    with tarfile.open(DATA / name) as archive:
        archive.extractall(home, filter="data")
    return home


@pytest.fixture
def old_home(home):
    return unpack("format1-home.tar.xz", home)


def assert_kept(old, new):
    for key, value in old.items():
        if isinstance(value, dict) and key in ("error", "seconds", "statement", "environment"):
            assert_kept(value, new[key])
        elif key != "format":
            assert new[key] == value, key


def test_a_home_opens_whole_where_it_was_not_made(old_home):
    files = [*old_home.rglob("result.npz"), *old_home.glob("outbox/*")]
    originals = [dict(np.load(file)) for file in files]
    store = open_store()
    records = {record.id: record for record in store.records()}
    assert len(records) == len(originals) == 5
    for arrays in originals:
        old = json.loads(arrays.pop("record.json"))
        result = store.result(records[old["id"]])
        assert result.record.format == 2
        assert_kept(old, to_plain(result.record))
        np.testing.assert_equal(result.arrays, arrays)
    ((benchmark,),) = (checkpoint.benchmarks for checkpoint in store.history())
    assert (benchmark.name, benchmark.seconds) == ("noisy on poisson, batched", 1e-4)
    assert board_rows()["noisy"]["seeds"] == "2"
    cli("submit", "-m", "noisy", "-o", "noisy.zip")
    assert "Verified 2 runs" in cli("verify", "noisy.zip").stdout


def test_a_later_run_of_a_file_takes_the_place_of_its_format_1_runs(old_home, toys):
    toys.write_text(toys.read_text().replace("setting(1e-3", "setting(0.3"))
    cli("run", "-m", "./toys.py:Noisy", "-p", "poisson")
    assert {label: row["seeds"] for label, row in board_rows().items()} == {
        "noisy": "1",
        "raises": "1",
    }


@pytest.mark.parametrize(
    ("gain", "ranked"), [("", {"mine", "classical", "interpolation"}), (" * 1.01", {"mine"})]
)
def test_runs_on_a_users_problem_stay_ranked_only_if_it_is_unchanged(old_home, gain, ranked):
    text = (ROOT / "examples/my_problem.py").read_text()
    Path("fin.py").write_text(text.replace(".sol(at.x)[0]", f".sol(at.x)[0]{gain}"))
    cli("submit", "-m", "classical", "-o", "old.zip")
    verified = cli("verify", "old.zip", "-p", "fin.py:FIN", code=1 if gain else 0)
    assert ("have changed" in verified.stderr) == bool(gain)
    np.save("p.npy", np.ones((32, 101)))
    cli("score", "p.npy", "-p", "fin.py:FIN", "--name", "mine")
    assert set(board_errors(problem="fin")) == ranked


def test_a_solver_for_a_users_problem_still_solves(old_home):
    solver = load(old_home / "fin-solver.zip", problem=EXAMPLE_PROBLEM)
    assert solver({"base": 0.8, "q": 0.5, "epsilon": 0.1})[0] == pytest.approx(0.8, abs=1e-3)


def test_files_open_whole(stored):
    cli("add", DATA / "format1-submission.zip", DATA / "format1-run.npz")
    store = open_store()
    noisy, picky = store.records()
    assert [noisy.error.mean, picky.error.mean] == pytest.approx([1.0245e-3, 0.5], rel=1e-3)
    assert store.result(noisy).arrays["curve"].tolist() == [[1, 2], [2, 0.5]]
    assert len(picky.failures) == 34
    old = json.loads(np.load(DATA / "format1-run.npz")["record.json"])
    assert_kept(old, to_plain(read_result(DATA / "format1-run.npz").record))


def test_a_submission_of_mixed_code_is_added_whole_and_only_its_latest_counts(old_home):
    cli("submit", "-m", "noisy", "-o", "mixed.zip")
    rewrite("mixed.zip", "submission.json", lambda manifest: manifest.update(format=1))
    rewrite("mixed.zip", "record.json", lambda r: r.update(format=1, source_hash=str(r["seed"])))
    assert "different code" in cli("verify", "mixed.zip", code=1).stderr
    (old_home / "mlflow.db").unlink()
    assert "Added 2 runs" in cli("add", "mixed.zip").stdout
    assert board_rows()["noisy"]["seeds"] == "1"


def test_unsigned_submissions_that_were_added_are_told_apart_by_their_code():
    added = [made_up("m", p, 0.1, origin="submission", code=p) for p in ("ode1", "ode2")]
    assert {entry.label for entry in entries_of(added)} == {"m"}
    labels = [entry.label for entry in entries_of([*added, replace(added[0], code="other")])]
    assert sorted(labels) == ["m (submitted, 1)", "m (submitted, 1)", "m (submitted, 2)"]


def test_a_store_of_an_older_mlflow_is_backed_up_and_upgraded_once(home, toys):
    unpack("format1-home-mlflow-3.17.tar.xz", home)
    shutil.copy(home / "mlflow.db", "before.db")
    assert "Upgraded the store" in cli("run", "-m", "toys.py:Toy", "-p", "poisson").stderr
    assert set(board_rows()) == {"raises", "toy"}
    (backup,) = home.glob("mlflow.db.before-*")
    with closing(sqlite3.connect(backup)) as kept, closing(sqlite3.connect("before.db")) as old:
        assert list(kept.iterdump()) == list(old.iterdump())


@pytest.mark.slow
def test_a_store_of_a_newer_mlflow_is_left_as_it_is(stored, home):
    with closing(sqlite3.connect(home / "mlflow.db")) as connection, connection:
        connection.execute("UPDATE alembic_version SET version_num = 'future'")
    before = (home / "mlflow.db").read_bytes()
    assert "If a newer MLflow wrote it" in cli("leaderboard", code=1).stderr
    assert (home / "mlflow.db").read_bytes() == before
