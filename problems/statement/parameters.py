"""The parameters that tell one instance of an equation from another."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import jax
import numpy as np

from pipbench.core.errors import InputError, unknown
from pipbench.problems.statement.symbols import Array, Floats, Named, Values

_FLOATS = {float, np.float64}


@dataclass(frozen=True)
class Parameter:
    """A number, or a vector of `size` numbers, drawn uniformly from its range."""

    name: str
    low: float
    high: float
    size: int | None = None
    integer: bool = False

    def __post_init__(self) -> None:
        if not self.name.isidentifier() or self.name.startswith("_"):
            raise InputError(f"A parameter's name must be an identifier, not {self.name!r}.")
        if not -math.inf < self.low < self.high < math.inf:
            raise InputError(f"Parameter {self.name!r} needs a finite range with low < high.")

    def checked(self, value: Any) -> list[float]:
        try:
            array = np.asarray(value)
        except ValueError as error:
            raise InputError(f"Parameter {self.name!r} is not numeric: {value!r}.") from error
        if array.dtype.kind not in "iuf" or array.shape != ((self.size,) if self.size else ()):
            wanted = f"a vector of {self.size} numbers" if self.size else "a number"
            raise InputError(f"Parameter {self.name!r} must be {wanted}, not {value!r}.")
        numbers: list[float] = array.astype(float).ravel().tolist()
        if not all(map(math.isfinite, numbers)):
            raise InputError(f"Parameter {self.name!r} must be finite, not {value!r}.")
        if self.integer and not all(number.is_integer() for number in numbers):
            raise InputError(f"Parameter {self.name!r} takes whole numbers, not {value!r}.")
        return numbers


class ParameterSpace:
    """Converts between named values and the flat vector that solvers work on."""

    def __init__(self, parameters: Sequence[Parameter]) -> None:
        self.by_name = {parameter.name: parameter for parameter in parameters}
        if not parameters or len(self.by_name) < len(parameters):
            raise InputError("An equation needs at least one parameter, and distinct names.")
        columns = [parameter for parameter in parameters for _ in range(parameter.size or 1)]
        self.size = len(columns)
        self.low = np.array([column.low for column in columns], dtype=float)
        self.high = np.array([column.high for column in columns], dtype=float)
        self.integer = np.array([column.integer for column in columns])
        # Halfway along each range; a whole-number parameter is at its highest.
        self.typical = np.where(self.integer, self.high, (self.low + self.high) / 2)
        self._all_real_scalars = not any(p.size or p.integer for p in parameters)
        self._places = {
            p.name: slice(columns.index(p), columns.index(p) + p.size)
            if p.size
            else columns.index(p)
            for p in parameters
        }

    def pack(self, instances: Sequence[Values] | Floats) -> Floats:
        """Checked instances as rows, which they may be already. A value may be out of range."""
        if isinstance(instances, np.ndarray | jax.Array):
            given = np.asarray(instances)
            return self.pack(list(given)) if given.dtype == object else self._checked_rows(given)
        if (rows := self._plain_rows(instances)) is not None:
            return rows
        numbers: list[float] = []
        for values in instances:
            if type(values) is not dict and not isinstance(values, Mapping):
                names = ", ".join(self.by_name)
                raise InputError(f"An instance is a dict with {names}; got {values!r}.")
            if values.keys() != self.by_name.keys():
                raise self._wrong_names(values)
            for name, parameter in self.by_name.items():
                numbers += parameter.checked(values[name])
        return np.array(numbers, dtype=float).reshape(-1, self.size)

    def unpack(self, vector: Array) -> dict[str, Any]:
        """One row as named values."""
        return {name: vector[place] for name, place in self._places.items()}

    def vector_of(self, p: Named) -> Floats:
        return np.hstack([getattr(p, name) for name in self.by_name])

    def columns(self, vectors: Floats) -> dict[str, Floats]:
        """Many rows as named arrays, one instance to a row."""
        return {name: vectors[:, place] for name, place in self._places.items()}

    def normalised(self, vectors: Any, logarithmic: Any, xp: Any = np) -> Any:
        """Maps each range to [-1, 1], in logarithms where that mask is true. `xp` is np or jnp."""
        rows = (None,) * (vectors.ndim - 1)
        low, high, logarithmic = self.low[rows], self.high[rows], logarithmic[rows]
        if logarithmic.any():
            low, high, vectors = (
                module.where(logarithmic, module.log(module.maximum(x, 1e-300)), x)
                for module, x in ((np, low), (np, high), (xp, vectors))
            )
        return (2 * vectors - (low + high)) / (high - low)

    def sample(self, count: int, seed: int) -> Floats:
        """A Latin hypercube on (low, high]; `RandomState` makes it the same everywhere."""
        random = np.random.RandomState(seed)
        strata = np.stack([random.permutation(count) for _ in range(self.size)], axis=1)
        unit = (strata + random.random_sample(strata.shape)) / count
        span = self.high - self.low
        whole = self.low + np.floor(unit * (span + 1))
        return np.asarray(np.where(self.integer, whole, self.high - unit * span))

    def _checked_rows(self, rows: Floats) -> Floats:
        if rows.dtype.kind not in "iuf" or rows.shape[1:] != (self.size,):
            raise InputError(
                f"An array of instances has real numbers in shape (m, {self.size}), in the order "
                f"{', '.join(self.by_name)}; got {rows.dtype} in shape {rows.shape}."
            )
        is_wrong = ~np.isfinite(rows) | (self.integer & (rows != np.round(rows)))
        if is_wrong.any():  # The first such row names its own fault.
            self.pack([self.unpack(rows[is_wrong.any(axis=1).argmax()])])
        return rows.astype(float)

    def _plain_rows(self, instances: Sequence[Values]) -> Floats | None:
        """Dicts of finite floats, the common case. It is inside every timing, so it is quick."""
        names = self.by_name
        if not self._all_real_scalars:
            return None
        try:
            numbers = [one[name] for one in instances if len(one) == len(names) for name in names]
        except (KeyError, TypeError, IndexError):
            return None
        plain = len(numbers) == len(instances) * len(names) and set(map(type, numbers)) <= _FLOATS
        if not (plain and all(map(math.isfinite, numbers))):
            return None
        return np.array(numbers, dtype=float).reshape(-1, self.size)

    def _wrong_names(self, values: Values) -> InputError:
        for name in values:
            if name not in self.by_name:
                return unknown("parameter", str(name), self.by_name)
        missing = ", ".join(repr(name) for name in self.by_name if name not in values)
        return InputError(f"Missing parameter {missing}.")
