"""`pipbench submit`, `verify` and `add`."""

import tempfile
from operator import itemgetter
from pathlib import Path
from typing import Annotated, Any

import typer

from pipbench.core.errors import InputError, choose
from pipbench.harness.cli import common
from pipbench.leaderboard.render.units import error_text
from pipbench.methods.registry import get_method
from pipbench.problems.registry import PROBLEMS, get_problem


def submit(
    method: common.MethodOption,
    output: common.OutputOption,
    authors: Annotated[
        str | None, typer.Option("--authors", "--author", help="Who made it.")
    ] = None,
    notes: Annotated[str | None, typer.Option(help="Shown with the entry.")] = None,
    problems: Annotated[
        list[str] | None, typer.Option("--problem", "-p", help="Pack only these.")
    ] = None,
) -> None:
    """Pack the latest of each of a method's runs, failed ones too, into one file."""
    from pipbench.core.identity import latest
    from pipbench.harness.exchange.submission import write_submission
    from pipbench.harness.store.delivery import open_store

    common.check_output(output)
    name = common.name_of(method, get_method)
    store = open_store()
    own = [record for record in store.records() if record["origin"] != "submission"]
    name = choose("method with runs in this store:", name, dict.fromkeys(r["method"] for r in own))
    records = latest((record for record in own if record["method"] == name), "hardware")
    # By the latest run, or by the problem itself where it is registered.
    versions = {
        record["problem"]: record["problem_version"]
        for record in sorted(records, key=itemgetter("created"))
    }
    with common.stdout_reserved():
        versions |= {p: get_problem(p).edition for p in versions if p in PROBLEMS.entries()}
    wanted = [
        choose("problem with runs:", common.name_of(p, get_problem), versions)
        for p in problems or versions
    ]
    records = [record for record in records if record["problem"] in wanted]
    if outdated := [r for r in records if r["problem_version"] != versions[r["problem"]]]:
        typer.echo(f"Left out {_runs(len(outdated))} on earlier problem versions.", err=True)
        records = [record for record in records if record not in outdated]
    if not records:
        raise InputError(f"{name} has no runs on the current version of any problem.")
    write_submission(output, records, map(store.result, records), authors, notes)
    typer.echo(f"Packed {_runs(len(records))} of {name} into {output}.")


def verify(
    files: Annotated[list[Path], typer.Argument(help="Submissions or result files.")],
    problems: common.ExtraProblems = None,
) -> None:
    """Score a submission again from its predictions. Nothing in the file is run."""
    for path, records in verified_records(files, problems).items():
        rows: list[tuple[str, ...]] = [
            ("Method", "Problem", "K", "Seed", "Budget", "Status", "Mean error")
        ]
        for r in sorted(records, key=itemgetter("method", "problem", "k", "seed")):
            cells = [r[key] for key in ("method", "problem", "k", "seed", "budget", "status")]
            rows.append((*map(str, cells), error_text(r["error"]["mean"])))
        common.print_table(rows)
        typer.echo(f"Verified {_runs(len(records))} in {path}. Their times are self-reported.")


def verified_records(files: list[Path], problems: list[str] | None) -> dict[Path, list[Any]]:
    from pipbench.harness.exchange.submission import verified_results
    from pipbench.harness.exchange.verification import Verifier

    with common.stdout_reserved():
        verifier = Verifier(problems or [])
        return {
            path: [r.record for r in verified_results(path, verifier)] for path in _expanded(files)
        }


def add(
    files: Annotated[
        list[Path], typer.Argument(help="Submissions, result files or their folders.")
    ],
    problems: common.ExtraProblems = None,
) -> None:
    """Verify files, then put their runs into this store. If any is rejected, none is added."""
    from pipbench.core.result_file import write_result
    from pipbench.harness.exchange.submission import verified_results
    from pipbench.harness.exchange.verification import Verifier
    from pipbench.harness.store.delivery import open_store, outbox, writable

    with (
        common.stdout_reserved(),
        tempfile.TemporaryDirectory(dir=writable(outbox()), prefix=".") as held,
    ):
        verifier = Verifier(problems or [])
        paths = {
            result.record["id"]: write_result(result, Path(held))
            for file in _expanded(files)
            for result in verified_results(file, verifier)
        }
        store = open_store()
        new = paths.keys() - {record["id"] for record in store.records()}
        for run in new:
            paths[run].replace(outbox() / paths[run].name)
    open_store()
    typer.echo(f"Added {_runs(len(new))}; {len(paths) - len(new)} were in the store already.")


def _expanded(paths: list[Path]) -> list[Path]:
    found = []
    for path in paths:
        inside = sorted([*path.glob("*.npz"), *path.glob("*.zip")]) if path.is_dir() else [path]
        if not inside:
            raise InputError(f"{path} holds no result files or submissions.")
        found += inside
    return found


def _runs(count: int) -> str:
    return f"{count} run{'s' * (count != 1)}"
