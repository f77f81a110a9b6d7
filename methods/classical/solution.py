"""What the adaptive solver found for one instance, and its values at any points."""

from typing import Annotated, NamedTuple

import numpy as np

from pipbench.methods.classical.pointwise import Pointwise
from pipbench.methods.classical.radau import History
from pipbench.methods.classical.space import Space, Weights
from pipbench.methods.classical.splines import tensor_active
from pipbench.problems.statement.symbols import Floats

POINTS_AT_ONCE = 8192

Answer = Annotated[Floats, "points scored"]


class Solution(NamedTuple):
    space: Space
    weights: Weights | History

    def at(self, pointwise: Pointwise, vector: Floats, points: Floats) -> Answer:
        blocks = np.array_split(points, len(points) // POINTS_AT_ONCE + 1)
        values = np.concatenate([self._block(block) for block in blocks])
        if isinstance(self.weights, History):
            self._set_initial(pointwise, vector, points, values)
        return values

    def _block(self, points: Floats) -> Answer:
        (space, weights), axis = self, self.space.equation.axes[-1]
        moments, columns = np.zeros(len(points), int), []
        if isinstance(weights, History):
            times, moments = np.unique(points[:, -1], return_inverse=True)
            weights = weights.at((times - axis.low) / axis.length)
        for unknown in space.equation.scored_numbers.tolist():
            indices, amounts = tensor_active(space.lines[unknown], points)
            own = space.part(np.atleast_2d(weights), unknown)
            columns.append((own[moments[:, None], indices] * amounts).sum(axis=1))
        return np.stack(columns, axis=1)

    def _set_initial(
        self, pointwise: Pointwise, vector: Floats, points: Floats, values: Answer
    ) -> None:
        """At the start u is as given, and where that contradicts a boundary's value, it is that."""
        equation, time = self.space.equation, self.space.across
        scored, at_start = equation.scored_numbers.tolist(), points[:, -1] == equation.axes[-1].low
        for number, face in sorted(enumerate(equation.faces), key=lambda f: time not in f[1].pins):
            rows = np.flatnonzero(at_start & (face.pinned(points) == points).all(axis=1))
            is_value = face.derivative == "" and face.opposite is None
            if is_value and face.unknown in scored and len(rows):
                given = pointwise.target(number, vector, points[rows])
                known = np.isfinite(given)
                values[rows[known], scored.index(face.unknown)] = given[known]
