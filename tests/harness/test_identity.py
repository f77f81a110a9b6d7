"""An entry is one piece of code on one problem."""

import shutil
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest
from support import PAPERS, board_errors, board_rows, cli, cli_json, rewrite

from pipbench.harness import fit, load, run
from pipbench.harness.exchange.submission import write_submission
from pipbench.harness.running.fitted import make_task
from pipbench.harness.running.measure import planned_record
from pipbench.harness.running.plan import make_plan
from pipbench.harness.running.references import References
from pipbench.harness.store.delivery import open_store
from pipbench.methods import Method
from pipbench.problems import InputError, get_problem
from pipbench.problems.statement import fingerprint

METHOD = """
import numpy as np
from pipbench.methods import Method

class MyMethod(Method):
    def fit(self, task):
        def solve(p, points):
            x = points[:, 0]
            return (1 + {error}) * (np.sin(p["omega1"] * x) + np.sin(p["omega2"] * x) - 0.1 * x)
        return solve
"""
PROBLEM = """
import numpy as np
from pipbench.problems import *

RATE = {rate}
PROBLEM = Problem(
    name="decay",
    equation=Equation(
        axes=[Axis("t", 0, 1, 21)],
        parameters=[Parameter("start", 1, 2)],
        linear=lambda u, at, p: {scale} * u.t + RATE * u.value,
        conditions=[Value("t", "low", lambda at, p: p.start)],
    ),
    solution=lambda at, p: p.start * np.exp(-RATE * at.t) * {slip},
    pool=6,
    test=8,
)
"""


def write(path, text):
    Path(path).parent.mkdir(exist_ok=True)
    Path(path).write_text(text)


def method_run(error, *seeds, file="m.py", options=()):
    write(file, METHOD.format(error=error))
    for seed in seeds or [0]:
        cli("run", "-m", f"{file}:MyMethod", "-p", "poisson", "--seed", seed, *options)


def problem(rate=1, scale=1, slip=1):
    write("decay.py", PROBLEM.format(rate=rate, scale=scale, slip=slip))
    return "decay.py:PROBLEM"


def code_of(method):
    return planned_record(make_plan(method, "poisson")).code


def test_seeds_of_earlier_code_leave_the_mean_and_the_submission(stored):
    method_run(1e-6, 0, 1, 2)
    method_run(1e-6, options=("--k", 4))
    method_run(0.3, 0)
    assert board_errors() == {"mymethod": pytest.approx(0.3)}
    assert board_rows(track="few-shot")["mymethod"]["marks"] == "earlier code"
    packed = cli("submit", "-m", "mymethod", "-o", "m.zip")
    assert "Left out 2 runs of the method's earlier code" in packed.stderr
    assert "Verified 2 runs" in cli("verify", "m.zip").stdout
    rows = cli_json("compare", "mymethod", "m.zip")["rows"]
    assert (rows[-1]["error_a"], rows[-1]["error_b"]) == pytest.approx((0.3, 0.3))

    store = open_store()
    mixed = store.records()[1:]
    write_submission(Path("mixed.zip"), mixed, map(store.result, mixed), None, None)
    for command in ("verify", "add"):
        assert "come from different code" in cli(command, "mixed.zip", code=1).stderr

    method_run(1e-6, 0)  # Going back to the earlier code brings its seeds back.
    assert board_rows()["mymethod"]["seeds"] == "3"


@pytest.mark.parametrize(
    ("authors", "errors"),
    [([None, None], [0.1, 0.2]), (["A", "B"], [0.1, 0.2]), (["A", "A"], [0.2])],
)
def test_a_submission_displaces_only_its_own_authors(
    stored, monkeypatch, blank_database, authors, errors
):
    for name, error, who in zip("ab", (0.1, 0.2), authors, strict=True):
        method_run(error)
        cli("submit", "-m", "mymethod", "-o", f"{name}.zip", *(["--authors", who] if who else []))
    monkeypatch.setenv("PIPBENCH_HOME", "other")
    Path("other").mkdir()
    shutil.copy(blank_database, "other")
    assert "Added 2 runs" in cli("add", "a.zip", "b.zip").stdout
    assert sorted(board_errors().values()) == pytest.approx(errors)


def test_two_files_with_one_class_name_are_two_entries(stored):
    method_run(0.1, file="a/m.py")
    method_run(0.2, file="b/m.py")
    method_run(0.3, file="a/m.py")
    assert board_errors() == pytest.approx({"mymethod (a/m.py)": 0.3, "mymethod (b/m.py)": 0.2})
    assert "Several methods" in cli("submit", "-m", "mymethod", "-o", "m.zip", code=2).stderr
    cli("submit", "-m", "b/m.py:MyMethod", "-o", "m.zip")
    (row,) = cli_json("compare", "./a/m.py:MyMethod", "m.zip")["rows"]
    assert (row["error_a"], row["error_b"]) == pytest.approx((0.3, 0.2))
    write("c.py", METHOD.format(error=0.4))
    assert "no runs of c.py" in cli("submit", "-m", "c.py:MyMethod", "-o", "m.zip", code=2).stderr


def test_a_moved_file_and_an_edited_comment_stay_one_entry(stored):
    method_run(0.1, 0)
    Path("m.py").unlink()
    method_run("0.1 # A comment.\n", 1, file="moved.py")
    assert {label: row["seeds"] for label, row in board_rows().items()} == {"mymethod": "2"}


def test_code_includes_local_imports_arguments_and_a_notebooks_cells(monkeypatch):
    write("m.py", "import identity_helper\n" + METHOD.format(error=0))
    digests = []
    for text in ("A = 1", "A = 2"):
        write("identity_helper.py", text)
        digests.append(code_of("m.py:MyMethod"))
    del sys.modules["identity_helper"]  # Until now, the second text was not the one running.
    digests.append(code_of("m.py:MyMethod"))

    class Sized(Method):
        def __init__(self, width=1):
            self.width, self.noise = width, np.random.rand()

        def fit(self, task): ...

    changed = Sized()
    changed.width = 3
    digests += [code_of(Sized), code_of(Sized(2)), code_of(changed)]
    assert code_of(Sized(2)) == digests[-2]

    def typed(error, gain):
        cell = {"__name__": "notebook", "GAIN": gain}
        exec(METHOD.format(error=f"{error} * GAIN"), cell)
        return code_of(cell["MyMethod"])

    digests += [typed(1, 1), typed(2, 1), typed(1, 2)]
    assert typed(1, 1) == digests[-3]
    assert len(set(digests)) == len(digests)


def test_an_edited_problem_is_a_new_version(stored):
    first = cli_json("run", "-m", "interpolation", "-p", problem())
    cli("submit", "-m", "interpolation", "-o", "old.zip")
    cli("verify", "old.zip", "-p", problem(rate="1.0  # The same."))
    second = cli_json("run", "-m", "classical", "-p", problem(rate=1.5))
    assert first["problem_version"] != second["problem_version"]
    assert list(board_errors(problem="decay")) == ["classical"]
    refusal = cli("verify", "old.zip", "-p", problem(rate=1.5), code=1).stderr
    assert "its equation or its solutions have changed" in refusal


@pytest.mark.parametrize(
    "edit", [{"rate": 1 + 1e-8}, {"scale": 2}, {"slip": 1.001}, {"slip": "(1 + (p.start > 1.9))"}]
)
def test_any_edit_of_the_equation_or_the_solutions_changes_the_version(edit):
    before = References(get_problem(problem())).version
    assert References(get_problem(problem(**edit))).version != before


def test_another_machines_rounding_is_not_another_version(monkeypatch):
    cli("run", "-m", "interpolation", "-p", problem(), "--out", "out")
    (file,) = Path("out").iterdir()
    rewrite(file, "record.json", lambda r: r.update(problem_version=r["problem_version"] + "0"))
    cli("verify", file, "-p", problem(slip=1 + 2e-16))
    assert not fingerprint.agree([1.0], [1.0 + 1e-9], 1e-15)


def test_a_solver_saved_for_an_equation_is_refused_for_an_edited_one():
    fit("interpolation", problem()).save("solver.zip")
    assert load("solver.zip", problem=problem())({"start": 1.5})[0] == pytest.approx(1.5)
    with pytest.raises(InputError, match="has changed since"):
        load("solver.zip", problem=problem(rate=2))


@pytest.mark.parametrize("name", PAPERS)
def test_the_built_in_problems_keep_their_versions(name):
    assert References(get_problem(name)).version == get_problem(name).edition


@pytest.mark.parametrize("name", ["poisson", "helmholtz"])
def test_a_task_holds_only_boundary_data(name):
    posed = get_problem(name)
    equation, vector = make_task(make_plan("classical", name)).equation, posed.instances("test")[0]
    instance, grid = equation.space.unpack(vector), posed.grid
    for holder in (*equation.conditions, *equation.faces):
        axis = holder.axis if isinstance(holder.axis, int) else "xy".index(holder.axis)
        nearest = grid.copy()
        nearest[:, axis] = np.where(grid[:, axis] <= 0, grid.min(), grid.max())
        values = holder.target(equation.domain.named(grid), equation.named(vector))
        assert np.allclose(values, posed.reference(instance, nearest), atol=1e-5)
        assert not np.allclose(values, posed.reference(instance), atol=0.1)


def test_no_absolute_path_reaches_a_page_or_a_submission(stored, toys, tmp_path):
    folder = tmp_path / "Unshown Folder"
    folder.mkdir()
    file = toys.rename(folder / "toys.py")
    cli("run", "-m", f"{file}:Raises", "-p", "poisson", code=1)
    assert run(f"{file}:Toy", "poisson")["status"] == "ok"
    cli("leaderboard", "-o", "site", "--no-published")
    cli("submit", "-m", "raises", "-o", "raises.zip")
    with zipfile.ZipFile("raises.zip") as archive:
        texts = [archive.read(name) for name in archive.namelist()]
    texts += [path.read_bytes() for path in Path("site").iterdir()]
    assert not any(word in text for text in texts for word in (b"Unshown", bytes(tmp_path)))
    assert "(toys.py, line" in Path("site/index.html").read_text()
