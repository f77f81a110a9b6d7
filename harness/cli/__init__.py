"""The `pipbench` command. Each command imports what it needs when it runs, so help is instant."""

import typer

from pipbench.harness.cli import listing, run
from pipbench.harness.cli.common import reporting

app = typer.Typer(
    help="Rank methods that learn from a few solved differential equations and solve new ones fast.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

for name, command in {
    "run": run.run,
    "list": listing.list_names,
}.items():
    app.command(name)(reporting(command))


def main() -> None:
    app(prog_name="pipbench")
