import shutil
import subprocess
import sys

import numpy as np
import pytest
from support import DATA, instances, relative, rewrite

from pipbench.harness import fit, load
from pipbench.problems import InputError, get_problem

INSTANCE = {"omega1": 0.3, "omega2": 1.7}


def test_another_process_gets_identical_answers():
    solver = fit("pil-newton", "poisson")
    solver.save("solver.zip")
    script = f"""
import numpy as np
from pipbench.harness import load
np.save("answer.npy", load("solver.zip")({INSTANCE}))
"""
    subprocess.run([sys.executable, "-c", script], check=True)
    assert np.array_equal(np.load("answer.npy"), solver(INSTANCE))


def test_a_format_1_solver_still_solves():
    values = load(DATA / "format1-solver.zip")(INSTANCE)
    assert relative(values, get_problem("poisson").reference(INSTANCE)) < 1e-10


@pytest.mark.parametrize("name", ["slab", "fourier"])
def test_format_1_solvers_of_burgers_equation_give_the_answers_that_they_gave(name):
    """`pil-newton`'s slabs and `classical`'s Fourier modes, with what 0.2.0 computed from them."""
    problem, solver = get_problem("burgers-family"), load(DATA / f"format1-{name}-solver.zip")
    before = np.load(DATA / "format1-burgers-answers.npz")[name]
    assert solver.plan.method.name == "classical"
    assert relative(solver(instances(problem, 1)[0]), before) < 1e-10


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format": 3}, "has format 3"),
        ({"problem_version": "0-old"}, "version 0-old"),
        ({"method": "toys.py:Toy"}, "A method's name has"),
        ({"settings": None}, "no valid 'settings'"),
    ],
)
def test_a_file_that_does_not_fit_is_refused_and_never_loads_code(toys, change, message):
    rewrite(
        shutil.copy(DATA / "format1-solver.zip", "s.zip"), "solver.json", lambda h: h.update(change)
    )
    with pytest.raises(InputError, match=message):
        load("s.zip")


def test_a_plain_function_cannot_be_saved(toys):
    with pytest.raises(InputError, match="Saveable"):
        fit("toys.py:Toy", "poisson").save("solver.zip")
