"""`nox -s regress -- BASE`: the benchmarks of a git revision against those of the working tree."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from pipbench.harness.cli import regress
from pipbench.harness.cli.common import reporting
from pipbench.harness.gate import server


@reporting
def main(
    base: regress.BaseArgument,
    select: Annotated[str, typer.Option("-k", help="Pick benchmarks, as pytest's -k does.")] = "",
    waive: Annotated[list[str] | None, typer.Option(help="Let this benchmark fail.")] = None,
    summary: regress.SummaryOption = Path("build/regress.md"),
    time_threshold: regress.TimeOption = 1.1,
    error_threshold: regress.ErrorOption = 2.0,
) -> None:
    script = str(Path(__file__).with_name("gate_server.py"))
    command = [sys.executable, "-P", script, server.__file__, "-k", select]
    regress.run_gate(
        base, lambda _: command, summary, time_threshold, error_threshold, waived=waive or ()
    )


if __name__ == "__main__":
    typer.run(main)
