"""Figures, ratios and verdicts as text."""

import math
from collections.abc import Sequence

UNITS = {"ms": 1e-3, "s": 1.0, "KB": 1e3, "MB": 1e6, "MiB": 2.0**20}


def p99(samples: Sequence[float]) -> float:
    return sorted(samples)[math.ceil(len(samples) * 0.99) - 1]


def figure(value: float, unit: str) -> str:
    """Seconds or bytes in `unit`, to about three digits."""
    value /= UNITS[unit]
    return f"{value:,.{0 if value >= 100 else 1 if value >= 10 else 2}f} {unit}"


def verdict(holds: bool) -> str:
    return "yes" if holds else "**no**"


def ratio_cells(value: float, baseline: float, most: float) -> list[str]:
    """The cells for the columns Ratio, Goal and Holds."""
    ratio = value / baseline
    goal = f"1/{1 / most:g}" if most < 1 else f"{most:g}"
    return [f"{ratio:.3g}", f"at most {goal}", verdict(ratio <= most)]
