"""Round numbers, for grids, bins and axes."""

from math import floor, log10

import numpy as np

from extval.arrays import Floats


def round_step(reach: float, most: int) -> float:
    """The smallest round step that covers `reach` in at most this many."""
    power = 10.0 ** floor(log10(reach / most))
    return next(step * power for step in (1, 2, 5, 10) if step * power * most >= reach * (1 - 1e-9))


def supported_step(se: Floats, parts: float) -> Floats:
    """The largest power of ten that goes into the SE this many times. NaN where there is no SE."""
    return np.power(10.0, np.floor(np.log10(np.where(se > 0, se, np.nan) / parts)))


def round_to(values: Floats, step: Floats) -> Floats:
    """To steps that are powers of ten. Dividing by a whole number gives the float that prints shortest."""
    with np.errstate(all="ignore"):
        per_unit = np.round(1 / step)
        rounded = np.where(step < 1, np.round(values * per_unit) / per_unit, np.round(values / step) * step)
    return rounded + 0.0


def coarse(values: Floats) -> Floats:
    """To the nearest of twenty sizes in each power of ten, which moves a value by about 3%."""
    with np.errstate(all="ignore"):
        sizes = np.power(10.0, np.round(20 * np.log10(np.abs(values))) / 20)
    return np.where(values == 0, 0.0, np.sign(values) * round_to(sizes, supported_step(sizes, 10)))
