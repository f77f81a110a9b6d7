"""What needs PyTorch. `nox -s torch` installs it and runs these."""

import numpy as np
import pytest
from stated import KINDS
from support import ROOT, cli, mean_error, relative

from pipbench.harness import fit
from pipbench.methods.operators.spectral import Circle, Transform

torch = pytest.importorskip("torch")
EXAMPLE = f"{ROOT}/examples/torch_operator.py:TorchOperator"


def test_the_spectral_layer_is_neuraloperators_with_the_same_weights():
    from neuralop.layers.spectral_convolution import SpectralConv

    torch.manual_seed(0)
    theirs, field = SpectralConv(3, 4, (5, 6), bias=False), torch.randn(2, 3, 12, 16)
    # Theirs is (batch, channels, x, y), and keeps half of the wavenumbers along y.
    weights = theirs.weight.to_tensor().detach().numpy().transpose(3, 2, 0, 1).reshape(-1, 3, 4)
    ours = Transform(
        [Circle(np.arange(n) / n, np.full(n, 1 / n), m) for n, m in ((16, 4), (12, 3))]
    )
    found = ours.convolved(
        field.numpy().transpose(3, 2, 0, 1), np.concatenate([weights.real, weights.imag], axis=-1)
    )
    assert relative(found, theirs(field).detach().numpy().transpose(3, 2, 0, 1)) < 1e-5


@pytest.mark.parametrize("kind", KINDS)
def test_the_example_learns_every_kind_of_problem(kind):
    problem = KINDS[kind]
    solver = fit(EXAMPLE, problem, k=32, settings={"steps": 500})
    assert mean_error(solver, problem) < 0.02
    assert mean_error(solver, problem, points=problem.midpoints) < 0.02


def test_the_example_passes_its_check_and_can_be_tuned():
    cli("check", EXAMPLE)
    assert "2 complete" in cli("tune", "-m", EXAMPLE, "-p", "ode2", "--trials", 2).stdout
