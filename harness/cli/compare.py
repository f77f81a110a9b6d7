"""`pipbench compare`."""

from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Annotated, Any

import typer

from pipbench.core.errors import InputError, canonical, choose, unknown
from pipbench.core.record import Record
from pipbench.harness.cli import common
from pipbench.harness.cli.selection import runs_of
from pipbench.harness.cli.submissions import verified_records
from pipbench.leaderboard.render.markup import markdown_table, markdown_text, one_line
from pipbench.methods.registry import METHODS

Stored = Callable[[], tuple[list[Record], dict[str, str]]]

SHORTEST_ID = 6
ONLY_PUBLISHED = "@published"
_SIDE = "a submission, a result file or folder, a run id, a method's name or NAME@published"


def compare(
    a: Annotated[str, typer.Argument(help=f"The baseline: {_SIDE}.")],
    b: Annotated[str, typer.Argument(help="What is judged against it.")],
    fail_on_regression: Annotated[
        bool,
        typer.Option(
            "--fail-on-regression", help="Exit 1 if B is less accurate, slower or missing."
        ),
    ] = False,
    as_json: common.JsonOption = False,
    as_markdown: Annotated[bool, typer.Option("--markdown", help="Print Markdown.")] = False,
    problems: common.ExtraProblems = None,
    published: common.PublishedOption = True,
) -> None:
    """Say on each problem whether B is better than A, worse, or not clearly different."""
    from pipbench.leaderboard.ranking.comparison import compare_records, comparison_table

    stored = cache(_stored)
    sides = [_records(side, stored, problems) for side in (a, b)]
    # A gate must not pass on a published result in the place of a run that has gone missing.
    if published and not fail_on_regression:
        sides = [found + _published(side, found) for side, found in zip((a, b), sides, strict=True)]
    for side, found in zip((a, b), sides, strict=True):
        if not found:
            raise InputError(
                f"The store has no runs of {side}. For its published ones, write "
                f"{canonical(side)}{ONLY_PUBLISHED}."
            )
    comparison: dict[str, Any] = {"a": a, "b": b} | compare_records(
        sides[0], sides[1], fail_on_regression
    )
    lines = [
        f"Only {side} ran: {'; '.join(comparison[key])}"
        for side, key in (("A", "only_a"), ("B", "only_b"))
        if comparison[key]
    ]
    if any("one seed" in row["notes"] for row in comparison["rows"]):
        lines.append("With one seed, a verdict is on these two trained models, not on the methods.")
    if as_json:
        common.print_json(comparison)
    elif as_markdown:
        typer.echo(markdown_text(f"A is {a}, and B is {b}.") + "\n")
        typer.echo(
            "\n\n".join(
                [markdown_table(comparison_table(comparison)).strip(), *map(markdown_text, lines)]
            )
        )
    else:
        typer.echo(f"A is {a}, and B is {b}. Ratios are B over A.\n")
        common.print_table(comparison_table(comparison))
        typer.echo("".join(f"\n{one_line(line)}" for line in lines))
    if not comparison["rows"]:
        raise InputError("A and B have no problem, version, budget and K in common.")
    if fail_on_regression:
        _gate(comparison)


def _gate(comparison: dict[str, Any]) -> None:
    faults = [
        f"B did not run {name}" for name in comparison["only_a"] if "not-applicable" not in name
    ]
    for row in comparison["rows"]:
        name = " on ".join(filter(None, [row["method"], row["problem"]]))
        if row["time_verdict"] in (None, "too noisy"):
            why = "are too noisy" if row["time_verdict"] else "cannot be compared"
            typer.echo(f"{name} is gated on accuracy alone: its times {why}.", err=True)
        if row["regression"]:
            how = "less accurate" if row["error_gate"] == "regression" else "slower"
            faults.append(f"B is {how}: {name}")
    typer.echo(f"Regression: {'; '.join(faults)}." if faults else "No regression.", err=True)
    raise typer.Exit(1 if faults else 0)


def _stored() -> tuple[list[Record], dict[str, str]]:
    """The store's records, and MLflow's id for each."""
    from pipbench.harness.store.delivery import open_store

    store = open_store()
    return store.records(), store.run_ids


def _published(side: str, found: list[Record]) -> list[Record]:
    """What is published under a method's name, unless `found` is someone else's of that name."""
    from pipbench.leaderboard.published import read_records

    name = canonical(side)
    if name not in METHODS.built_in or any(record.origin == "submission" for record in found):
        return []
    return [record for record in read_records() if record.method == name]


def _records(side: str, stored: Stored, problems: list[str] | None) -> list[Record]:
    """Empty only for a built-in method that the store has no runs of."""
    if canonical(side).endswith(ONLY_PUBLISHED):
        name = canonical(side).removesuffix(ONLY_PUBLISHED)
        return _published(choose("published method", name, METHODS.built_in), [])
    path = Path(side)
    is_source = ":" in side and not path.exists()
    is_path = path.is_file() or any(path.glob("*.npz")) or path.suffix in (".zip", ".npz")
    if not is_source and (is_path or "/" in side):
        return [record for found in verified_records([path], problems).values() for record in found]
    records, run_ids = stored()
    if (named := runs_of(side, records)) or is_source or canonical(side) in METHODS.built_in:
        return named
    start = side.lower()
    matches = [r for r in records if r.id.startswith(start) or run_ids[r.id].startswith(start)]
    if len(side) >= SHORTEST_ID and matches:
        if len(matches) > 1:
            raise InputError(f"Several run ids start with {side}.")
        return matches
    names = dict.fromkeys([*(record.method for record in records), *METHODS.built_in])
    raise unknown("file, run id or method", side, names)
