"""`pipbench list`."""

from collections.abc import Callable
from dataclasses import fields
from typing import Annotated

import typer

from pipbench.core.errors import InputError, choose
from pipbench.harness.cli.common import print_table, stdout_reserved
from pipbench.harness.sweep.suite import SUITES
from pipbench.methods.contract.settings import as_text
from pipbench.methods.registry import METHODS, get_method
from pipbench.problems.registry import PROBLEMS, get_problem

NAMES: dict[str, Callable[[], dict[str, str]]] = {
    "problems": PROBLEMS.summaries,
    "methods": METHODS.summaries,
    "suites": lambda: SUITES,
}


def list_names(
    what: Annotated[
        str | None, typer.Argument(help="problems, methods, suites, matrix or settings.")
    ] = None,
    method: Annotated[
        str | None, typer.Option("--method", "-m", help="For matrix and settings.")
    ] = None,
    problem: Annotated[
        str | None, typer.Option("--problem", "-p", help="For matrix and settings.")
    ] = None,
) -> None:
    """List the problems, methods and suites, which pairs run, or a method's settings."""
    if what is None:
        for number, (title, names) in enumerate(NAMES.items()):
            typer.echo("\n" * bool(number) + title.capitalize())
            print_table([(f"  {name}", summary) for name, summary in names().items()])
        return
    what = choose("list", what, [*NAMES, "matrix", "settings"])
    if what == "matrix":
        _matrix(method, problem)
    elif what == "settings":
        _settings(method, problem)
    else:
        print_table(list(NAMES[what]().items()))


def _matrix(method: str | None, problem: str | None) -> None:
    with stdout_reserved():
        methods = [get_method(name) for name in ([method] if method else METHODS.entries())]
        problems = [get_problem(name) for name in ([problem] if problem else PROBLEMS.entries())]
        why = {(m.name, p.name): m.why_not(p.equation) for m in methods for p in problems}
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
    values = entry.defaults(name, "standard")
    rows = [("Setting", f"Default on {name}" if name else "Default", "Range", "Meaning")]
    for item in fields(entry.Settings):
        low, high = item.metadata.get("range", (-float("inf"), float("inf")))
        bounds = f"{low:g} to {high:g}" if high - low < float("inf") else ""
        rows.append((item.name, as_text(values[item.name]), bounds, item.metadata.get("help", "")))
    print_table(rows)
