"""Each hot path beside its floor on this machine: `python -m bench.floors`.

A floor is the larger of the operations over the measured matrix-product rate and the bytes that
must be read over the measured matrix-vector bandwidth, plus the cost of calling a solver that
only copies out an answer of the same size.
"""

from collections.abc import Callable
from statistics import median
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from bench.literal import frozen_of
from bench.timing import burst
from pipbench.harness import fit
from pipbench.harness.running.fitted import Fitted
from pipbench.leaderboard.render.markup import markdown_table
from pipbench.leaderboard.render.units import seconds_text
from pipbench.methods.contract.compiled import Compiled
from pipbench.methods.contract.kernel import Computed, Kernel
from pipbench.methods.numerics import ridge
from pipbench.problems import Equation


def seconds(function: Callable[..., Any], *arguments: Any) -> float:
    jax.block_until_ready(function(*arguments))
    return median(
        t for _ in range(8) for t in burst(lambda _: jax.block_until_ready(function(*arguments)))
    )


class Idle(Kernel[tuple[()]]):
    def __init__(self, equation: Equation) -> None:
        self.equation = equation

    def init(self) -> tuple[()]:
        return ()

    def compute(self, state: tuple[()], vector: Any) -> Computed:
        return Computed(vector[0])

    def at(self, state: tuple[()], solution: Any, points: Any) -> jax.Array:
        return jnp.full(len(points), solution)


def main() -> None:
    square, wide = jnp.ones((1024, 1024)), jnp.ones((1024, 4096))
    rate = 2 * 1024**3 / seconds(jax.jit(jnp.matmul), square, square)
    bandwidth = wide.nbytes / seconds(jax.jit(jnp.matmul), square[0], wide)
    print(
        f"Matrix products: {rate / 1e9:.0f} GFLOP/s. Matrix-vector: {bandwidth / 1e9:.0f} GB/s.\n"
    )
    rows = [["Path", "Measured", "Floor", "Ratio"]]

    def add(
        name: str, measured: float, operations: float, size: float, overhead: float = 0.0
    ) -> None:
        floor = max(operations / rate, size / bandwidth) + overhead
        rows.append([name, seconds_text(measured), seconds_text(floor), f"{measured / floor:.1f}"])

    def solver_rows(solver: Fitted, operations: float, size: float) -> None:
        plan = solver.plan
        instances = [solver.equation.space.unpack(v) for v in plan.problem.instances("validation")]
        idle = Fitted(plan, Compiled(Idle(solver.equation)))
        idle.setup()
        for label, some in (("latency", instances[:1]), ("batched", instances)):
            measured, overhead = (seconds(s.batch, some) / len(some) for s in (solver, idle))
            add(
                f"{plan.method.name} on {plan.problem.name}, {label}",
                measured,
                operations,
                size / len(some),
                overhead,
            )

    x, y = jnp.array(np.random.RandomState(0).randn(480, 1500)), jnp.ones(1500)
    solve = jax.jit(ridge.solve, static_argnums=3)
    add(
        "Cholesky solve, 1500 by 480",
        seconds(solve, x, y, 1e-6, "cholesky"),
        480**2 * (1500 + 160),
        x.nbytes,
    )
    add(
        "QR solve, 1500 by 480",
        seconds(solve, x, y, 1e-6, "qr"),
        2 * 480**2 * (1980 - 160),
        x.nbytes,
    )

    sine = fit("pil", "burgers-sine", settings={"steps": 0})
    frozen = frozen_of(sine)
    body, head = frozen.body, frozen.head
    points, streams, size = len(head.points), len(sine.equation.derivatives), body.size
    features = jax.jit(lambda weights: head.collocation.basis(body.features(weights)))
    products = 2 * streams * sum(w * w for w in body.settings.widths[1:])
    measured = seconds(features, jax.device_put(frozen.weights))
    add(
        "Features and derivatives, burgers-sine",
        measured,
        points * (products + 60 * size),
        8 * streams * size * points,
    )
    solves = head.settings.solves
    solver_rows(
        sine, solves * size**2 * (points + size / 3), 8 * size * (solves * streams * points + 6579)
    )

    for method, problem in (
        ("pil", "helmholtz"),
        ("pil-newton", "helmholtz"),
        ("pil-newton", "burgers-sine"),
    ):
        solver = fit(method, problem, settings={"steps": 0} if method == "pil" else {})
        state = getattr(solver.solver, "first", solver.solver).state
        read = jax.tree.leaves(
            [state.grid, state.basis if state.projector is None else state.projector]
        )
        solver_rows(solver, 2 * sum(a.size for a in read), sum(a.nbytes for a in read))
    print(markdown_table(rows))


if __name__ == "__main__":
    with jax.enable_x64(True):
        main()
