"""The errors that pipbench raises on purpose."""

import difflib
import sysconfig
import traceback
from collections.abc import Iterable
from types import FrameType

from pipbench.core.privacy import without_secrets

MOST_CHARACTERS = 2000
_PYTHONS_OWN = (sysconfig.get_path("stdlib"), sysconfig.get_path("scripts"))
PLUGIN_PACKAGES: set[str] = set()
"""Installed packages from which a method or problem was loaded: these count as the user's."""


class InputError(ValueError):
    """What the caller asked for cannot be done; the message names the cause."""


class SolveError(RuntimeError):
    """A solver or a reference cannot vouch for its answer to one instance."""


class NotApplicable(RuntimeError):
    """A method turned out, while running, not to know this kind of problem."""


class Rejected(RuntimeError):
    """A well-formed result claims something that its predictions do not bear out."""


class StoreError(RuntimeError):
    """The store of results cannot be reached or written."""


def canonical(name: str) -> str:
    """Names ignore letter case, and `_` against `-`."""
    return name.strip().lower().replace("_", "-")


def unknown(kind: str, name: str, choices: Iterable[str]) -> InputError:
    """The error for a name that is not among `choices`, with the nearest one suggested."""
    known = {canonical(choice): choice for choice in choices}
    nearest = difflib.get_close_matches(canonical(name), known, n=1, cutoff=0.5)
    hint = f" Did you mean {known[nearest[0]]!r}?" if nearest else ""
    listing = f"Choose from: {', '.join(known.values())}." if known else "There are none."
    return InputError(f"Unknown {kind} {name!r}.{hint} {listing}")


def choose(kind: str, name: str, choices: Iterable[str]) -> str:
    """The one of `choices` that `name` spells."""
    choices = list(choices)
    for choice in choices:
        if canonical(choice) == canonical(name):
            return choice
    raise unknown(kind, name, choices)


def describe(error: BaseException) -> str:
    """One message for an exception, with the line of the user's own code that led to it."""
    ours = isinstance(error, InputError | SolveError | NotApplicable)
    message = str(error) if ours else f"{type(error).__name__}: {error}"
    return without_secrets(message)[:MOST_CHARACTERS] + users_line(error)


def users_line(error: BaseException) -> str:
    return last_users_line(traceback.walk_tb(error.__traceback__))


def last_users_line(frames: Iterable[tuple[FrameType, int]]) -> str:
    """The innermost place in the user's own code, of frames given from the outermost."""
    places = [
        f" ({frame.f_code.co_filename}, line {line})"
        for frame, line in frames
        if is_users(
            frame.f_globals.get("__package__") or frame.f_globals.get("__name__", ""),
            frame.f_code.co_filename,
        )
    ]
    return "".join(places[-1:])


def is_users(module: str, file: str) -> bool:
    """Whether code belongs to neither pipbench, Python itself nor an installed library."""
    package = module.partition(".")[0]
    if package == "pipbench" or file.startswith("<"):
        return False
    return package in PLUGIN_PACKAGES or not is_installed(file)


def is_installed(file: str) -> bool:
    return "/site-packages/" in file or "/dist-packages/" in file or file.startswith(_PYTHONS_OWN)
