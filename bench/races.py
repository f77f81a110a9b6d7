"""Speed ratios, each measured side by side in one process.

python -m bench.races [literal] [descent] [odes] [burgers] [classical] [untrained] [fastlsq] [pinn]
"""

import sys
from collections.abc import Mapping
from functools import cache
from typing import Any

import jax
import numpy as np

from bench import peers
from bench.literal import literal_solver
from bench.timing import Solve, Timing, side_by_side
from pipbench.harness import fit
from pipbench.harness.running.devices import find_device
from pipbench.harness.running.environment import hardware_name
from pipbench.harness.running.fitted import Fitted
from pipbench.harness.running.scoring import relative_errors
from pipbench.harness.running.timing import stopwatch
from pipbench.harness.sweep.suite import read_suite
from pipbench.leaderboard.ranking.cost import MEASURES, Point, pareto, time_at
from pipbench.methods.contract.settings import as_text
from pipbench.problems import get_problem

COARSE_ODE = {"cut": 2e-8, "tolerance": 3e-6, "misfit": 1e-4}
"""`pil-newton`'s accuracy setting for an error just under 1e-6, chosen on the validation split."""


@cache
def trained(method: str, problem: str) -> tuple[Fitted, float]:
    """At its defaults, with the seconds that training took, less compilation."""
    get_problem(problem).labels("pool")
    with stopwatch() as watch:
        return watch.time(fit, method, problem)


def defaults(problem: str, *methods: str) -> dict[str, Solve]:
    return {method: trained(method, problem)[0].batch for method in methods}


def classical_curve(problem: str) -> dict[str, Solve]:
    ladder = [r.settings for r in read_suite("work-precision") if r.problem == problem]
    names = [" ".join(["classical", *map(as_text, own.values())]) for own in ladder]
    solvers = [fit("classical", problem, settings=own).batch for own in ladder]
    return dict(zip(names, solvers, strict=True))


def report(timings: Mapping[str, Timing], ours: str, theirs: str) -> None:
    """`theirs` starts the names of a family of points, which is read at the error of `ours`."""
    own, ratios = timings[ours], []
    for measure in MEASURES:
        family = [t for name, t in timings.items() if name.startswith(theirs) and name != ours]
        curve = pareto(Point(getattr(t, measure), t.error) for t in family)
        seconds = time_at(curve, own.error) or curve[-1].seconds
        ratios.append(f"{measure} {seconds / getattr(own, measure):.3g}")
    reach = "" if curve[-1].error <= own.error else f", which reaches only {curve[-1].error:.1e}"
    print(f"{ours} at {own.error:.1e} against {theirs}{reach}. Times faster: {', '.join(ratios)}\n")


def literal() -> None:
    for name in ("helmholtz", "burgers-sine"):
        problem, ours = get_problem(name), trained("pil", name)[0]
        theirs = literal_solver(ours)
        report(side_by_side(problem, {"pil": ours.batch, "literal": theirs}, 8), "pil", "literal")
        instances = [problem.equation.space.unpack(v) for v in problem.instances("test")[:8]]
        gap = relative_errors(theirs(instances), ours.batch(instances)).max()
        print(f"Their answers differ by at most {gap:.1e}.\n")


def descent() -> None:
    for name in ("ode1", "ode2", "reaction-diffusion"):
        timings = side_by_side(
            get_problem(name), defaults(name, "cheb-otl", "gd-head", "pil-newton")
        )
        report(timings, "cheb-otl", "gd-head")
        report(timings, "pil-newton", "cheb-otl")


def odes() -> None:
    ladder = {"Tsit5": (1e-5, 1e-6, 1e-7, 1e-10), "Dopri8": (1e-6, 1e-8, 1e-12)}
    for problem in map(get_problem, ("ode1", "ode2")):
        solvers = defaults(problem.name, "pil-newton") | classical_curve(problem.name)
        solvers["pil-newton, coarse"] = fit("pil-newton", problem, settings=COARSE_ODE).batch
        for scheme, tolerances in ladder.items():
            solvers |= {
                f"diffrax {scheme} {t:g}": peers.diffrax_solver(problem, scheme, t)
                for t in tolerances
            }
        timings = side_by_side(problem, solvers)
        report(timings, "classical", "diffrax")
        for rival in ("diffrax", "classical"):
            report(timings, "pil-newton, coarse", rival)
        report(timings, "pil-newton", "classical")


def burgers() -> None:
    ladders: dict[str, Any] = {
        "burgers-sine": [(384, 2), (512, 3), (768, 4), (1024, 6)],
        "burgers-family": [(128, 3), (192, 5), (256, 12), (384, 28)],
    }
    for name, ladder in ladders.items():
        problem = get_problem(name)
        solvers = classical_curve(name)
        solvers |= {f"exponax {n},{m}": peers.exponax_solver(problem, n, m) for n, m in ladder}
        if name == "burgers-sine":
            solvers |= defaults(name, "pil-newton") | {
                "pil, trained": trained("pil", name)[0].batch
            }
        timings = side_by_side(problem, solvers, 60)
        report(timings, "classical 0.0001", "exponax")
        for rival in ("pil,", "exponax") if "pil-newton" in timings else ():
            report(timings, "pil-newton", rival)
    seconds = [f"{m} {trained(m, 'burgers-sine')[1]:.1f} s" for m in ("pil", "pil-newton")]
    print(f"Training and set-up on burgers-sine: {', '.join(seconds)}\n")


def classical() -> None:
    for name in ("poisson", "helmholtz", "reaction-diffusion"):
        solvers = defaults(name, "pil-newton") | classical_curve(name)
        report(side_by_side(get_problem(name), solvers), "pil-newton", "classical")


def untrained() -> None:
    """What the offline stage adds, where the head has a table."""
    for name in ("poisson", "helmholtz", "burgers-sine", "ode1", "ode2", "reaction-diffusion"):
        bare = fit("pil-newton", name, settings={"samples": 0, "focus": 0, "misfit": 1})
        side_by_side(get_problem(name), defaults(name, "pil-newton") | {"untrained": bare.batch})


def fastlsq() -> None:
    problem = get_problem("helmholtz")
    solvers = {f"FastLSQ {n}": peers.fastlsq_helmholtz(problem, n) for n in (1000, 1500, 2000)}
    report(
        side_by_side(problem, solvers | defaults("helmholtz", "pil-newton")),
        "pil-newton",
        "FastLSQ",
    )


def pinn() -> None:
    problem, p = get_problem("burgers-sine"), {"gamma": 0.01 / np.pi}
    solvers = {
        "pinn": fit("pinn", problem),
        "DeepXDE": lambda p: peers.deepxde_burgers(problem, **p),
    }
    for name, solve in solvers.items():
        with stopwatch() as watch:
            values, seconds = watch.time(solve, p)
        error = relative_errors(values[None], problem.reference(p)[None])[0]
        print(f"{name} at gamma = 0.01/pi: error {error:.1e} in {seconds:.0f} s\n")


if __name__ == "__main__":
    races = {
        f.__name__: f
        for f in (literal, descent, odes, burgers, classical, untrained, fastlsq, pinn)
    }
    print(f"On {hardware_name(find_device(None))}\n")
    with jax.enable_x64(True):
        for race in sys.argv[1:] or races:
            races[race]()
