"""`pipbench tune`."""

from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from pipbench.harness.cli import common
from pipbench.leaderboard.render.units import error_text
from pipbench.methods.contract.settings import as_text


def tune(
    method: common.MethodOption,
    problem: common.ProblemOption,
    trials: Annotated[
        int | None, typer.Option(help="Trials in all, with those made before. [default: 20]")
    ] = None,
    seconds: Annotated[
        float | None, typer.Option(help="Start no trial once they have taken this long in all.")
    ] = None,
    search: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME[=LOW:HIGH]", help="Search these, and no other settings."),
    ] = None,
    settings: Annotated[
        list[str] | None, typer.Option("--set", metavar="NAME=VALUE", help="Fix a setting.")
    ] = None,
    k: common.KOption = None,
    seed: common.SeedOption = 0,
    noise: common.NoiseOption = 0.0,
    budget: Annotated[str, typer.Option(help="standard or smoke.")] = "standard",
    device: common.DeviceOption = None,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="The file for the table. [default: METHOD.toml]"),
    ] = None,
    as_json: common.JsonOption = False,
) -> None:
    """Search a method's settings on the validation split. Run it again to carry on."""
    from pipbench.harness.search import tune as searching

    with common.stdout_reserved():
        found = searching.tune(
            method,
            problem,
            k,
            seed,
            trials=trials,
            seconds=seconds,
            search=search or (),
            noise=noise,
            settings=common.assignments(settings or []),
            budget=budget,
            device=device,
            output=output,
        )
    if as_json:
        common.print_json(found)
        return
    counts = Counter(trial["status"] for trial in found["trials"])
    common.print_table(
        [
            ("Trials", ", ".join(f"{count} {status}" for status, count in counts.items())),
            ("Validation error", error_text(found["error"])),
            ("  in the first trial, at the defaults", error_text(found["default_error"])),
            *((name, as_text(value)) for name, value in found["settings"].items()),
        ]
    )
    typer.echo(f"\nWrote {found['table']}. To make it the defaults, give the method's class this,")
    typer.echo("with `read_tuned` from pipbench.methods and `Path` from pathlib:")
    typer.echo(f"  tuned = read_tuned(Path(__file__).with_name({Path(found['table']).name!r}))")
    typer.echo(f"To score these settings as a variant:\n  {found['command']}")
