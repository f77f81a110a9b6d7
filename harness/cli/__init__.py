"""The `pipbench` command. Each command imports what it needs when it runs, so help is instant."""

import os
from collections.abc import Callable

import typer

from pipbench.harness.cli import (
    check,
    compare,
    leaderboard,
    listing,
    outside,
    regress,
    run,
    submissions,
    sweep,
    tune,
)
from pipbench.harness.cli.common import reporting
from pipbench.harness.tuning import tune_own_process

app = typer.Typer(
    help="Rank methods that learn from a few solved differential equations to solve new ones.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

COMMANDS: dict[str, Callable[..., None]] = {
    "run": run.run,
    "list": listing.list_names,
    "check": check.check,
    "sweep": sweep.sweep,
    "tune": tune.tune,
    "submit": submissions.submit,
    "verify": submissions.verify,
    "add": submissions.add,
    "compare": compare.compare,
    "regress": regress.regress,
    "export": outside.export,
    "score": outside.score,
    "leaderboard": leaderboard.leaderboard,
}
for name, command in COMMANDS.items():
    app.command(name)(reporting(command))


def main() -> None:
    if os.name != "posix":
        typer.echo("Error: pipbench runs on Linux and macOS. On Windows, use WSL.", err=True)
        raise SystemExit(2)
    tune_own_process()
    app(prog_name="pipbench")
