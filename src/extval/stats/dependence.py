"""Whether censoring before a horizon depends on some indices of risk: log-rank tests for trend, with no sort."""

from dataclasses import dataclass

import numpy as np

from extval.arrays import Floats, Ints
from extval.stats.censoring_model import standardised
from extval.stats.groups import Groups

# Follow-up is cut into this many equal parts, which even in millions of patients moves the test very little.
PARTS = 8192


@dataclass(frozen=True)
class Dependence:
    z: Floats  # for each index, and then for each one's square, beyond the index itself
    log_ratio: Floats  # of the hazard of censoring, for one SD of each index: the first of Newton's steps
    followed: float  # Kaplan-Meier's chance of being followed to the last event or the horizon


def dependence(
    time: Floats, y: Floats, horizon: float, indices: Floats, weight: Floats | None, person: Ints | None
) -> Dependence:
    """The variances are robust to weights, and to people with several rows."""
    left = (y == 0) & (time < horizon)
    # Those who do not leave are at risk in the parts before their own, as events come before censoring.
    part = (np.minimum(time, horizon) * (PARTS / horizon)).astype(np.intp)
    part += left
    gone = np.flatnonzero(left)
    own = np.ones(len(time)) if weight is None else weight

    def at_risk(values: Floats) -> Floats:
        return np.cumsum(np.bincount(part, values, PARTS + 2)[::-1])[::-1]

    exposed, censored = at_risk(own), np.bincount(part[gone], own[gone], PARTS + 2)
    share = np.divide(1, exposed, out=np.zeros(len(exposed)), where=exposed > 0)
    hazard = censored * share
    exposure = np.cumsum(hazard)[part]

    def residuals(term: Floats) -> Floats:
        mean = at_risk(term * own) * share
        found: Floats = np.cumsum(hazard * mean)[part] - term * exposure
        found[gone] += term[gone] - mean[part[gone]]
        found *= own
        return found if person is None else np.bincount(person, found)

    trends, bends, ratios = [], [], []
    for index in standardised(indices, own, Groups.one(len(time))):
        trend, bend = residuals(index), residuals(index * index)
        spread = trend @ trend
        before = bend @ bend
        if spread > 0:
            bend -= trend * (trend @ bend / spread)
        trends.append(_z(trend, 0))
        bends.append(_z(bend, 1e-9 * before))  # An index with two values has no bend but for rounding.
        information = (own * exposure) @ np.square(index) - hazard @ (np.square(at_risk(index * own)) * share)
        ratios.append(trend.sum() / information if information > 1e-9 * censored.sum() > 0 else 0.0)
    return Dependence(np.array([*trends, *bends]), np.array(ratios), float(np.prod(1 - hazard[hazard < 1 - 1e-12])))


def _z(residuals: Floats, least: float) -> float:
    spread = residuals @ residuals
    return float(residuals.sum() / np.sqrt(spread)) if spread > least + 1e-18 else 0.0
