"""The verdicts on the papers' claims follow the records."""

from dataclasses import replace

import pytest

from bench.report import chebyshev, pi_pinn
from bench.report.results import Results, short
from pipbench.leaderboard.published import read_records


def verdicts(claim, method, change):
    """With the published runs of one method changed."""
    records = [change(r) if r.method == method else r for r in read_records()]
    return {check.case: check.verdict for check in claim(Results(records)).checks}


def erring(error):
    def change(record):
        errors = [error] * len(record.instances)
        return replace(record, error=replace(record.error, per_instance=errors))

    return change


def test_a_miss_is_not_comparable_with_less_training_or_on_a_problem_that_we_defined():
    found = verdicts(pi_pinn.few_examples, "pil", erring(0.9))
    assert set(found.values()) == {"not comparable"}
    found = verdicts(pi_pinn.order, "hydra-pi2", erring(0.9))
    assert found["hydra-pi2 over mlp-pi2 on poisson"] == "not reproduced"
    assert found["hydra-pi2 over mlp-pi2 on burgers-family"] == "not comparable"
    assert set(verdicts(pi_pinn.few_examples, "pil", erring(1e-9)).values()) == {"reproduced"}


def test_training_does_not_excuse_a_miss_in_speed():
    found = verdicts(
        pi_pinn.speed, "pil", lambda r: replace(r, seconds=replace(r.seconds, latency=9))
    )
    assert (found["helmholtz"], found["burgers-family"]) == ("not reproduced", "not comparable")


def test_an_error_that_does_not_move_shows_no_dependence():
    assert verdicts(chebyshev.degree, "cheb-otl", erring(1e-3)) == {
        "ode1": "not comparable",
        "ode2": "not comparable",
        "reaction-diffusion": "not reproduced",
    }


@pytest.mark.parametrize(
    ("value", "text"), [(0.0, "0.0e0"), (3.44e-9, "3.4e-9"), (0.236, "0.24"), (1349, "1,300")]
)
def test_numbers_keep_two_digits(value, text):
    assert short(value) == text
