"""`pipbench list`."""

from dataclasses import fields
from typing import Annotated

import typer

from pipbench.harness.cli.common import print_table, stdout_reserved
from pipbench.methods.registry import METHODS, get_method
from pipbench.methods.settings import as_text, defaults
from pipbench.problems.errors import InputError, choose
from pipbench.problems.registry import PROBLEMS, get_problem

REGISTRIES = {"problems": PROBLEMS, "methods": METHODS}


def list_names(
    what: Annotated[
        str | None, typer.Argument(help="problems, methods, matrix or settings.")
    ] = None,
    method: Annotated[
        str | None, typer.Option("--method", "-m", help="For matrix and settings.")
    ] = None,
    problem: Annotated[
        str | None, typer.Option("--problem", "-p", help="For matrix and settings.")
    ] = None,
) -> None:
    """List the problems and methods, which pairs run, or a method's settings."""
    if what is None:
        for number, name in enumerate(REGISTRIES):
            typer.echo("\n" * bool(number) + name.capitalize())
            print_table([(f"  {key}", x.summary) for key, x in REGISTRIES[name].entries().items()])
        return
    what = choose("list", what, [*REGISTRIES, "matrix", "settings"])
    if what == "matrix":
        _matrix(method, problem)
    elif what == "settings":
        _settings(method, problem)
    else:
        print_table([(name, entry.summary) for name, entry in REGISTRIES[what].entries().items()])


def _matrix(method: str | None, problem: str | None) -> None:
    with stdout_reserved():
        methods = [get_method(name) for name in ([method] if method else METHODS.entries())]
        problems = [get_problem(name) for name in ([problem] if problem else PROBLEMS.entries())]
        why = {(m.name, p.name): m.objection(p.equation) for m in methods for p in problems}
    rows = [["", *(p.name for p in problems)]]
    for m in methods:
        rows.append(
            [m.name, *("not-applicable" if why[m.name, p.name] else "runs" for p in problems)]
        )
    print_table(rows)
    reasons = [f"{m} on {p}: {reason}" for (m, p), reason in why.items() if reason]
    if reasons:
        typer.echo("\n" + "\n".join(reasons))


def _settings(method: str | None, problem: str | None) -> None:
    if method is None:
        raise InputError("Say whose settings to list, as in: pipbench list settings --method pil")
    with stdout_reserved():
        entry, name = get_method(method), get_problem(problem).name if problem else ""
    values = defaults(entry.Settings, entry.tuned, name, "standard")
    rows = [("Setting", f"Default on {name}" if name else "Default", "Range", "Meaning")]
    for item in fields(entry.Settings):
        low, high = item.metadata.get("range", (-float("inf"), float("inf")))
        bounds = f"{low:g} to {high:g}" if high - low < float("inf") else ""
        rows.append((item.name, as_text(values[item.name]), bounds, item.metadata.get("help", "")))
    print_table(rows)
