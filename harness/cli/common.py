"""Options, output and exit codes that the commands share."""

import errno
import functools
import json
import os
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import Annotated, Any, NoReturn

import typer

from pipbench.core.errors import (
    InputError,
    Rejected,
    SolveError,
    StoreError,
    describe,
    users_line,
)
from pipbench.core.files import writable
from pipbench.core.progress import tell
from pipbench.leaderboard.render.markup import one_line

DISK_FAULTS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EROFS)
_NAMES = "a registered name, path/to/file.py:Name or module:Name"
MethodOption = Annotated[str, typer.Option("--method", "-m", help=f"The method: {_NAMES}.")]
ProblemOption = Annotated[str, typer.Option("--problem", "-p", help=f"The problem: {_NAMES}.")]
KOption = Annotated[
    int | None,
    typer.Option("--k", help="Labelled instances. [default: the whole pool; more are not ranked]"),
]
SeedOption = Annotated[int, typer.Option(help="Picks the labelled instances and the weights.")]
NoiseOption = Annotated[
    float, typer.Option(help="Gaussian noise on the labels, as a share of their size: 0.01 is 1%.")
]
BudgetOption = Annotated[str, typer.Option(help="smoke, standard or long.")]
DeviceOption = Annotated[
    str | None, typer.Option(help="cpu or gpu. [default: a GPU if JAX finds one]")
]
OutOption = Annotated[
    Path | None, typer.Option(help="Write result files into this folder, and leave MLflow out.")
]
OutputOption = Annotated[Path, typer.Option("--output", "-o", help="The file to write.")]
ExtraProblems = Annotated[
    list[str] | None,
    typer.Option("--problem", "-p", help="A problem of your own that the file has runs on."),
]
PublishedOption = Annotated[
    bool,
    typer.Option("--published/--no-published", help="Include the results that pipbench ships."),
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON.")]


def reporting(command: Callable[..., None]) -> Callable[..., None]:
    """Turns the errors that pipbench raises on purpose into one message and an exit code."""

    @functools.wraps(command)
    def wrapper(**options: Any) -> None:
        try:
            command(**options)
        except InputError as error:
            _fail(describe(error), 2)
        except (Rejected, SolveError, StoreError) as error:
            _fail(str(error), 1)
        except Exception as error:
            if isinstance(error, OSError) and error.errno in DISK_FAULTS:
                _fail(f"Cannot write {error.filename or 'a file'}: {error.strerror}.", 1)
            if isinstance(error, typer.Exit) or not users_line(error):
                raise
            _fail(describe(error), 2)

    return wrapper


def _fail(message: str, code: int) -> NoReturn:
    tell(f"Error: {one_line(message)}")
    raise typer.Exit(code) from None


@contextmanager
def stdout_reserved() -> Iterator[None]:
    """Sends what a user's code prints, even from C, to stderr. Stdout is for results alone."""
    sys.stdout.flush()
    saved = os.dup(1)
    os.dup2(2, 1)
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        os.dup2(saved, 1)
        os.close(saved)


def name_of(spec: str, find: Callable[[str], Any]) -> str:
    """The name that a method or problem is stored under. Only `source:Name` needs loading."""
    with stdout_reserved():
        return str(find(spec).name) if ":" in spec else spec


def assignments(texts: Iterable[str]) -> dict[str, str]:
    """`--set NAME=VALUE` options."""
    pairs: dict[str, str] = {}
    for text in texts:
        name, equals, value = text.partition("=")
        if not equals:
            raise InputError(f"--set takes NAME=VALUE, not {text!r}.")
        if name in pairs:
            raise InputError(f"Setting {name!r} is given twice.")
        pairs[name] = value
    return pairs


def check_output(path: Path) -> None:
    if path.is_dir():
        raise InputError(f"{path} is a folder; name the file to write.")
    writable(path.parent)


def print_json(value: Any) -> None:
    typer.echo(json.dumps(value, allow_nan=False))


def print_table(rows: Sequence[Sequence[str]]) -> None:
    """Left-aligned columns. Nothing is wrapped or cut, so the output can be piped."""
    rows = [[one_line(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        typer.echo("  ".join(map(str.ljust, row, widths)).rstrip())
