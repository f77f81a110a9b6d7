"""Quadratic elements from scikit-fem. Meshes, bases and all that no parameter changes are reused.

Assembly for an instance is one sparse product, and the symmetric systems go to LAPACK's banded
Cholesky, which at these sizes is quicker than the SuperLU that scikit-fem would call.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import skfem
from scipy import sparse
from scipy.linalg import cho_solve_banded, cholesky_banded
from scipy.sparse.csgraph import reverse_cuthill_mckee
from scipy.sparse.linalg import splu
from scipy.spatial import KDTree
from skfem.models import laplace, mass

from bench.timing import Solve
from pipbench.problems import Problem, SolveError

HOLE = 0.2 + 0.1j


def one_by_one(one: Callable[[Any], Any]) -> Solve:
    return lambda instances: np.array([one(p) for p in instances])


def _at_quadrature(basis: Any) -> list[Any]:
    """From the unknowns to the values, and the two slopes, at every quadrature point."""
    rows = np.tile(np.arange(basis.dx.size), basis.Nbfun)
    columns = np.repeat(basis.element_dofs, basis.dx.shape[1])
    parts = zip(*((np.asarray(f[0]), *f[0].grad) for f in basis.basis), strict=True)
    return [
        sparse.csr_array((np.ravel(p), (rows, columns)), (basis.dx.size, basis.N)) for p in parts
    ]


class _Band:
    """The free unknowns in an order with a narrow band."""

    def __init__(self, basis: Any, fixed: Any) -> None:
        free, pattern = np.setdiff1d(np.arange(basis.N), fixed), mass.assemble(basis).tocsr()
        self.free = free[reverse_cuthill_mckee(pattern[free][:, free], symmetric_mode=True)]
        self.width = int(np.ptp(pattern[self.free][:, self.free].nonzero(), axis=0).max())

    def of(self, matrix: Any) -> Any:
        own = matrix.tocsr()[self.free][:, self.free]
        return np.array([np.pad(own.diagonal(-k), (0, k)) for k in range(self.width + 1)])

    def assembly(self, tables: list[Any]) -> Callable[[Any], Any]:
        """From weights at the quadrature points to the band of the tables' weighted products."""
        count, whole = len(self.free), 0
        for table in (table[:, self.free].tocoo() for table in tables):
            entries = sparse.csr_array((np.ones(table.nnz), (table.row, np.arange(table.nnz))))
            a, b = (entries.T @ entries).nonzero()
            a, b = (side[table.col[a] >= table.col[b]] for side in (a, b))
            places = table.col[a] - table.col[b] + table.col[b] * (self.width + 1)
            shape = (count * (self.width + 1), table.shape[0])
            whole += sparse.csc_array(
                (table.data[a] * table.data[b], (places, table.row[a])), shape
            )
        return lambda weights: (whole @ weights).reshape(count, -1).T


def _factored(band: Any) -> Callable[[Any], Any]:
    factor = cholesky_banded(band, overwrite_ab=True, lower=True, check_finite=False)
    return lambda right: cho_solve_banded((factor, True), right, check_finite=False)


def square(cells: int, crowding: float) -> Any:
    even = np.linspace(0, 1, cells + 1)
    nodes = even - crowding * np.sin(2 * np.pi * even) / (2 * np.pi)
    return skfem.MeshQuad.init_tensor(nodes, nodes)


def _reader(basis: Any, points: Any, cells: Any) -> Any:
    """From the unknowns to values at points that lie in those cells."""
    # Its own inverse map gives up on a point that is just outside a curved cell.
    local, mapping = np.full((2, len(points), 1), 0.5), basis.mapping
    for _ in range(8):
        misses = points.T[:, :, None] - mapping.F(local, cells)
        local = local + np.einsum("ijkl,jkl->ikl", mapping.invDF(local, cells), misses)
    shapes = [basis.elem.gbasis(basis.mapping, local, k, tind=cells)[0] for k in range(basis.Nbfun)]
    places = (np.tile(np.arange(len(points)), basis.Nbfun), basis.element_dofs[:, cells].ravel())
    return sparse.csr_array((np.ravel(shapes), places), (len(points), basis.N))


def square_reader(basis: Any, points: Any) -> Any:
    edges, mesh = np.unique(basis.mesh.p[0]), basis.mesh
    middles = ((edges[1:] + edges[:-1]) / 2)[np.searchsorted(edges[1:-1], points)]
    return _reader(basis, points, KDTree(mesh.p[:, mesh.t].mean(axis=1).T).query(middles)[1])


def darcy(problem: Problem, cells: int) -> Solve:
    basis = skfem.Basis(square(cells, 0.3), skfem.ElementQuad2(), intorder=4)
    band, (values, *slopes) = _Band(basis, basis.get_dofs().all()), _at_quadrature(basis)
    weights, assemble = basis.dx.ravel(), band.assembly(slopes)
    load, reader = (
        (values.T @ weights)[band.free],
        square_reader(basis, problem.grid)[:, band.free],
    )
    k, (x, y) = np.pi * np.arange(8), np.reshape(basis.global_coordinates(), (2, -1))
    sizes = 25 / (np.add.outer(k**2, k**2) + 9)
    along_x, along_y = np.cos(np.outer(x, k)), np.cos(np.outer(y, k))

    def one(p: Any) -> Any:
        amounts = sizes * np.append(0, p["xi"]).reshape(8, 8)
        a = np.exp(np.einsum("pj,pj->p", along_x @ amounts, along_y))
        return reader @ _factored(assemble(a * weights))(load)

    return one_by_one(one)


def on_plate(share: Any, angle: Any) -> Any:
    """x and y, at that share of the way from the hole to the rim."""
    z = (1 - share) * HOLE + (0.3 + 0.7 * share) * np.exp(1j * angle)
    return np.array([z.real, z.imag])


def plate_coordinates(points: Any) -> tuple[Any, Any]:
    """The inverse of `on_plate`."""
    z, share = points @ [1, 1j], np.zeros(len(points))
    for _ in range(60):
        share = (np.abs(z - (1 - share) * HOLE) - 0.3) / 0.7
    return share, np.angle(z - (1 - share) * HOLE) % (2 * np.pi)


def plate(problem: Problem, layers: int, tolerance: float) -> Solve:
    """Curved elements along the lines from the hole to the rim, and one factor an instance."""
    around = 5 * layers
    ring, spoke = (n.ravel() for n in np.meshgrid(range(layers), range(around), indexing="ij"))
    corners = [(0, 0), (1, 0), (1, 1), (0, 1)]
    cells = np.array([(ring + i) * around + (spoke + j) % around for i, j in corners])
    numbers = np.arange((layers + 1) * around)
    vertices = on_plate(numbers // around / layers, 2 * np.pi * numbers / around)
    mesh = skfem.MeshQuad2.from_mesh(skfem.MeshQuad(vertices, cells))
    for dofs, (i, j) in zip(mesh.dofs.element_dofs, mesh.elem.doflocs, strict=True):
        mesh.doflocs[:, dofs] = on_plate((ring + i) / layers, 2 * np.pi * (spoke + j) / around)
    basis, edge = skfem.Basis(mesh, skfem.ElementQuad2(), intorder=4), mesh.boundary_facets()
    is_hole = mesh.facets[0, edge] < around
    band, values = _Band(basis, basis.get_dofs(edge[~is_hole]).all()), _at_quadrature(basis)[0]
    stiffness, exchange = laplace.assemble(basis), mass.assemble(basis.boundary(edge[is_hole]))
    bands, assemble = [band.of(stiffness), band.of(exchange)], band.assembly([values])
    inflow, values = (exchange @ np.ones(basis.N))[band.free], values[:, band.free]
    tests, weights = (values.T * basis.dx.ravel()).tocsr(), basis.dx.ravel()
    x, y = np.reshape(basis.global_coordinates(), (2, -1))

    share, angle = plate_coordinates(problem.grid)
    rings = np.minimum(share * layers, layers - 1).astype(int)
    inside = rings * around + (angle / (2 * np.pi) * around).astype(int)
    reader = _reader(basis, problem.grid, inside)[:, band.free]

    def one(p: Any) -> Any:
        distances = (x - 0.7 * np.cos(p["angle"])) ** 2 + (y - 0.7 * np.sin(p["angle"])) ** 2
        load = tests @ (p["power"] * np.exp(-distances / 0.15**2)) + p["biot"] * inflow
        # The nonlinear part's slope at u = 0.5 stands in for it, in the one factor.
        slope = 4 * p["sigma"] * 0.5**3
        solve = _factored(bands[0] + p["biot"] * bands[1] + slope * unit_mass)
        u = solve(load)
        for _ in range(100):
            at = values @ u
            change = solve(load - tests @ (p["sigma"] * (at * at) ** 2 - slope * at)) - u
            u += 0.9 * change
            if change @ change <= tolerance**2 * (u @ u):
                return reader @ u
        raise SolveError("The iteration did not settle.")

    unit_mass = assemble(weights)
    return one_by_one(one)


def cavity(problem: Problem, cells: int, tolerance: float, degree: int = 2) -> Solve:
    """Taylor-Hood elements, and Newton's method from the nearest of four stored solutions. A
    factor is kept for as long as it halves the step."""
    mesh, elements = square(cells, 0.6), (skfem.ElementQuad2(), skfem.ElementQuad1())
    if degree > 2:
        mesh, elements = square(cells, 0.9), [skfem.ElementQuadP(degree - n) for n in (0, 1)]
    basis = skfem.Basis(mesh, elements[0], intorder=2 * degree + 1)
    (values, along_x, along_y), weights = _at_quadrature(basis), basis.dx.ravel()
    pressures = _at_quadrature(basis.with_element(elements[1]))[0][:, 1:]
    tests, stiffness = (values.T * weights).tocsr(), sparse.csr_array(laplace.assemble(basis))
    divergence = [(pressures.T * weights) @ slope for slope in (along_x, along_y)]
    count, walls = basis.N, basis.get_dofs().all()
    free = np.setdiff1d(np.arange(2 * count + pressures.shape[1]), [*walls, *(count + walls)])
    reader = square_reader(basis, problem.grid)

    def sliding(height: float, power: int) -> Any:
        """The bump times a power of 2 x - 1, on the wall at that height."""

        def speed(at: Any) -> Any:
            x, y = at
            return np.isclose(y, height) * 16 * x**2 * (1 - x) ** 2 * (2 * x - 1) ** power

        return basis.boundary().project(speed)[walls]

    top, skewed, bottom = sliding(1, 0), sliding(1, 1), sliding(0, 0)

    def newton(p: Any, state: Any) -> Any:
        state, factor, last = state.copy(), None, np.inf
        state[walls] = top + p["skew"] * skewed + p["bottom"] * bottom
        for _ in range(60):
            *velocity, pressure = np.split(state, [count, 2 * count])
            u, v = (values @ part for part in velocity)
            slopes = [(along_x @ part, along_y @ part) for part in velocity]
            rows = [
                tests @ (u * sx + v * sy) + stiffness @ part / p["reynolds"] - d.T @ pressure
                for part, (sx, sy), d in zip(velocity, slopes, divergence, strict=True)
            ]
            rows.append(-divergence[0] @ velocity[0] - divergence[1] @ velocity[1])
            if factor is None:
                carried = tests @ (along_x * u[:, None] + along_y * v[:, None])
                blocks = [[tests @ (values * s[:, None]) for s in pair] for pair in slopes]
                for n in (0, 1):
                    blocks[n][n] += carried + stiffness / p["reynolds"]
                    blocks[n].append(-divergence[n].T)
                whole = sparse.block_array([*blocks, [-divergence[0], -divergence[1], None]])
                factor = splu(whole.tocsr()[free][:, free].tocsc())
            change = factor.solve(np.concatenate(rows)[free])
            state[free] -= change
            if (size := np.linalg.norm(change) / np.linalg.norm(state)) <= tolerance:
                return state
            factor, last = factor if size < last / 2 else None, size
        raise SolveError("Newton's method did not settle.")

    stored, state = {}, np.zeros(2 * count + pressures.shape[1])
    for reynolds in (100, 200, 450, 800):
        state = stored[reynolds] = newton({"reynolds": reynolds, "skew": 0, "bottom": -0.5}, state)

    def one(p: Any) -> Any:
        state = newton(p, stored[min(stored, key=lambda own: abs(np.log(own / p["reynolds"])))])
        return reader @ state[: 2 * count].reshape(2, -1).T

    return one_by_one(one)
