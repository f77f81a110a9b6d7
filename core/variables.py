"""Environment variables that are set for a library only while pipbench calls it."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager


@contextmanager
def variables(values: Mapping[str, str]) -> Iterator[None]:
    """Also takes back any that the library sets for itself."""
    before = dict(os.environ)
    os.environ.update(values)
    try:
        yield
    finally:
        for name in os.environ.keys() - before.keys():
            del os.environ[name]
        os.environ.update(before)


def unless_set(defaults: Mapping[str, str]) -> dict[str, str]:
    """Those of `defaults` for which the user has no value of her own."""
    return {name: value for name, value in defaults.items() if name not in os.environ}
