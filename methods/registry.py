"""The methods by name. Listing them imports no numerical library."""

import copy
from typing import TYPE_CHECKING

from pipbench.core.errors import InputError, describe
from pipbench.core.loading import Entry, Registry

if TYPE_CHECKING:
    from pipbench.methods.contract.method import Method

# Name, class, family, summary.
_BUILT_IN = [
    ("mlp", "pi_pinn.mlp:Mlp", "paper", "A data-driven MLP from point and parameters to u"),
    (
        "mlp-pi2",
        "pi_pinn.mlp_pi2:MlpPi2",
        "paper",
        "That MLP's last layer, with a closed-form head",
    ),
    (
        "hydra-pi2",
        "pi_pinn.hydra_pi2:HydraPi2",
        "paper",
        "A multi-head body, with a closed-form head",
    ),
    ("pil", "pi_pinn.pil:Pil", "paper", "A body trained through the closed-form solve"),
    (
        "cheb-otl",
        "chebyshev.cheb_otl:ChebOtl",
        "paper",
        "Chebyshev one-shot transfer; uses no labels",
    ),
    ("gd-head", "chebyshev.gd_head:GdHead", "paper", "A frozen body, with Adam on the head"),
    ("pinn", "controls.pinn:Pinn", "paper", "A PINN trained from scratch for each instance"),
    ("deeponet", "operators.deeponet:DeepOnet", "operator", "Branch and trunk, fitted to labels"),
    (
        "pi-deeponet",
        "operators.pi_deeponet:PiDeepOnet",
        "operator",
        "A DeepONet, also trained on the equation's residual",
    ),
    ("fno", "operators.fno:Fno", "operator", "A Fourier neural operator"),
    ("reptile", "operators.reptile:Reptile", "operator", "A meta-learned PINN, and a few steps"),
    (
        "random-features",
        "controls.random_features:RandomFeatures",
        "control",
        "The closed-form head on an untrained body",
    ),
    (
        "interpolation",
        "controls.interpolation:Interpolation",
        "control",
        "POD and regression over the parameters; no physics",
    ),
    ("classical", "classical:Classical", "control", "A spectral solver; learns nothing"),
    ("pil-newton", "newton:PilNewton", "ours", "Our entry: Newton on a small, reduced head"),
]

METHODS = Registry(
    "method",
    {name: Entry(f"pipbench.methods.{target}", summary) for name, target, _, summary in _BUILT_IN},
)
FAMILIES = {name: family for name, _, family, _ in _BUILT_IN}


def get_method(method: "str | Method | type[Method]") -> "Method":
    """A method by its registered name, `path/to/file.py:Name` or `module:Name`."""
    registered, found = METHODS.load(method) if isinstance(method, str) else (None, method)

    from pipbench.methods.contract.method import Method
    from pipbench.problems.data.problem import checked_name

    if isinstance(found, type) and issubclass(found, Method):
        try:
            found = found()
        except Exception as error:
            raise InputError(f"Cannot create {method}: {describe(error)}") from error
    if not isinstance(found, Method):
        raise InputError(f"{method} is not a subclass of pipbench.methods.Method.")
    named = copy.copy(found)
    named.name = checked_name("method", registered or found.name or type(found).__name__)
    METHODS.refuse_impostor(named.name, type(found))
    return named
