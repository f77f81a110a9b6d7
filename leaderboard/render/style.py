"""Each method's colour and marker. The colours are Paul Tol's and Okabe and Ito's, made to be told
apart by colour-blind readers; the markers repeat the distinction."""

import math
import zlib
from typing import NamedTuple

from pipbench.leaderboard.ranking.entries import unmarked


class Style(NamedTuple):
    colour: str
    symbol: str


BUILT_IN = {
    "mlp": Style("#88CCEE", "circle"),
    "mlp-pi2": Style("#44AA99", "pentagon"),
    "hydra-pi2": Style("#117733", "hexagon"),
    "pil": Style("#332288", "circle-dot"),
    "cheb-otl": Style("#AA4499", "triangle-up"),
    "gd-head": Style("#CC6677", "triangle-down"),
    "pinn": Style("#882255", "triangle-left"),
    "deeponet": Style("#6699CC", "cross"),
    "pi-deeponet": Style("#004488", "x"),
    "fno": Style("#EE99AA", "hourglass"),
    "reptile": Style("#997700", "bowtie"),
    "random-features": Style("#999933", "square"),
    "interpolation": Style("#DDCC77", "square-cross"),
    "classical": Style("#000000", "square-open"),
    "pil-newton": Style("#D55E00", "star"),
}
OTHER_COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#777777")
OTHER_SYMBOLS = ("diamond", "diamond-wide", "diamond-tall", "diamond-open", "star-diamond")

# Stops of the cividis scale, from an error of 1e-12 to an error of 1.
_HEAT = ((0, 32, 77), (65, 77, 107), (124, 123, 120), (188, 175, 111), (255, 234, 70))


def style_of(label: str) -> Style:
    """Depends on the label alone, so a method looks the same on every page."""
    number = zlib.crc32(label.encode())
    other = Style(OTHER_COLOURS[number % 6], OTHER_SYMBOLS[number // 6 % 5])
    return BUILT_IN.get(unmarked(label), other)


def heat(error: float) -> str:
    """CSS for a cell of the overview."""
    share = min(max(1 + math.log10(max(error, 1e-300)) / 12, 0), 1)
    low = min(int(share * 4), 3)
    ends = zip(_HEAT[low], _HEAT[low + 1], strict=True)
    red, green, blue = (round(a + (b - a) * (share * 4 - low)) for a, b in ends)
    return f"background:rgb({red},{green},{blue});color:{'#fff' if share < 0.5 else '#000'}"
