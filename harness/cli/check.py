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
    from pipbench.harness.checking.methods import check_method
    from pipbench.harness.checking.problems import check_problem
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
            problems = (p for p in map(get_problem, specs) if not method.why_not(p.equation))
            subjects = {
                f"{method.name} on {p.name}": check_method(
                    make_plan(name, p, k=min(4, p.pool), budget="smoke")
                )
                for p in islice(problems, 2)
            }
            if not subjects:
                raise InputError(f"{method.name} applies to none of: {', '.join(specs)}.")
    findings = [finding for title, own in subjects.items() for finding in _report(title, own)]
    faults, gaps = sum(bool(f.fault) for f in findings), sum(bool(f.gap) for f in findings)
    if faults:
        typer.echo(f"{faults} failed.")
        raise typer.Exit(1)
    typer.echo(
        f"None failed, but {gaps} could not be made in full." if gaps else "All checks passed."
    )


def _report(title: str, findings: Iterable[Any]) -> list[Any]:
    typer.echo(title)
    with common.stdout_reserved():
        findings = list(findings)
    for check, fault, gap in findings:
        if fault or gap:
            typer.echo(f"  {'FAIL' if fault else 'open'}  {check}: {fault or gap}")
        else:
            typer.echo(f"  ok    {check}")
    return findings
