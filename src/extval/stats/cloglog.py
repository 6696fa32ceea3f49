"""Regression of a risk on the complementary log-log scale, in every group at once.

`terms` is terms × rows with no column of ones; the intercept is the first coefficient.
"""

import math

import numpy as np

from extval.arrays import Flags, Floats, Ints
from extval.stats.glm import NO_OFFSET, TILE
from extval.stats.groups import Groups
from extval.stats.jit import kernel, summing_kernel
from extval.stats.newton import Fit, maximise

# Weights rise with the hazard, but no further than at this linear predictor, a risk of 93%: a model may be too sure.
_HIGHEST = 1.0


class Cloglog:
    """Solves Σ weight (y - risk) (1, terms) = 0, where `y` may lie outside 0 to 1.

    `residual` and `curvature` are each row's, times its weight, where the derivatives were last taken.
    """

    def __init__(self, terms: Floats, y: Floats, weight: Floats, groups: Groups, offset: Floats | None = None) -> None:
        self.terms, self.y, self.weight, self.groups = np.ascontiguousarray(terms), y, weight, groups
        self._offset = NO_OFFSET if offset is None else offset
        self.residual, self.curvature = np.zeros(len(y)), np.zeros(len(y))

    def derivatives(self, coefficients: Floats, active: Flags) -> tuple[Floats, Floats]:
        """Each active group's score, and minus its derivative."""
        count, size = coefficients.shape
        score, information = np.zeros((count, size)), np.zeros((count, size, size))
        rows = self.terms, self.y, self.weight, self._offset, self.groups.offsets, np.flatnonzero(active)
        _derivatives(*rows, np.ascontiguousarray(coefficients), self.residual, self.curvature, score, information)
        return score, information

    def fit(self, start: Floats, wanted: Flags, tolerance: float) -> Fit:
        """NaN where there is no finite solution. Where `start` leads nowhere, a flat line is tried."""
        fit = maximise(self.derivatives, np.nan_to_num(start, posinf=0, neginf=0), wanted, tolerance)
        if (failed := wanted & np.isnan(fit.coefficients[:, 0])).any():
            again = maximise(self.derivatives, np.zeros(start.shape), failed, tolerance)
            fit.coefficients[failed], fit.covariance[failed] = again.coefficients[failed], again.covariance[failed]
        return fit


@summing_kernel
def _derivatives(
    terms: Floats,
    y: Floats,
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
    design, hazards = np.ones((size, TILE)), np.empty(TILE)
    for group in groups:
        for first in range(offsets[group], offsets[group + 1], TILE):
            start, tile = np.uint64(first), range(np.uint64(min(TILE, offsets[group + 1] - first)))
            for i in tile:
                hazards[i] = coefficients[group, 0] + (offset[start + i] if len(offset) else 0.0)
            for term in range(1, size):
                for i in tile:
                    design[term, i] = terms[term - 1, start + i]
                    hazards[i] += coefficients[group, term] * design[term, i]
            for i in tile:
                hazards[i] = math.exp(min(max(hazards[i], -200.0), 6.0))
            for i in tile:
                hazard, own = hazards[i], weight[start + i]
                spared = math.exp(-hazard)
                residual[start + i], curvature[start + i] = own * (y[start + i] - 1 + spared), own * hazard * spared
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


def augmented(case: Floats, inverse: Floats, exposure: Floats, eta: Floats) -> tuple[Floats, Floats, Floats]:
    """An outcome for every patient, censored or not, whose mean is the risk (Robins and Rotnitzky's augmentation).

    It is `inverse` × `case` + (1 - `inverse`) × a guess, where `inverse` is the weight for censoring. Also gives the
    guess, and the weight that makes a regression most precise. `exposure` is the cumulative hazard of censoring by the
    horizon. `eta` is a rough linear predictor, whose errors cost precision and cause no bias.
    """
    y, guess, weight = np.empty((3, len(case)))
    _augment(case, inverse, exposure, eta, y, guess, weight)
    return y, guess, weight


@kernel
def _augment(
    case: Floats, inverse: Floats, exposure: Floats, eta: Floats, y: Floats, guess: Floats, weight: Floats
) -> None:
    for row in range(len(case)):
        hazard, lost = math.exp(min(max(eta[row], -25.0), _HIGHEST)), min(max(exposure[row], 1e-5), 30.0)
        spared = math.exp(-hazard)
        risk, excess = 1 - spared, math.exp(lost) - 1
        # The mean weight, less one, among cases and among the rest, if events come evenly as censoring goes on.
        early, late = risk * max(excess / lost - 1, lost / 2), spared * excess
        guess[row] = early / (early + late)
        y[row] = guess[row] + inverse[row] * (case[row] - guess[row])
        weight[row] = hazard * spared / (risk * spared + late * guess[row] * (exposure[row] > 0))
