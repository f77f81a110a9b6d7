"""`uv run nox` runs the tests and the static checks; `uv run nox --list` shows the rest."""

import json
import shutil
import sys
import tempfile
from pathlib import Path

import nox

nox.options.sessions = ["lint", "types", "imports", "tests"]
nox.options.default_venv_backend = "none"  # `uv run` has already made the locked environment.

ROOT = Path(__file__).parent.resolve()
PYTHONS = ["3.11", "3.12"]
SMOKE_JOB = ["run", "--method", "pil", "--problem", "helmholtz", "--budget", "smoke", "--json"]
OFFLINE_PACKAGES = ["jax", "flax", "optax", "scipy", "typer"]


@nox.session
def lint(session: nox.Session) -> None:
    """Ruff's checks and formatting."""
    session.run("ruff", "check", ".")
    session.run("ruff", "format", "--check", ".")


@nox.session
def types(session: nox.Session) -> None:
    """Strict mypy on the package."""
    session.run("mypy")


@nox.session
def imports(session: nox.Session) -> None:
    """The rules on which folder may import which."""
    session.run("lint-imports", "--no-logo")


@nox.session
def tests(session: nox.Session) -> None:
    """The quick tests. Arguments after -- go to pytest."""
    _pytest(session, "not slow")


@nox.session
def slow(session: nox.Session) -> None:
    """The tests that train networks, or start servers and many processes."""
    _pytest(session, "slow")


def _pytest(session: nox.Session, marks: str) -> None:
    session.run(
        "pytest", "-q", "-p", "no:benchmark", "-m", marks, *(session.posargs or ["-n", "2"])
    )


def _wheel(session: nox.Session, folder: str) -> str:
    """Built from a source archive, so that nothing left in `build/` can get into it."""
    session.run("uv", "build", "-q", "--out-dir", folder, str(ROOT), external=True)
    return str(next(Path(folder).glob("*.whl")))


def _git_url(session: nox.Session, folder: str) -> str:
    """Of a new repository with HEAD's files, since uv cannot install from a shallow clone."""
    copy, author = Path(folder, "repository"), ["-c", "user.name=nox", "-c", "user.email=nox"]
    for command in (
        ["-C", str(ROOT), "archive", "-o", f"{copy}.zip", "HEAD"],
        ["init", "-q", str(copy)],
    ):
        session.run("git", *command, external=True)
    shutil.unpack_archive(f"{copy}.zip", copy)
    for command in (["add", "."], [*author, "commit", "-q", "--no-gpg-sign", "-m", "HEAD"]):
        session.run("git", "-C", str(copy), *command, external=True)
    return f"pipbench @ git+{copy.as_uri()}"


def _json_from(session: nox.Session, *arguments: str) -> dict[str, object]:
    output = session.run("pipbench", *arguments, silent=True, stderr=None)
    return dict(json.loads(str(output)))


@nox.session(python=PYTHONS, venv_backend="uv")
def install(session: nox.Session) -> None:
    """Installs a wheel, then HEAD from a git URL, and runs a smoke job outside the checkout."""
    with tempfile.TemporaryDirectory() as folder, session.chdir(folder):
        session.env["PIPBENCH_HOME"] = str(Path(folder, "home"))
        for source in (_wheel(session, folder), _git_url(session, folder)):
            session.install("-q", "--reinstall-package", "pipbench", source)
            if (status := _json_from(session, *SMOKE_JOB)["status"]) != "ok":
                session.error(f"The smoke job is {status}.")
        if "pil [published]" not in str(session.run("pipbench", "leaderboard", silent=True)):
            session.error("The published results are missing from the installed package.")


@nox.session(venv_backend="uv")
def offline(session: nox.Session) -> None:
    """Sweeps with only what an offline GPU node has, adds the files to a store from here, and
    rehearses `bench.gpu` on the CPU."""
    with tempfile.TemporaryDirectory() as folder, session.chdir(folder):
        session.env["PIPBENCH_HOME"] = str(Path(folder, "home"))
        session.install("-q", *OFFLINE_PACKAGES)
        session.install("-q", "--no-deps", _wheel(session, folder))
        suite = 'methods = ["pil", "classical"]\nproblems = "ode1"\nbudget = "smoke"\n'
        Path("suite.toml").write_text(suite)
        session.run("pipbench", "sweep", "suite.toml", "--out", "results")
        session.run("pipbench", "run", "-m", "classical", "-p", "poisson", "--out", "results")
        added = session.run(
            sys.executable, "-m", "pipbench.harness", "add", "results", silent=True, external=True
        )
        if "Added 3 runs" not in str(added):
            session.error(str(added))
        Path("suite.toml").write_text('methods = ["classical", "deeponet"]\nproblems = "poisson"\n')
        rehearsal = ["-m", "bench.gpu", "gpu.jsonl", "--device", "cpu", "--suite", "suite.toml"]
        session.run("python", *rehearsal, env={"PYTHONPATH": str(ROOT)})
        if len(Path("gpu.jsonl").read_text().splitlines()) != 2:
            session.error("The rehearsal of bench.gpu did not make both runs.")


@nox.session
def bench(session: nox.Session) -> None:
    """The pytest-benchmark suite. With `-- --benchmark-disable`, each runs once, untimed."""
    session.run("pytest", "-q", "bench", *session.posargs)


@nox.session
def accuracy(session: nox.Session) -> None:
    """Smoke-budget errors on `papers` against committed values; `-- --update` rewrites them."""
    session.run("python", "-m", "bench.accuracy", *session.posargs)


@nox.session
def regress(session: nox.Session) -> None:
    """`-- BASE`: fails if the working tree is slower or less accurate than that revision."""
    session.run("python", "-m", "bench.regress", *session.posargs)


@nox.session
def submissions(session: nox.Session) -> None:
    """Verifies every file in submissions/."""
    if files := sorted(map(str, ROOT.glob("submissions/*.zip"))):
        session.run("pipbench", "verify", *files)
    else:
        session.log("There are no submissions.")


@nox.session
def page(session: nox.Session) -> None:
    """Builds the leaderboard of submissions/ and the published results into build/site."""
    with tempfile.TemporaryDirectory() as home:
        session.env.update(PIPBENCH_HOME=home, MLFLOW_TRACKING_URI="")
        if files := sorted(map(str, ROOT.glob("submissions/*.zip"))):
            session.run("pipbench", "add", *files)
        session.run("pipbench", "leaderboard", "-o", "build/site")


@nox.session
def workflows(session: nox.Session) -> None:
    """Checks the GitHub Actions workflows. Needs actionlint on the PATH."""
    session.run("actionlint", external=True)


def _install_with_torch(session: nox.Session) -> None:
    project = nox.project.load_toml("pyproject.toml")
    session.install("-q", "torch==2.13.0", "hypothesis", "pytest")
    session.install("-q", *nox.project.dependency_groups(project, "peers", "torch-peers"))
    with tempfile.TemporaryDirectory() as folder:
        session.install("-q", _wheel(session, folder))


@nox.session(venv_backend="venv")
def races(session: nox.Session) -> None:
    """Speed ratios against the peers, in an environment with PyTorch. Name races after --."""
    _install_with_torch(session)
    session.run("python", "-m", "bench.races", *session.posargs)


@nox.session(venv_backend="venv")
def torch(session: nox.Session) -> None:
    """The tests that need PyTorch; with `-- races`, the operators against their peers."""
    _install_with_torch(session)
    if session.posargs == ["races"]:
        session.run("python", "-m", "bench.operators")
    else:
        session.run("pytest", "-q", "tests/methods/test_with_torch.py", *session.posargs)
