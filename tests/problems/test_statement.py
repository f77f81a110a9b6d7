"""Systems, general conditions, regions and input functions."""

import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from stated import MIXED, RING, SPIRAL, posed

from pipbench.problems import (
    Axis,
    Box,
    Condition,
    Derivative,
    Disc,
    InputError,
    Periodic,
    Pin,
    Polygon,
    Region,
    Value,
)
from pipbench.problems.statement.numpy_view import NumpyView
from pipbench.problems.statement.uniqueness import indeterminacy

SQUARE = [Axis("x", 0, 1, 11), Axis("y", 0, 1, 11)]
LINE = {"linear": lambda u, at, p: u.xx, "conditions": [Value("x", "both")]}
PLANE = {"axes": SQUARE, "linear": lambda u, at, p: u.xx + u.yy}


def test_a_systems_blocks_are_by_equation_and_then_unknown():
    view, p, at = NumpyView(SPIRAL.equation), {"a": 1.5}, np.array([0.5])
    blocks = view.coefficients(p, at)
    assert blocks[""][..., 0].tolist() == [[0, 0.5, 0.1], [-4.5, 0, 0], [0, 0, 1]]
    assert blocks["t"][..., 0].tolist() == np.diag([1, 1, 0]).tolist()
    value, partials = view.nonlinear(p, at, {"": [[2.0], [9.0], [0.0]]})
    assert value[:, 0] == pytest.approx([0, 0, -13])
    assert partials[""][2, :, 0] == pytest.approx([-4, -2, 0])


def test_input_functions_come_in_batches():
    inputs = NumpyView(SPIRAL.equation).inputs([{"a": 1.0}, {"a": 2.0}])
    assert inputs["phase"] == pytest.approx(np.outer([1, 2], SPIRAL.grid))


def test_the_normal_points_out_of_the_domain():
    robin = NumpyView(MIXED.equation).linear_conditions({"a": 1.5}, MIXED.grid)[0]
    assert {name: c.tolist() for name, c in robin.coefficients.items()} == {"": [-1.5], "x": [-1]}
    hole = NumpyView(RING.equation).linear_conditions({"a": 1.5}, RING.grid)[1]
    assert hole.coefficients["y"] == pytest.approx(-hole.sides[0][1][:, 1] / 0.4)


def test_a_task_has_no_target_away_from_a_named_boundary():
    equation = RING.equation.for_methods()
    points = np.array([[0.0, 1.0], [0.0, 0.7]])
    on, off = equation.target_at(equation.faces[0], points, np.array([2.0]))
    assert (on, np.isnan(off)) == (-1, True)


@given(st.lists(st.floats(0.3, 1), min_size=3, max_size=9), st.booleans())
def test_a_polygons_inside_and_normals_agree_with_its_area(radii, clockwise):
    angles = 2 * np.pi * np.arange(len(radii)) / len(radii)
    corners = np.stack([radii * np.cos(angles), radii * np.sin(angles)], axis=1)
    area = np.dot(radii, np.roll(radii, 1)) * np.sin(angles[1]) / 2
    polygon = Polygon(corners[::-1] if clockwise else corners)
    darts = np.random.RandomState(0).uniform(-1, 1, (20_000, 2))
    assert 4 * np.mean(polygon.distance(darts) < 0) == pytest.approx(area, abs=0.05)
    points, normals = polygon.outline("edges", 0.1)
    assert polygon.distance(points + 1e-4 * normals) == pytest.approx(1e-4)


def test_the_grid_is_the_nodes_in_the_region_and_other_points_are_refused():
    region = Region(holes=[Box((0.25, 0.25), (0.55, 0.75), "hole")])
    problem = posed(lambda at, p: at.x, **PLANE, region=region, conditions=[Value("hole")])
    assert len(problem.grid) == 121 - 3 * 5
    with pytest.raises(InputError, match="outside the region"):
        problem.reference({"a": 1}, [[0.4, 0.4]])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (
            {"linear": lambda u, at, p: u.xx - 1j * u.value},
            r"test_statement.py, line \d+\) is complex.*unknowns=",
        ),
        ({"nonlinear": lambda u, at, p: jnp.exp(1j * u.value)}, "is complex"),
        ({"conditions": [Condition("x", "low", lambda u, at, p: u.value**2)]}, "not linear in u"),
        ({"conditions": [Pin({"x": 3})]}, "No point of the domain"),
        ({"unknowns": ("a", "b"), "linear": lambda u, at, p: u.a.x}, "2 numbers"),
        ({"unknowns": ("a", "b"), "linear": lambda u, at, p: (u.a.x, u.b.x)}, "names its unknown"),
        ({"scored": ["v"]}, "Unknown scored unknown"),
        (PLANE | {"region": Region(Disc((0, 0), 1))}, "beyond its first two axes"),
    ],
)
def test_a_statement_that_cannot_be_solved_is_refused(change, message):
    with pytest.raises(InputError, match=message):
        posed(lambda at, p: at.x, **LINE | change)


def test_a_complex_reference_is_refused():
    with pytest.raises(InputError, match="complex"):
        posed(lambda at, p: np.exp(1j * at.x), **LINE).reference({"a": 1})


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (PLANE | {"conditions": [Derivative(a, "both") for a in "xy"]}, "any constant"),
        ({"conditions": [Periodic("x")]}, "any constant"),
        ({"conditions": [Value("x", "low")]}, "of order 2 in x, but has 1"),
        ({"linear": lambda u, at, p: u.xx + np.pi**2 * u.value}, "a solution with no source"),
        ({"linear": lambda u, at, p: u.xx + 9.8 * u.value}, None),
        (
            PLANE | {"conditions": [*(Derivative(a, "both") for a in "xy"), Pin({"x": 0, "y": 0})]},
            None,
        ),
    ],
)
def test_a_solution_that_is_not_unique_is_told_from_one_that_is(change, cause):
    found = indeterminacy(posed(lambda at, p: at.x, **LINE | change).equation)
    assert cause in found if cause else found is None
