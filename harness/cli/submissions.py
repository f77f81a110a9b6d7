"""`pipbench submit`, `verify` and `add`."""

import tempfile
from pathlib import Path
from typing import Annotated

import typer

from pipbench.core.errors import InputError, StoreError, choose, unknown
from pipbench.core.files import writable
from pipbench.core.identity import current, request_of
from pipbench.core.progress import tell
from pipbench.core.record import Record
from pipbench.harness.cli import common
from pipbench.harness.cli.selection import runs_of
from pipbench.leaderboard.render.units import error_text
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
    """Pack a method's runs that count, failed ones too, into one file."""
    from pipbench.harness.exchange.submission import write_submission
    from pipbench.harness.store.delivery import open_store

    common.check_output(output)
    store = open_store()
    own = [record for record in store.records() if record.origin != "submission"]
    if not (runs := runs_of(method, own)):
        raise unknown("method with runs in this store:", method, {r.method for r in own})
    versions = _current_versions(runs)
    wanted = [
        choose("problem with runs:", common.name_of(problem, get_problem), versions)
        for problem in problems or versions
    ]
    runs = [run for run in runs if run.problem in wanted]
    records = current(run for run in runs if run.problem_version == versions[run.problem])
    packed = set(map(request_of, records))
    left = {request_of(run): run for run in runs if request_of(run) not in packed}.values()
    outdated = sum(run.problem_version != versions[run.problem] for run in left)
    if outdated:
        tell(f"Left out {_runs(outdated)} on earlier problem versions.")
    if len(left) > outdated:
        tell(f"Left out {_runs(len(left) - outdated)} of the method's earlier code or settings.")
    if not records:
        raise InputError(f"{method} has no runs on the current version of any problem.")
    write_submission(output, records, map(store.result, records), authors, notes)
    typer.echo(f"Packed {_runs(len(records))} of {records[0].method} into {output}.")


def _current_versions(runs: list[Record]) -> dict[str, str]:
    """By the problem itself where it is built in, and otherwise by the latest run."""
    versions = {run.problem: run.problem_version for run in runs}
    return versions | {p: get_problem(p).edition for p in versions if p in PROBLEMS.built_in}


def verify(
    files: Annotated[list[Path], typer.Argument(help="Submissions or result files.")],
    problems: common.ExtraProblems = None,
) -> None:
    """Score a submission again from its predictions. Nothing in the file is run."""
    for path, records in verified_records(files, problems, strict=True).items():
        rows: list[tuple[str, ...]] = [
            ("Method", "Problem", "K", "Noise", "Seed", "Budget", "Status", "Mean error")
        ]
        for run in sorted(records, key=lambda run: (run.method, run.problem, run.k, run.seed)):
            cells = (
                run.method,
                run.problem,
                run.k,
                f"{run.noise:g}",
                run.seed,
                run.budget,
                run.status,
            )
            rows.append((*map(str, cells), error_text(run.error.mean)))
        common.print_table(rows)
        typer.echo(f"Verified {_runs(len(records))} in {path}. Their times are self-reported.")


def verified_records(
    files: list[Path], problems: list[str] | None, *, strict: bool = False
) -> dict[Path, list[Record]]:
    from pipbench.harness.exchange.submission import verified_results
    from pipbench.harness.exchange.verification import Verifier

    with common.stdout_reserved():
        verifier = Verifier(problems or [])
        return {
            path: [result.record for result in verified_results(path, verifier, strict=strict)]
            for path in _expanded(files)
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
    from pipbench.harness.store.delivery import open_store, outbox

    with (
        common.stdout_reserved(),
        tempfile.TemporaryDirectory(dir=writable(outbox()), prefix=".") as held,
    ):
        verifier = Verifier(problems or [])
        paths = {
            result.record.id: write_result(result, Path(held))
            for file in _expanded(files)
            for result in verified_results(file, verifier)
        }
        new = paths.keys() - {record.id for record in open_store().records()}
        sent = [paths[run].replace(outbox() / paths[run].name) for run in new]
        store = open_store()
        if waiting := sum(path.exists() for path in sent):
            raise StoreError(
                f"Added {len(new) - waiting} of {_runs(len(new))}. The next command that reaches "
                "the store logs the rest."
            )
        for references in verifier.known.values():
            store.carry_over(references)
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
    return "1 run" if count == 1 else f"{count} runs"
