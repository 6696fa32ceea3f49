"""The calibration slope and curve of the risks at the horizon, which assume nothing of the hazards before it.

Both regress who had the event by then on lp, with an outcome for each patient that allows for censoring.
"""

from dataclasses import dataclass

import numpy as np

from extval.arrays import Flags, Floats
from extval.outcomes.follow_up.reasons import none_of, one_class, too_few
from extval.outcomes.sample import Curve, Estimate, Sample
from extval.outcomes.shared import same_prediction, spline_curve
from extval.results.declarations import CLOGLOG
from extval.stats.censoring_model import CensoringModel
from extval.stats.cloglog import Cloglog, augmented
from extval.stats.glm import linear_predictor
from extval.stats.newton import Fit
from extval.stats.splines import spline_basis
from extval.stats.timeline import EVENT, Timeline

# No row's residual is stretched by more than the inverse of one minus this.
MOST_LEVERAGE = 0.75
# Newton's method leaves an error of about the square of its last step.
TOLERANCE = 5e-4


@dataclass(frozen=True)
class AtHorizon:
    """What is regressed, for each row."""

    censoring: CensoringModel
    y: Floats
    guess: Floats  # `y` less this is in proportion to the row's weight for censoring
    weight: Floats
    shift: Floats  # in each group

    @classmethod
    def of(
        cls, sample: Sample, timeline: Timeline, censoring: CensoringModel, shift: Floats | None = None
    ) -> "AtHorizon":
        """The weights suit a model that is right but for a `shift` of lp, by default about each group's own.

        Weights that followed a fitted slope would bias it, and make its interval too narrow.
        """
        groups, case = sample.groups, (timeline.kind == EVENT).astype(np.float64)
        if shift is None:
            observed = groups.dot(censoring.weight, case) / np.maximum(groups.sum(censoring.weight), 1e-300)
            shift = CLOGLOG.of_risks(observed) - CLOGLOG.of_risks(groups.dot(sample.risk, sample.weight) / sample.total)
        inverse = censoring.weight / sample.weight if sample.weighted else censoring.weight
        y, guess, weight = augmented(case, inverse, censoring.exposure(), sample.lp + groups.spread(shift))
        return cls(censoring, y, guess, sample.weigh(weight), shift)

    def regress(self, sample: Sample, terms: Floats, wanted: Flags) -> tuple[Cloglog, Fit]:
        """On lp and any further terms."""
        model, start = (
            Cloglog(terms, self.y, self.weight, sample.groups),
            np.zeros((sample.groups.count, len(terms) + 1)),
        )
        start[:, 0], start[:, 1] = self.shift, 1
        return model, model.fit(start, wanted, TOLERANCE)

    def influence(self, model: Cloglog, fit: Fit, first: int = 0) -> Floats:
        """Coefficients × rows, from the `first` on: what leaving a row out would do, which is safer in small data."""
        along = [linear_predictor(each, model.terms, model.groups) for each in fit.covariance.transpose(1, 0, 2)]
        stretched = along[0].copy()
        for direction, term in zip(along[1:], model.terms, strict=True):
            stretched += direction * term
        stretched *= model.curvature
        np.subtract(1, np.minimum(stretched, MOST_LEVERAGE, out=stretched), out=stretched)
        np.divide(model.residual, stretched, out=stretched)
        carried, found = self.y - self.guess, np.empty((len(along) - first, len(self.y)))
        carried *= self.weight
        for influence, direction in zip(found, along[first:], strict=True):
            np.multiply(direction, stretched, out=influence)
            direction *= carried
            self.censoring.add(direction, influence)
        return found


def slope(sample: Sample, timeline: Timeline, outcomes: AtHorizon) -> Estimate:
    reasons = [*one_class(timeline), same_prediction(sample), *too_few(timeline)]
    model, fit = outcomes.regress(sample, sample.lp[None], none_of(reasons))
    value, influence = fit.coefficients[:, 1], outcomes.influence(model, fit, first=1)[0]
    unbounded = np.isnan(value), "the events fall almost in order of risk, so the slope has no finite value"
    # A sandwich that is narrower than the model's own variance has usually missed a rare, heavy residual.
    sandwich = sample.groups.dot(influence, influence)
    se = np.sqrt((sandwich + np.maximum(sandwich, fit.covariance[:, 1, 1])) / 2)
    return Estimate("slope_horizon", value, influence, se, [*reasons, unbounded])


def curve(sample: Sample, timeline: Timeline, outcomes: AtHorizon, knots: Floats, grid: Floats) -> Curve:
    terms = spline_basis(sample.lp, knots)
    enough = none_of(one_class(timeline)) & (timeline.slots.sum(timeline.tied_events) > len(terms))
    model, fit = outcomes.regress(sample, terms, enough)
    return spline_curve("calibration", sample, fit, lambda: outcomes.influence(model, fit), knots, grid, CLOGLOG)
