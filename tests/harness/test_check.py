from pathlib import Path

import pytest
from support import EXAMPLE_METHOD, EXAMPLE_PROBLEM, ROOT, cli


@pytest.mark.parametrize(
    "arguments", [["toys.py:Noisy"], [EXAMPLE_PROBLEM], [EXAMPLE_METHOD, "--problem", "poisson"]]
)
def test_sound_code_passes(toys, arguments):
    assert cli("check", *arguments).stdout.count("  ok  ") >= 6


@pytest.mark.parametrize(
    ("name", "fault"),
    [
        ("Column", "shape (201, 1) where (201,) was expected"),
        ("NotFinite", "not finite"),
        ("IgnoresSeed", "the seed is ignored"),
        ("Unseeded", "two fits with one seed differ"),
        ("Remembers", "answers change with the order of calls"),
        ("BatchDiffers", "a batch gives other answers"),
        ("Raises", "toys.py, line"),
    ],
)
def test_each_fault_of_a_method_is_named(toys, name, fault):
    assert fault in cli("check", f"toys.py:{name}", code=1).stdout


@pytest.mark.parametrize(
    ("old", "new", "fault"),
    [
        ("+ u.x / 2", "- u.x / 2", "FAIL  the reference satisfies the equation"),
        (
            '"high", 0)',
            '"high", 0.1)',
            "FAIL  the reference satisfies the condition on u_x at x = 1",
        ),
        ("+ u.value,", "+ u.value**2,", "FAIL  the linear part is linear"),
        ("(0, 1.5)", "(0, 0.9)", "FAIL  solutions stay in the declared interval"),
        ("p.q * at.x", "p.r * at.x", "wrong.py, line"),
    ],
)
def test_each_fault_of_a_problem_is_named(old, new, fault):
    Path("wrong.py").write_text((ROOT / "examples/my_problem.py").read_text().replace(old, new))
    assert fault in cli("check", "wrong.py:FIN", code=1).stdout
