"""`pipbench check`."""

from collections.abc import Iterable
from itertools import islice
from typing import Annotated, Any

import typer

from pipbench.core.errors import InputError, canonical
from pipbench.harness.cli import common
from pipbench.methods.registry import METHODS, get_method
from pipbench.problems.registry import PROBLEMS, get_problem

FIRST_CHOICES = ("poisson", "burgers-sine", "reaction-diffusion")


def check(
    name: Annotated[str | None, typer.Argument(help="A method, or a problem.")] = None,
    problem: Annotated[
        str | None,
        typer.Option("--problem", "-p", help="Check the method on this problem; alone, check it."),
    ] = None,
) -> None:
    """Say what is wrong with a method or a problem. Uses the smoke budget, and logs nothing."""
    from pipbench.harness.running.conformance import check_method, check_problem
    from pipbench.harness.running.plan import make_plan
    from pipbench.problems import Problem

    with common.stdout_reserved():
        if name is not None and problem is None:
            found = PROBLEMS.load(name)[1] if ":" in name else None
            if isinstance(found, Problem) or canonical(name) in PROBLEMS.entries():
                name, problem = None, name
        if name is None:
            if problem is None:
                raise InputError(
                    f"Name a method or a problem, such as {next(iter(METHODS.built_in))}."
                )
            posed = get_problem(problem)
            subjects = {posed.name: check_problem(posed)}
        else:
            method = get_method(name)
            specs = [problem] if problem else dict.fromkeys([*FIRST_CHOICES, *PROBLEMS.built_in])
            problems = (p for p in map(get_problem, specs) if not method.objection(p.equation))
            subjects = {
                f"{method.name} on {p.name}": check_method(
                    make_plan(name, p, k=min(4, p.pool), budget="smoke")
                )
                for p in islice(problems, 2)
            }
            if not subjects:
                raise InputError(f"{method.name} applies to none of: {', '.join(specs)}.")
    faults = sum(_report(title, findings) for title, findings in subjects.items())
    typer.echo(f"{faults} failed." if faults else "All checks passed.")
    raise typer.Exit(1 if faults else 0)


def _report(title: str, findings: Iterable[Any]) -> int:
    typer.echo(title)
    with common.stdout_reserved():
        findings = list(findings)
    for check, fault in findings:
        typer.echo(f"  FAIL  {check}: {fault}" if fault else f"  ok    {check}")
    return sum(fault is not None for _, fault in findings)
