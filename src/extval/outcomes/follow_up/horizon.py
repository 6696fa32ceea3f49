"""The calibration slope and curve of the risks at the horizon, which assume nothing of the hazards before it.

Both regress who had the event by then on lp, among those whose fate is known, weighted by the inverse of censoring.
"""

import numpy as np

from extval.arrays import Flags, Floats
from extval.outcomes.follow_up.reasons import none_of, one_class, too_few
from extval.outcomes.sample import Curve, Estimate, Sample
from extval.outcomes.shared import same_prediction, spline_curve
from extval.results.declarations import CLOGLOG
from extval.stats.censoring_model import CensoringModel
from extval.stats.cloglog import Cloglog
from extval.stats.glm import linear_predictor
from extval.stats.newton import Fit
from extval.stats.splines import spline_basis
from extval.stats.timeline import EVENT, Timeline

# No row's residual is stretched by more than the inverse of one minus this.
MOST_LEVERAGE = 0.75


def slope(sample: Sample, timeline: Timeline, censoring: CensoringModel) -> Estimate:
    reasons = [*one_class(timeline), same_prediction(sample), *too_few(timeline)]
    model, fit = _fitted(sample, timeline, censoring, sample.lp[None, :], none_of(reasons))
    sample.memo["horizon line"] = fit.coefficients
    value = fit.coefficients[:, 1]
    unbounded = np.isnan(value), "the events fall in exact order of risk, so the slope has no finite value"
    influence = _influences(model, fit, censoring, [1])[0]
    return Estimate("slope_horizon", value, influence, reasons=[*reasons, unbounded])


def curve(sample: Sample, timeline: Timeline, censoring: CensoringModel, knots: Floats, grid: Floats) -> Curve:
    terms = spline_basis(sample.lp, knots)
    enough = none_of(one_class(timeline)) & (timeline.slots.sum(timeline.tied_events) > len(terms))
    model, fit = _fitted(sample, timeline, censoring, terms, enough)
    influence = _influences(model, fit, censoring, list(range(len(terms) + 1)))
    return spline_curve("calibration", sample, fit, lambda: influence, knots, grid, CLOGLOG, robust=True)


def _fitted(
    sample: Sample, timeline: Timeline, censoring: CensoringModel, terms: Floats, wanted: Flags
) -> tuple[Cloglog, Fit]:
    groups, case = sample.groups, timeline.kind == EVENT
    model = Cloglog(terms, case, censoring.weight, groups)
    level = CLOGLOG.of_risks(groups.sum(censoring.weight * case) / groups.sum(censoring.weight))
    start = np.zeros((groups.count, len(terms) + 1))
    start[:, 0], start[:, 1] = level - CLOGLOG.of_risks(groups.sum(sample.risk) / groups.sizes), 1
    if (line := sample.memo.get("horizon line")) is not None:
        start[:, :2] = np.where(np.isfinite(line), line, start[:, :2])
    fit = model.fit(start, wanted)
    if (failed := wanted & np.isnan(fit.coefficients[:, 0])).any():
        again = model.fit(level[:, None] * np.eye(start.shape[1])[0], failed)
        fit.coefficients[failed], fit.covariance[failed] = again.coefficients[failed], again.covariance[failed]
    return model, fit


def _influences(model: Cloglog, fit: Fit, censoring: CensoringModel, wanted: list[int]) -> Floats:
    """The wanted coefficients × rows. Each row's is what leaving it out would do, which mends the plain sandwich."""
    along = [linear_predictor(column, model.terms, model.groups) for column in fit.covariance.transpose(1, 0, 2)]
    stretch = along[0].copy()
    for direction, term in zip(along[1:], model.terms, strict=True):
        stretch += direction * term
    stretch *= model.curvature
    np.subtract(1, np.minimum(stretch, MOST_LEVERAGE, out=stretch), out=stretch)
    influence = np.empty((len(wanted), len(stretch)))
    for found, place in zip(influence, wanted, strict=True):
        along[place] *= model.residual
        np.divide(along[place], stretch, out=found)
        censoring.add(along[place], found)
    return influence
