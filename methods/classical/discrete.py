"""One instance on one space: its residual, its Jacobian, and the linear solves."""

import warnings
from collections.abc import Callable, Sequence
from typing import Annotated, Any

import numpy as np
from scipy.linalg import lu_factor
from scipy.linalg.lapack import get_lapack_funcs
from scipy.sparse import csr_array, diags_array, eye_array, issparse, vstack
from scipy.sparse.linalg import splu

from pipbench.methods.classical.pointwise import Pointwise
from pipbench.methods.classical.space import Space
from pipbench.methods.contract.kernel import Status
from pipbench.problems.statement.symbols import Floats

Stages = Annotated[Floats, "time_orders weights stages"]
"""The weights, and their derivatives in time, at each of several times."""
Solve = Callable[[Any], Any]
SHIFT = 1e-14


class Failure(Exception):
    def __init__(self, status: Status) -> None:
        self.status = status


class Discrete:
    """Without an axis to march along there is one stage, and its time is ignored."""

    def __init__(self, pointwise: Pointwise, space: Space, vector: Floats) -> None:
        self.pointwise, self.space, self.vector = pointwise, space, vector
        self.unknowns, time = len(space.lines), space.equation.domain.letters[space.across :]

        def parts(name: str) -> tuple[str, int]:
            order = name.count(time) if time else 0
            return name[: len(name) - order], order

        self.inside = [(space.inside(name), q) for name, q in map(parts, pointwise.names)]
        self.on_faces = []
        if space.faces:
            self.on_faces = [
                (space.on_faces(name), q) for name, q in map(parts, pointwise.face_names)
            ]
            self.sites, self.normals = (
                np.concatenate(part) for part in zip(*space.sites, strict=True)
            )
            numbers = [space.equation.faces.index(face) for face in space.faces]
            self.face_of_site = np.repeat(numbers, [len(at.points) for at in space.sites])
        self.time_orders = 1 + max(order for _, order in self.inside + self.on_faces)
        # An unknown with no derivative in time, such as a pressure, grows noisy as steps shorten.
        self.judged = space.equation.orders[:, -1] > 0 if time else slice(None)

    def move_to(self, times: Floats) -> None:
        """Sets the stages' times, for the calls that follow."""
        self.at = self._at(self.space.points, times)
        if self.on_faces:
            normals = np.repeat(self.normals.T, len(times), axis=1)
            every = self.pointwise.faces(self.vector, self._at(self.sites, times), normals)
            own = every[np.repeat(self.face_of_site, len(times)), :, np.arange(normals.shape[1])].T
            self.targets = own[-1].reshape(-1, len(times))
            self.coefficients = own[:-1].reshape(len(self.on_faces), self.unknowns, -1, len(times))

    def residual(self, stages: Stages, strength: float = 1.0) -> Annotated[Floats, "rows stages"]:
        count = stages.shape[-1]
        inside = self.pointwise.residual(self.vector, strength, self._jets(stages), self.at)
        if not self.on_faces:
            return inside.reshape(-1, count)
        jets = np.array([matrix @ stages[order] for matrix, order in self.on_faces])
        left = (self.coefficients * jets.reshape(self.coefficients.shape)).sum(axis=(0, 1))
        return np.concatenate([inside.reshape(-1, count), left - self.targets])

    def jacobians(self, stages: Stages, strength: float = 1.0) -> list[Any]:
        """At the middle stage, in the weights and in each of their derivatives in time."""
        count = stages.shape[-1]
        jets, at = self._jets(stages[..., count // 2, None]), self.at[:, count // 2 :: count]
        partials = self.pointwise.partials(self.vector, strength, jets, at)
        if not np.isfinite(partials).all():
            raise Failure(Status.SINGULAR)
        found = []
        for order in range(self.time_orders):
            blocks = [_combined(partials, self.inside, order)]
            if self.on_faces:
                coefficients = self.coefficients[:, :, None, :, count // 2]
                blocks.append(_combined(coefficients, self.on_faces, order))
            found.append(vstack(blocks, "csr") if issparse(blocks[0]) else np.vstack(blocks))
        return found

    def sizes(self, weights: Annotated[Floats, "weights columns"]) -> Annotated[Floats, "judged"]:
        """The largest root mean square, over the columns, of each unknown's values."""
        values = (self.inside[0][0] @ weights).reshape(self.unknowns, len(self.space.points), -1)
        values = values[self.judged]
        return np.asarray(np.sqrt(np.square(values).sum(axis=1).max(axis=1) / values.shape[1]))

    def _jets(self, stages: Stages) -> Floats:
        jets = np.array([matrix @ stages[order] for matrix, order in self.inside])
        return jets.reshape(len(jets), self.unknowns, -1)

    def _at(self, points: Floats, times: Floats) -> Floats:
        at = np.repeat(points.T, len(times), axis=1)
        at[self.space.across :] = np.tile(times, len(points))
        return at


def _combined(
    partials: Annotated[Floats, "derivatives unknowns equations points"],
    operators: Sequence[tuple[Any, int]],
    order: int,
) -> Any:
    """The part of the Jacobian that multiplies that derivative in time."""
    _, unknowns, equations, points = partials.shape
    first = operators[0][0]
    if not issparse(first):
        own = [matrix.reshape(unknowns, points, -1) * (q == order) for matrix, q in operators]
        return np.einsum("duep,dupw->epw", partials, own).reshape(equations * points, -1)
    total = csr_array((equations * points, first.shape[1]))
    columns = np.tile(np.arange(unknowns * points).reshape(unknowns, -1).T.ravel(), equations)
    starts = unknowns * np.arange(equations * points + 1)
    for blocks, (matrix, own_order) in zip(partials, operators, strict=True):
        if own_order == order and blocks.any():
            amounts = blocks.transpose(1, 2, 0).ravel()
            total += (
                csr_array((amounts, columns, starts), (total.shape[0], matrix.shape[0])) @ matrix
            )
    return total


def factored(matrix: Any) -> Solve:
    """Solves a square system, or a taller one by least squares, with its rows at unit length."""
    weights = 1 / (np.sqrt((abs(matrix) ** 2).sum(axis=1)) + 1e-300)
    if matrix.shape[0] == matrix.shape[1] and not issparse(matrix):
        with warnings.catch_warnings(action="ignore"):
            lu, pivots = lu_factor(weights[:, None] * matrix, check_finite=False)
        (solve,) = get_lapack_funcs(["getrs"], [lu])
        return lambda right: solve(lu, pivots, weights * right)[0]
    scaled = diags_array(weights) @ csr_array(matrix)
    try:
        if matrix.shape[0] == matrix.shape[1]:
            factor = splu(scaled.tocsc())
            return lambda right: factor.solve(weights * right)
        adjoint = scaled.conj().T.tocsr()
        gram = (adjoint @ scaled + SHIFT * eye_array(matrix.shape[1])).tocsc()
        factor = splu(gram, "MMD_AT_PLUS_A", 0.0, options={"SymmetricMode": True})
    except RuntimeError:
        raise Failure(Status.SINGULAR) from None
    return lambda right: factor.solve(adjoint @ (weights * right))


def relative_size(change: Floats, sizes: Floats) -> float:
    """The largest over the unknowns, each against its own size unless that is only rounding."""
    return float(np.max(change / np.maximum(sizes, 1e-8 * sizes.max() + 1e-300)))
