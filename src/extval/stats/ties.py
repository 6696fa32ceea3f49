"""Ties between times that differ only by floating-point error."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from extval.arrays import Floats

# That of aeqSurv in R's survival: absolute, or relative to the mean of the distinct times if that is more.
TOLERANCE = float(np.sqrt(np.finfo(np.float64).eps))
# Neighbours that chain over this many tolerances are millions of truly different times, and no rounding error.
_LONGEST_CHAIN = 100


def tied_times(times: Floats, horizons: Sequence[float] = ()) -> Floats:
    """The times, with each run of near-equal ones made equal: to a horizon or 0 among them, or else to the least.

    So 50.9 - 45.9 and 76.4 - 71.4 tie with each other and with a horizon of 5. NaN stays.
    """
    distinct = np.unique(times)
    distinct = distinct[np.isfinite(distinct)]
    if not len(distinct):
        return times
    tolerance = TOLERANCE * max(1.0, float(np.abs(distinct).mean()))
    anchors = np.unique([0.0, *horizons])
    added = anchors[~np.isin(anchors, distinct)]
    distinct = np.insert(distinct, np.searchsorted(distinct, added), added)
    is_first = np.diff(distinct, prepend=-np.inf) > tolerance
    if is_first.all():
        return times
    run, targets = np.cumsum(is_first) - 1, distinct[is_first]
    is_rounding = distinct[np.append(is_first[1:], True)] - targets <= _LONGEST_CHAIN * tolerance
    targets[run[np.searchsorted(distinct, anchors)]] = anchors
    moved = is_rounding[run] & (distinct != targets[run])
    return pl.Series(times).replace(pl.Series(distinct[moved]), pl.Series(targets[run[moved]])).to_numpy(writable=True)
