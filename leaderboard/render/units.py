"""Numbers as people read them."""

MISSING = "–"


def error_text(value: float | None) -> str:
    return MISSING if value is None else f"{value:.2e}"


def seconds_text(value: float | None) -> str:
    if value is None:
        return MISSING
    for unit, size in (("µs", 1e-6), ("ms", 1e-3)):
        if value < 999.5 * size:
            return f"{value / size:.3g} {unit}"
    return f"{value:.3g} s" if value < 999.5 else f"{value:,.0f} s"


def bytes_text(value: float | None) -> str:
    return MISSING if value is None else f"{value / 1e9:.2f} GB"
