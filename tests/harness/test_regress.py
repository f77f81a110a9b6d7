"""The gate end to end, on accuracy alone: a time threshold of a million keeps the clock out."""

import subprocess
from pathlib import Path

import pytest
from support import cli

from pipbench.harness.store.delivery import open_store

GATE = ("regress", "HEAD", "--problem", "poisson", "--time-threshold", 1e6, "--no-fit")
METHOD = """
from toys import Toy, exact
from gate_helper import GAIN

class Mine(Toy):
    def solve(self, p, points):
        return GAIN * exact(p, points)
"""


def git(*arguments):
    identity = [
        "-c",
        "user.name=test",
        "-c",
        "user.email=test@example.org",
        "-c",
        "commit.gpgsign=false",
    ]
    return subprocess.check_output(["git", *identity, *arguments], text=True).strip()


@pytest.fixture
def repository(stored, toys, monkeypatch):
    Path("repository").mkdir()
    toys.rename("repository/toys.py")
    monkeypatch.chdir("repository")
    Path("mine.py").write_text(METHOD)
    Path("gate_helper.py").write_text("GAIN = 1.001\n")
    git("init", "-q")
    git("add", ".")
    git("commit", "-qm", "Start")


def test_a_loss_of_accuracy_in_a_local_import_fails_and_enters_the_history(repository):
    Path("gate_helper.py").write_text("GAIN = 1.01\n")
    result = cli(
        *GATE, "--method", f"{Path.cwd()}/mine.py:Mine", "--summary", "../summary.md", code=1
    )
    assert f"The base, {git('rev-parse', 'HEAD')}, imported its own mine.py" in result.stdout
    assert "| 1.00e-03 | 1.00e-02 | less accurate |" in Path("../summary.md").read_text()
    old, new = (checkpoint.benchmarks[0] for checkpoint in open_store().history())
    assert (new.name, old.regressed, new.regressed) == ("mine on poisson, batched", [], ["error"])
    assert git("status", "--porcelain", "--untracked-files=no") == "M gate_helper.py"


@pytest.mark.slow
def test_an_unchanged_module_passes(repository):
    assert "The gate passes" in cli(*GATE, "--method", "mine:Mine", "--fit").stdout


@pytest.mark.slow
def test_what_cannot_be_compared_does_not_pass(repository):
    Path("later.py").write_text(METHOD)
    assert "no file" in cli(*GATE, "--method", "later.py:Mine", code=1).stdout
    assert (
        "no commit"
        in cli("regress", "nowhere", "-m", "mine.py:Mine", "-p", "poisson", code=2).stderr
    )
    assert "not imported from this repository" in cli(*GATE, "-m", "interpolation", code=2).stderr


def test_no_side_is_timed_on_an_instance_that_it_has_seen_or_holds_the_whole_card(repository):
    """This solver crashes the gate if it meets an instance twice, but for those that are scored."""
    Path("mine.py").write_text("""
import os
from toys import Toy, exact

class Mine(Toy):
    def fit(self, task):
        assert os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] == "false"
        self.seen = set()
        return self.solve

    def solve(self, p, points):
        assert p["omega1"] not in self.seen
        self.seen.add(p["omega1"])
        return exact(p, points)
""")
    git("commit", "-qam", "Remember")
    assert "The gate passes: 2 no change" in cli(*GATE, "--method", "mine.py:Mine").stdout
