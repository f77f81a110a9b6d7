"""The operator networks: their parts against independent ones, and each on closed forms."""

from dataclasses import replace

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from stated import KINDS, MIXED, RING, SPIRAL, posed, saddle
from support import instances, mean_error, relative

from pipbench.harness import fit, load
from pipbench.harness.running.fitted import make_task
from pipbench.harness.running.plan import make_plan
from pipbench.methods.contract.compiled import instances_at_once
from pipbench.methods.numerics.soap import scale_by_soap
from pipbench.methods.numerics.supervised import first_guess
from pipbench.methods.numerics.training import TrainingSettings, scale_by_adam, train
from pipbench.methods.operators import reptile
from pipbench.methods.operators.deeponet import pod_trunk
from pipbench.methods.operators.encoding import told_parameters
from pipbench.methods.operators.lattice import Lattice, enough_nodes
from pipbench.methods.operators.physics import PhysicsLoss, PhysicsSettings
from pipbench.methods.operators.spectral import Circle, Transform
from pipbench.methods.operators.trunk import units_of
from pipbench.problems import Value, get_problem

OPERATORS = ("deeponet", "pi-deeponet", "fno", "reptile")


@pytest.fixture(autouse=True)
def _float64():
    with jax.enable_x64(True):
        yield


def task_of(method, problem, **options):
    return make_task(make_plan(method, problem, **options))


@settings(max_examples=8)
@given(st.lists(st.tuples(st.integers(1, 3), st.integers(0, 3)), min_size=1, max_size=3))
def test_the_spectral_layer_is_a_product_between_ffts(axes):
    sizes, random = [2 * modes + spare for modes, spare in axes], np.random.RandomState(0)
    circles = [
        Circle(np.arange(size) / size, np.full(size, 1 / size), modes)
        for size, (modes, _) in zip(sizes, axes, strict=True)
    ]
    transform, field = Transform(circles), random.randn(*sizes, 2, 3)
    weights = random.randn(*transform.shape, 3, 8)
    order = [*range(1, len(axes)), 0]  # NumPy halves the last axis that it is given.
    spectrum = np.fft.rfftn(field, axes=order)
    kept = np.ix_(*(np.arange(1 - c.modes if n else 0, c.modes) for n, c in enumerate(circles)))
    mixed = np.zeros((*spectrum.shape[:-1], 4), complex)
    mixed[kept] = spectrum[kept] @ (weights[..., :4] + 1j * weights[..., 4:])
    expected = np.fft.irfftn(mixed, [sizes[axis] for axis in order], order)
    assert relative(jax.jit(transform.convolved)(field, weights.reshape(-1, 3, 8)), expected) < 1e-6


def test_a_periodic_lattice_differentiates_exactly_though_it_holds_both_ends():
    lattice = Lattice(get_problem("vorticity").equation, (9, 11, 6), (3, 3, 0))
    transform, (x, y) = Transform(lattice.circles), lattice.points[::6, :2].T
    along_y = 2 * np.pi * np.tile(np.arange(-2, 3), 3)
    weights = np.stack([0 * along_y, along_y], axis=-1)[:, None]
    found = transform.convolved(np.sin(2 * np.pi * (x + 2 * y)).reshape(9, 11, 1, 1), weights)
    assert relative(found.ravel(), 4 * np.pi * np.cos(2 * np.pi * (x + 2 * y))) < 1e-6


def test_a_lattice_takes_a_cubic_to_the_nodes_of_a_region_exactly():
    lattice = Lattice(RING.equation, (6, 9), (0, 0))
    x, y = lattice.points.T
    found = lattice.on_grid((x**3 - x * y**2).reshape(6, 9, 1, 1))
    x, y = RING.grid.T
    assert relative(found[0], x**3 - x * y**2) < 1e-6


def test_the_lattice_is_finer_along_the_axis_that_needs_it():
    equation = get_problem("helmholtz").equation
    x, y = equation.domain.grid.T
    slow, fast = np.cos(x + y)[None], np.sin(25 * x)[None]
    assert enough_nodes(equation, slow, slow[..., None]) == [16, 16]
    for labels, inputs in ((fast, slow), (slow, fast)):
        along_x, along_y = enough_nodes(equation, labels, inputs[..., None])
        assert along_x > 25 > along_y


def test_a_vector_that_an_input_function_shows_is_not_told_again():
    assert told_parameters(get_problem("burgers-family").equation).tolist() == []
    assert told_parameters(get_problem("plate").equation).tolist() == [0, 1, 2, 3]


def test_the_pod_trunk_spans_what_the_singular_vectors_do():
    labels = np.random.RandomState(0).randn(20, 50) + 3
    trunk = pod_trunk(labels, 5)
    leading = np.linalg.svd(labels - trunk["guess"], full_matrices=False)[2][:5]
    modes = trunk["modes"] / np.linalg.norm(trunk["modes"][0])
    assert np.abs(modes @ leading.T) == pytest.approx(np.eye(5), abs=1e-8)


def test_the_first_guess_keeps_a_real_mean_and_drops_one_that_is_noise():
    noise = np.random.RandomState(0).randn(8, 4000)
    assert np.abs(first_guess(noise)).max() < 0.1 * np.abs(noise.mean(axis=0)).max()
    assert relative(first_guess(noise + 100), noise.mean(axis=0) + 100) < 1e-4


def test_soap_beats_adam_on_a_quadratic_that_is_badly_conditioned_off_the_axes():
    random = np.random.RandomState(0)
    mixing = np.linalg.qr(random.randn(12, 12))[0] * np.logspace(0, -2, 12)
    wanted = random.randn(5, 12)

    def distance(direction):
        optimiser = optax.chain(
            direction, optax.scale_by_learning_rate(optax.cosine_decay_schedule(0.1, 400))
        )

        def step(_, carry):
            gradient = jax.grad(lambda w: jnp.sum(((w - wanted) @ mixing) ** 2))(carry[0])
            change, state = optimiser.update(gradient, carry[1])
            return carry[0] + change, state

        start = jnp.zeros((5, 12))
        return relative(jax.lax.fori_loop(0, 400, step, (start, optimiser.init(start)))[0], wanted)

    assert distance(scale_by_soap()) < distance(scale_by_adam()) / 3


def test_training_keeps_earlier_weights_only_on_clear_evidence():
    task = replace(task_of("mlp", "poisson", k=1), settings=TrainingSettings(learning_rate=1e-2))

    def kept(errors):
        def judge(weight):
            return np.array(errors(float(weight)))

        return train(task, lambda w, *_: (w - 3) ** 2, jnp.zeros(()), None, task.key, judge=judge)

    assert kept(lambda w: [abs(w - 1), 1.1 * abs(w - 1)]) == pytest.approx(1, abs=0.2)
    assert kept(lambda w: [1 + w * (w - 0.4)] * 2) == 0  # The dip of 4% may be luck.
    assert kept(lambda w: [1 + w / 10, 1 + w / 10, 1 + w]) == 0
    assert kept(lambda w: [1 - w / 4, 1 - w / 4, 1 + w]) == pytest.approx(3, abs=0.01)


@pytest.mark.parametrize(
    ("problem", "exact"),
    [
        (RING, lambda x, a: saddle(RING.equation.domain.named(x), RING.equation.named(a))[None]),
        (MIXED, lambda x, a: jnp.exp(x) + a * x**2),
        (SPIRAL, lambda t, a: jnp.hstack([jnp.cos(a * t), 3 * jnp.sin(a * t), 1.0])),
    ],
)
def test_the_physics_loss_vanishes_on_the_closed_form_and_not_beside_it(problem, exact):
    task = task_of("reptile", problem)
    physics = PhysicsLoss(task.equation, PhysicsSettings(points=20), units_of(task))
    drawn, vector, letters = physics.draw(task.key), np.array([1.5]), task.equation.domain.letters

    def derivative(name, a):
        if not name:
            return lambda point: exact(point, a)
        return lambda point: jax.jacfwd(derivative(name[1:], a))(point)[:, letters.index(name[0])]

    @jax.jit
    def size(a):
        jets = [
            {name: jax.vmap(derivative(name, a))(points.astype(float)).T for name in names}
            for points, names in physics.wanted(drawn)
        ]
        return jnp.linalg.norm(physics.misses(jets, drawn, vector))

    assert size(vector) < 1e-5
    assert size(1.1 * vector) > 1e-2


def test_reptiles_jacobian_by_points_is_that_of_autodiff():
    task = task_of("reptile", SPIRAL, budget="smoke", settings={"points": 6})
    kernel = reptile.ReptileKernel(task.equation, task.settings, reptile.untrained(task))
    rows = kernel.rows(task.vectors[0], jnp.asarray(task.labels[0], "float32"), task.key)
    found = jax.jit(lambda w: kernel.linearised(w, rows)[1])(kernel.start)
    expected = jax.jit(jax.jacfwd(lambda w: rows.misses(kernel.jets(w, rows))))(kernel.start)
    assert relative(found.T, expected) < 1e-5


@pytest.mark.slow
@pytest.mark.parametrize("method", ["fno", "reptile"])
def test_a_kernel_that_is_spread_over_cores_never_batches_lapack(method):
    solver = fit(method, MIXED, budget="smoke", settings={"steps": 0}).solver
    program = jax.jit(solver.kernel.compute).lower(solver.state, np.ones(1)).as_text()
    assert solver.kernel.uses_one_core
    assert ("lapack" in program) == (instances_at_once(solver.kernel, jax.devices()[0]) == 1)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("method", "kind", "given", "allowed"),
    [
        ("deeponet", "system", {"steps": 300}, 0.05),
        ("deeponet", "region", {"steps": 400, "trunk": "network", "widths": (24, 16)}, 0.05),
        ("pi-deeponet", "system", {"steps": 500, "widths": (24, 16), "branch": (32,)}, 0.02),
        ("pi-deeponet", "region", {"steps": 500, "widths": (24, 16), "branch": (32,)}, 0.02),
        ("fno", "system", {"width": 12, "layers": 2}, 0.1),
        ("fno", "region", {"width": 12, "layers": 2}, 0.03),
        ("reptile", "conditions", {"steps": 20}, 0.01),
        ("reptile", "region", {"steps": 10}, 0.01),
    ],
)
def test_each_learns_a_closed_form_on_and_off_the_grid_and_can_be_saved(
    method, kind, given, allowed
):
    problem = KINDS[kind]
    solver, some = fit(method, problem, settings=given), instances(problem, 3)
    assert mean_error(solver, problem) < allowed
    assert mean_error(solver, problem, points=problem.midpoints) < allowed
    assert relative(solver(some[2]), solver.batch(some)[2]) < allowed / 2
    solver.save("solver.zip")
    assert np.array_equal(load("solver.zip", problem=problem)(some[0]), solver(some[0]))


@pytest.mark.slow
@pytest.mark.parametrize("method", OPERATORS)
def test_the_units_of_the_unknown_do_not_matter(method):
    def error(unit):
        problem = posed(
            lambda at, p: unit * np.sin(p.a * at.x),
            linear=lambda u, at, p: u.x,
            source=lambda at, p: unit * p.a * jnp.cos(p.a * at.x),
            conditions=[Value("x", "low")],
        )
        return mean_error(fit(method, problem, budget="smoke"), problem)

    assert error(2.0**80) == pytest.approx(error(1.0), rel=0.2)


@pytest.mark.slow
@pytest.mark.parametrize("method", OPERATORS)
def test_one_label_is_enough_to_run_and_three_axes_are_no_obstacle(method):
    problem = get_problem("vorticity")
    values = fit(method, problem, k=1, budget="smoke")(instances(problem, 1)[0])
    assert values.shape == (len(problem.grid), 1)
    assert np.isfinite(values).all()


@pytest.mark.slow
def test_the_residual_and_meta_training_each_lower_the_error_with_four_labels():
    problem, small = get_problem("poisson"), {"steps": 800, "widths": (48, 16), "branch": (48,)}
    errors = [mean_error(fit(m, problem, 4, settings=small), problem) for m in OPERATORS[:2]]
    assert errors[1] < errors[0] / 5
    before, after = (
        mean_error(fit("reptile", problem, 4, settings={"steps": n, "inner_steps": 3}), problem, 8)
        for n in (0, 60)
    )
    assert after < before / 2
