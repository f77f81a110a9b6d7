import os
import shutil
import tempfile
from pathlib import Path

import jax
import pytest
from hypothesis import settings
from support import TOYS, cli

from pipbench.harness.store import database
from pipbench.harness.store.connection import calling_mlflow
from pipbench.harness.store.delivery import open_store

os.environ["JAX_NUMPY_RANK_PROMOTION"] = "raise"
jax.config.update("jax_numpy_rank_promotion", "raise")
settings.register_profile("quick", max_examples=30, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def shared(tmp_path_factory):
    """A folder that all of xdist's workers see."""
    base = tmp_path_factory.getbasetemp()
    folder = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "shared"
    (folder / "references").mkdir(parents=True, exist_ok=True)
    return folder


@pytest.fixture(autouse=True)
def home(tmp_path, shared, monkeypatch):
    """Each test has its own folder, home and device locks. Only slow references are shared."""
    folder = tmp_path / "home"
    folder.mkdir()
    (folder / "references").symlink_to(shared / "references")
    monkeypatch.setenv("PIPBENCH_HOME", str(folder))
    for name in [name for name in os.environ if name.startswith("MLFLOW_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    return folder


@pytest.fixture(scope="session")
def blank_database(tmp_path_factory):
    path = tmp_path_factory.mktemp("blank") / "mlflow.db"
    with calling_mlflow(60):
        database.create(path)
    return path


@pytest.fixture
def stored(home, blank_database):
    """Gives the home a ready-made empty database, and returns a function that reads its runs."""
    shutil.copy(blank_database, home)
    return lambda: open_store().records()


@pytest.fixture
def toys():
    """Puts `toys.py`, with its quick methods, in the working folder."""
    return Path(shutil.copy(TOYS, "toys.py"))


@pytest.fixture
def submission(stored, toys):
    for seed in ("0", "1"):
        cli("run", "-m", "toys.py:Noisy", "-p", "poisson", "--seed", seed, "--budget", "smoke")
    cli("submit", "--method", "noisy", "-o", "noisy.zip", "--authors", "A group")
    return Path("noisy.zip")
