import io
import shutil
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from support import DATA, EXAMPLE_PROBLEM, cli, cli_json, rewrite

from bench.stores import multiply_runs
from pipbench.core import archives
from pipbench.harness.store.delivery import open_store


@pytest.fixture
def fixture():
    return Path(shutil.copy(DATA / "format1-submission.zip", "entry.zip"))


def test_a_submission_travels_to_another_store_and_is_added_once(
    submission, stored, blank_database, monkeypatch
):
    sent = stored()
    assert "Added 0 runs" in cli("add", submission).stdout
    Path("other").mkdir()
    shutil.copy(blank_database, "other")
    monkeypatch.setenv("PIPBENCH_HOME", "other")
    assert "Verified 2 runs" in cli("verify", submission).stdout
    assert "Added 2 runs" in cli("add", submission, submission).stdout
    assert "Added 0 runs" in cli("add", submission).stdout
    assert [r.error for r in stored()] == [r.error for r in sent]
    assert {(r.origin, r.authors) for r in stored()} == {("submission", "A group")}


def test_only_the_latest_try_is_packed(submission):
    again = cli_json("run", "-m", "toys.py:Noisy", "-p", "poisson", "--budget", "smoke")
    assert "Packed 2 runs" in cli("submit", "-m", "toys.py:Noisy", "-o", submission).stdout
    with zipfile.ZipFile(submission) as archive:
        assert f"runs/{again['id']}/record.json" in archive.namelist()


def test_runs_on_an_earlier_problem_version_are_not_packed(submission, stored, home):
    multiply_runs([replace(stored()[0], problem_version="0-old")])
    result = cli("submit", "-m", "noisy", "-o", submission)
    assert "Left out 1 run" in result.stderr
    assert "Packed 2 runs" in result.stdout


def drop_last(record):
    record["instances"].pop()
    record["error"]["per_instance"].pop()


@pytest.mark.parametrize(
    ("suffix", "change", "code", "message"),
    [
        ("record.json", lambda r: r["error"].update(mean=1e-9), 1, "error.mean was edited"),
        ("record.json", lambda r: r["error"].update(off_grid=1e-9), 1, "error.off_grid was edited"),
        (
            "record.json",
            lambda r: r["error"]["per_instance"].reverse(),
            1,
            "per_instance was edited",
        ),
        ("record.json", lambda r: r.update(failed_instances=3), 1, "failed_instances was edited"),
        ("record.json", drop_last, 1, "missing or misplaced instances, such as [67]"),
        ("record.json", lambda r: r.update(problem_version="0-x"), 1, "problem version 0-x"),
        ("record.json", lambda r: r.update(k=4), 1, "labelled instances"),
        ("record.json", lambda r: r.update(problem="toys.py:Toy"), 2, "not valid at 'problem'"),
        ("record.json", lambda r: r["seconds"].update(fit=float("nan")), 2, "seconds.fit"),
        ("record.json", lambda r: r.pop("error"), 2, "not valid at 'error'"),
        ("submission.json", lambda m: m.update(format=3), 2, "has format 3"),
        ("submission.json", lambda m: m["runs"].append("0" * 32), 2, "has no runs/000"),
        ("/predictions.npy", lambda a: a * 1.01, 1, "was edited"),
        ("/predictions.npy", lambda a: a[:-1], 1, "missing instances"),
        ("/predictions.npy", lambda a: np.array([print], dtype=object), 2, "holds object values"),
    ],
)
def test_tampering_is_rejected_with_its_cause(fixture, suffix, change, code, message):
    rewrite(fixture, suffix, change)
    assert message in cli("verify", fixture, code=code).stderr


def test_one_rejected_file_adds_nothing(stored, fixture):
    rewrite(fixture, "record.json", lambda r: r["error"].update(mean=1e-9))
    cli("add", DATA / "format1-run.npz", fixture, code=1)
    assert stored() == []


def test_truncated_oversized_and_escaping_archives_are_refused(fixture, monkeypatch):
    whole = fixture.read_bytes()
    for content in (whole[: len(whole) // 2], b"", whole[:9000] + b"\0" * 99 + whole[9099:]):
        fixture.write_bytes(content)
        assert "truncated, damaged" in cli("verify", fixture, code=2).stderr
    for name in ("../escape", "/escape", "..\\escape"):
        fixture.write_bytes(whole)
        with zipfile.ZipFile(fixture, "a") as archive:
            archive.writestr(zipfile.ZipInfo(name), "")
        assert "escapes the archive" in cli("verify", fixture, code=2).stderr
    with zipfile.ZipFile(fixture, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("zeros", bytes(10**6))
    monkeypatch.setattr(archives, "MOST_BYTES", 10**5)
    assert "unpacking to over the limit" in cli("verify", fixture, code=2).stderr


def test_an_array_header_cannot_claim_more_than_the_file_holds():
    header = {"descr": "<f8", "fortran_order": False, "shape": (10**6, 10**6)}
    np.lib.format.write_array_header_1_0(buffer := io.BytesIO(), header)
    Path("huge.npy").write_bytes(buffer.getvalue())
    assert "too short" in cli("score", "huge.npy", "-p", "poisson", "--name", "x", code=2).stderr


def test_a_users_problem_is_loaded_only_when_the_verifier_names_it():
    cli("run", "-m", "interpolation", "-p", EXAMPLE_PROBLEM, "--budget", "smoke", "--out", "out")
    assert "fin is not registered" in cli("verify", "out", code=1).stderr
    assert "Verified 1 run" in cli("verify", "out", "--problem", EXAMPLE_PROBLEM).stdout


def test_compare_takes_files_names_and_run_ids(submission, stored):
    worse = cli_json("run", "-m", "toys.py:Toy", "-p", "poisson", "--budget", "smoke")
    store = open_store()
    mlflow_id = store.records() and store.run_ids[stored()[0].id]
    for a, b in (
        (submission, "TOY"),
        ("noisy", worse["id"][:8]),
        (mlflow_id, "toys.py:Toy"),
    ):
        (row,) = cli_json("compare", a, b)["rows"]
        assert (row["verdict"], round(row["ratio"])) == ("worse", 10)
    assert "| worse |" in cli("compare", "noisy", "toy", "--markdown").stdout
    assert "less accurate" in cli("compare", "noisy", "toy", "--fail-on-regression", code=1).stderr
    cli("compare", submission, submission, "--fail-on-regression")
    assert "Did you mean 'noisy'" in cli("compare", "nosy", "toy", code=2).stderr
