"""Samples of follow-up, and their measures as plain numbers."""

import numpy as np

from extval.outcomes.sample import Sample
from extval.outcomes.survival import Survival
from extval.stats.groups import Groups
from extval.stats.timeline import Timeline


def sample_of(time, y, risk, *, site=None, weight=None, has_risk=True, expected=None, person=None):
    time, y, risk = (np.array(values, dtype=float) for values in (time, y, risk))
    site = np.zeros(len(y)) if site is None else np.asarray(site)
    order = np.lexsort((risk, site))
    groups, weighted = Groups.of_sorted(site[order]), weight is not None
    weight = np.array(weight, dtype=float)[order] if weighted else np.ones(len(y))
    copies = bool((weight == weight.round()).all())
    if not copies:
        weight = weight * groups.spread(groups.sizes / groups.sum(weight))
    lp = Survival().linear_predictor(risk[order]) if has_risk else risk[order]
    extras = {"expected": expected, "person": person}
    extras = {name: np.asarray(values)[order] for name, values in extras.items() if values is not None}
    return Sample(groups, order, y[order], time[order], risk[order], lp, weight, has_risk, weighted, copies, **extras)


class Measured:
    """`value`, `se`, `note` and `influence` by measure, with values blanked where there is a reason."""

    def __init__(self, outcome, sample):
        self.value, self.se, self.note, self.influence = {}, {}, {}, {}
        for estimate in outcome.measures(sample):
            note = np.full(sample.groups.count, "", dtype=object)
            for mask, reason in reversed(estimate.reasons):
                note[mask] = reason
            self.value[estimate.measure] = np.where(note == "", estimate.value, np.nan)
            self.se[estimate.measure] = np.where(note == "", sample.se(estimate), np.nan)
            self.note[estimate.measure] = note
            self.influence[estimate.measure] = estimate.influence


def follow_up(seed, rows, *, competing=False, ties=True):
    """Time, how it ended, and the true risk at 5 if there is no competing event."""
    rng = np.random.default_rng(seed)
    lp = rng.normal(-0.8, 0.9, rows)
    ends = rng.exponential(size=(3, rows)) * [
        np.full(rows, 10),
        5 / np.exp(lp),
        np.full(rows, 12 if competing else 1e9),
    ]
    time, risk = ends.min(axis=0), -np.expm1(-np.exp(lp))
    if ties:
        time, risk = np.floor(time * 2) / 2, risk.round(2).clip(0.01, 0.99)
    return time, ends.argmin(axis=0), risk


def timeline_of(time, y, horizon, weight=None, site=None):
    """For rows that are already laid out site after site."""
    groups = Groups.one(len(y)) if site is None else Groups.of_sorted(np.asarray(site))
    weight = np.ones(len(y)) if weight is None else np.array(weight, dtype=float)
    return Timeline.of(np.array(time, dtype=float), np.asarray(y), weight, groups, horizon)


def slow_incidence(time, y, horizon, weight=None):
    """Aalen and Johansen's product, one time after another."""
    weight = np.ones(len(y)) if weight is None else weight
    free, risk = 1.0, 0.0
    for moment in np.unique(time[(y > 0) & (time <= horizon)]):
        at_risk = weight[time >= moment].sum()
        risk += free * weight[(time == moment) & (y == 1)].sum() / at_risk
        free *= 1 - weight[(time == moment) & (y > 0)].sum() / at_risk
    return risk


def slow_followed(time, y, moment, weight):
    """The chance of being uncensored just before a moment, where events come before censoring."""
    chance = 1.0
    for left in np.unique(time[(y == 0) & (time < moment)]):
        leaving = weight[(time == left) & (y == 0)].sum()
        chance *= 1 - leaving / (leaving + weight[time > left].sum())
    return chance


def slope_in_weight(estimate, weight, row):
    """A row's influence, by numerical differentiation."""
    step = np.where(np.arange(len(weight)) == row, 1e-5 * weight, 0)
    return (estimate(weight + step) - estimate(weight - step)) / 2e-5


def known_truth(seed, rows, *, dependence=0.0, bend=0.0, competing=False, study_ends=None):
    """Time, how it ended, and the true risk at 5, whose mean is 0.183.

    `dependence` is the log hazard ratio of censoring for a unit of lp. With `bend`, hazards are not proportional.
    """
    rng = np.random.default_rng(seed)
    lp = rng.normal(0, 0.9, rows)
    hazard = 0.15 * np.exp(lp)
    time, y = 5 * (rng.exponential(size=rows) / hazard) ** np.exp(bend * lp), np.ones(rows, dtype=int)
    if competing:
        y[(time > 5) & (rng.random(rows) < 0.25 * np.exp(0.5 * lp))] = 2
        time = np.where(y == 2, rng.uniform(0, 5, rows), time)
    leaving = rng.exponential(9 * np.exp(-dependence * lp))
    if study_ends:
        leaving = np.minimum(leaving, rng.uniform(*study_ends, rows))
    return np.minimum(time, leaving), y * (time <= leaving), -np.expm1(-hazard)
