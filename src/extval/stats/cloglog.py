"""Weighted regression of a yes or no on the complementary log-log scale, in every group at once.

`terms` is terms × rows with no column of ones; the intercept is the first coefficient.
"""

import math

import numpy as np

from extval.arrays import Flags, Floats, Ints
from extval.stats.groups import Groups
from extval.stats.jit import summing_kernel
from extval.stats.newton import Fit, maximise

# Rows handled at a time: few enough to stay in the fastest cache.
_TILE = 512
# Newton's method leaves an error of about the square of its last step.
_TOLERANCE = 1e-5


class Cloglog:
    """`residual` and `curvature` are each row's, times its weight, where the derivatives were last taken."""

    def __init__(self, terms: Floats, case: Flags, weight: Floats, groups: Groups, offset: Floats | None = None):
        self.terms, self.case, self.weight, self.groups = np.ascontiguousarray(terms), case, weight, groups
        self._offset = np.empty(0) if offset is None else offset
        self.residual, self.curvature = np.zeros(len(case)), np.zeros(len(case))

    def derivatives(self, coefficients: Floats, active: Flags) -> tuple[Floats, Floats]:
        """Each active group's score and observed information."""
        count, size = coefficients.shape
        score, information = np.zeros((count, size)), np.zeros((count, size, size))
        rows = self.terms, self.case, self.weight, self._offset, self.groups.offsets, np.flatnonzero(active)
        _derivatives(*rows, np.ascontiguousarray(coefficients), self.residual, self.curvature, score, information)
        return score, information

    def fit(self, start: Floats, wanted: Flags) -> Fit:
        """Maximum likelihood; NaN where there is no finite maximum."""
        return maximise(self.derivatives, np.nan_to_num(start, posinf=0, neginf=0), wanted, _TOLERANCE)


@summing_kernel
def _derivatives(
    terms: Floats,
    case: Flags,
    weight: Floats,
    offset: Floats,
    offsets: Ints,
    groups: Ints,
    coefficients: Floats,
    residual: Floats,
    curvature: Floats,
    score: Floats,
    information: Floats,
) -> None:
    size = len(terms) + 1
    design, eta = np.ones((size, _TILE)), np.empty(_TILE)
    for group in groups:
        for first in range(offsets[group], offsets[group + 1], _TILE):
            start, tile = np.uint64(first), range(np.uint64(min(_TILE, offsets[group + 1] - first)))
            for i in tile:
                eta[i] = coefficients[group, 0] + (offset[start + i] if len(offset) else 0.0)
            for term in range(1, size):
                for i in tile:
                    design[term, i] = terms[term - 1, start + i]
                    eta[i] += coefficients[group, term] * design[term, i]
            for i in tile:
                eta[i] = math.exp(min(max(eta[i], -200.0), 6.0))
            for i in tile:
                hazard, own = eta[i], weight[start + i]
                if case[start + i]:
                    rise = hazard / math.expm1(hazard)
                    residual[start + i], curvature[start + i] = own * rise, own * rise * (hazard + rise - 1)
                else:
                    residual[start + i], curvature[start + i] = -own * hazard, own * hazard
            for term in range(size):
                total = 0.0
                for i in tile:
                    total += design[term, i] * residual[start + i]
                score[group, term] += total
                for other in range(term + 1):
                    total = 0.0
                    for i in tile:
                        total += design[term, i] * design[other, i] * curvature[start + i]
                    information[group, term, other] += total
                    information[group, other, term] = information[group, term, other]
