"""The settings of `pil-newton`."""

from dataclasses import dataclass
from typing import Literal

from pipbench.methods.automatic.search import AutomaticSettings
from pipbench.methods.classical.vouching import CheckSettings
from pipbench.methods.contract.settings import like, setting
from pipbench.methods.numerics.head import HeadSettings


@dataclass(frozen=True, kw_only=True)
class PilNewtonSettings(AutomaticSettings, CheckSettings):
    linearisation: Literal["lagged", "newton"] = like(HeadSettings, "linearisation", "newton")
    pde_weight: float = setting(
        0.1, 1e-12, 1e12, help="The equation's weight; conditions have 1", search=10
    )
    ridge: float = setting(1e-24, 1e-40, 1e12, help="The ridge of the full head")
    focus: tuple[float, ...] = setting(
        (0.0,),
        0,
        0.99,
        help="The share of an axis given to the layer that the labels show; one, or per axis",
    )
    layer: tuple[float, ...] = setting(
        (0.01,), 1e-6, 1, help="That layer's width, as a share of half the axis; one, or per axis"
    )
    samples: int = setting(
        128, 0, 1e5, help="Unlabelled instances to reduce from; 0 keeps the full head"
    )
    cut: float = setting(
        1e-11, 0, 1, help="Modes weaker than this, against the strongest, are dropped"
    )
    oversampling: float = setting(
        2.0, 1.1, 100, help="Collocation rows kept for each mode", search=1.8
    )
    degree: int = setting(0, 0, 30, help="The degree of the polynomial that guesses a solution")
    misfit: float = setting(1e-6, 0, 1e6, help="The largest relative residual that is accepted")

    @property
    def is_automatic(self) -> bool:
        return super().is_automatic and not any(self.focus)
