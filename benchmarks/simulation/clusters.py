"""Clustered data with known truth. The true measures come from sums over the case mix, not from extval."""

import os
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

import numpy as np
import polars as pl
from scipy.special import erf, expit, logit, ndtri

from extval.outcomes.binary import Binary
from extval.outcomes.competing_risks import CompetingRisks
from extval.outcomes.continuous import Continuous
from extval.outcomes.sample import Sample
from extval.outcomes.survival import Survival
from extval.stats.groups import Groups

OUTCOMES = {"binary": Binary(), "survival": Survival(1.0), "competing": CompetingRisks(1.0), "continuous": Continuous()}
# Patients are drawn from this many equally likely values of the linear predictor.
KINDS_OF_PATIENT = 250
SHARES = (np.arange(KINDS_OF_PATIENT) + 0.5) / KINDS_OF_PATIENT
# Of those who escape the event, this share has a competing event, at a uniform time up to the horizon.
COMPETING_SHARE = 0.25
TRUE_CLUSTERS = 1500


@cache
def stroke_trial():
    folder = Path(os.environ.get("EXTVAL_TEST_DATA", Path(__file__).parents[3] / "shared"))
    patients = pl.read_csv(
        folder / "data/ist/ist.csv.gz", columns=["HOSPNUM", "OCCODE", "EXPD14"], encoding="utf8-lossy"
    )
    return patients.filter(pl.col("OCCODE").is_between(1, 4))


@dataclass(frozen=True)
class Scenario:
    kind: str
    clusters: int
    size: int | None  # the mean of log-normal sizes; None for the Stroke Trial's hospitals
    rate: float | None = 0.1  # near the risk at the horizon; None for the Stroke Trial's own 14-day risks
    heterogeneity: float = 0.0  # the SD of the level. Slope has 0.4 of it, mean case mix 0.6, log residual SD 0.4
    censoring: float = 0.0  # the share who would be censored before the horizon
    design: str = ""  # weights, case-control, repeats or nested
    spread: float = 0.6  # the SD of log size
    giant: int = 0  # if given, the patients in the last cluster

    @property
    def outcome(self):
        return OUTCOMES[self.kind]

    @cached_property
    def sizes(self):
        if self.size is None:
            return np.sort(stroke_trial()["HOSPNUM"].value_counts()["count"].to_numpy()).astype(np.int64)
        sizes = np.exp(self.spread * ndtri((np.arange(self.clusters) + 0.5) / self.clusters))
        sizes = np.maximum(np.rint(sizes * self.size / sizes.mean()), 1).astype(np.int64)
        sizes[-1] = self.giant or sizes[-1]
        return sizes

    @cached_property
    def parents(self):
        return np.arange(self.clusters) % 10 if self.design == "nested" else None

    @cached_property
    def case_mix(self):
        if self.kind == "continuous":
            return 3 + ndtri(SHARES)
        if self.rate is None:
            return logit(np.quantile(stroke_trial()["EXPD14"].to_numpy(), SHARES))
        centres = np.linspace(-8, 2, 1001)
        lp = (1.2 if self.kind == "binary" else 1.0) * ndtri(SHARES)
        return lp + np.interp(self.rate, self.mean(centres[:, None] + lp).mean(axis=1), centres)

    def mean(self, eta):
        return eta if self.kind == "continuous" else expit(eta) if self.kind == "binary" else -np.expm1(-np.exp(eta))

    def lines(self, effects):
        """From standard normal effects (4 × clusters): the stated and true lp, by cluster and kind of patient."""
        level, slope, mix, _ = (effects * self.heterogeneity * np.array([[1], [0.4], [0.6], [0.4]]))[:, :, None]
        lp = self.case_mix + mix
        return lp, lp + level + slope * (self.case_mix - self.case_mix.mean())

    def residual_sd(self, effects):
        return np.exp(0.4 * self.heterogeneity * effects[3])

    def draw(self, random):
        """A sample with one group for each cluster."""
        effects = random.standard_normal((4, len(self.sizes)))
        if self.parents is not None:
            effects = (effects + random.standard_normal((4, 10))[:, self.parents]) / np.sqrt(2)
        cluster = np.repeat(np.arange(len(self.sizes)), self.sizes)
        patient = np.sort(cluster * KINDS_OF_PATIENT + random.integers(KINDS_OF_PATIENT, size=len(cluster)))
        lp, eta = (values.ravel()[patient] for values in self.lines(effects))
        y, time = self._outcomes(random, eta, self.residual_sd(effects)[cluster])
        rows, weight = np.arange(len(y)), np.ones(len(y))
        if self.design == "weights":
            weight = np.exp(random.normal(0, 0.5, len(y)))
        elif self.design == "case-control":
            rows, weight = np.flatnonzero((y == 1) | (random.random(len(y)) < 0.25)), np.where(y == 1, 1.0, 4.0)
        elif self.design == "repeats":
            rows = np.repeat(rows, random.integers(1, 4, len(y)))
        groups, weight, lp = Groups.of_sorted(cluster[rows]), weight[rows], lp[rows]
        if self.design == "weights":
            weight *= groups.spread(groups.sizes / groups.sum(weight))
        return Sample(
            *(groups, np.arange(len(rows)), y[rows], None if time is None else time[rows], self.mean(lp), lp, weight),
            weighted=self.design in ("weights", "case-control"),
            copies=self.design != "weights",
            person=rows if self.design == "repeats" else None,
            expected=np.exp(lp) * np.minimum(time[rows], 1) if self.kind == "survival" else None,
        )

    def _outcomes(self, random, eta, sd):
        count = len(eta)
        if self.kind == "continuous":
            return eta + sd * random.standard_normal(count), None
        if self.kind == "binary":
            return (random.random(count) < expit(eta)).astype(float), None
        time, cause = random.exponential(size=count) / np.exp(eta), np.ones(count)
        if self.kind == "competing":
            other = random.random(count) / COMPETING_SHARE
            competes = (time > 1) & (other < 1)
            time, cause = np.where(competes, other, time), cause + competes
        lost = random.exponential(size=count) / max(-np.log1p(-self.censoring), 1e-9)
        return cause * (time <= lost), np.minimum(time, lost)

    @cached_property
    def truth(self):
        """Each measure's true value in many clusters."""
        count = TRUE_CLUSTERS if self.heterogeneity else 1
        # Each effect takes the normal quantiles exactly, in an order that leaves it uncorrelated with the others.
        orders = np.arange(count) * np.sqrt([[0], [2], [3], [7]]) % 1
        effects = ndtri((np.argsort(np.argsort(orders, kind="stable")) + 0.5) / count)
        lp, eta = self.lines(effects)
        slope = (eta[:, -1] - eta[:, 0]) / (lp[:, -1] - lp[:, 0])
        line = {"slope": slope, "line_intercept": eta[:, 0] - slope * lp[:, 0]}
        if self.kind == "continuous":
            return line | _continuous(lp, eta, self.residual_sd(effects))
        found = line | self._risks(lp, eta)
        if self.kind == "binary":
            return found | {"c": found["auc"], "mbc": _binary_c(self.mean(lp))}
        d = np.sqrt(8 / np.pi) * slope
        return (
            found
            | self._follow_up(lp, eta)
            | {"slope_horizon": slope, "d": d, "r2_d": slope**2 / (np.pi**2 / 6 + slope**2)}
        )

    def _risks(self, lp, eta):
        risk, true = self.mean(lp), self.mean(eta)
        rate, brier = true.mean(axis=1), (true * (1 - true) + (true - risk) ** 2).mean(axis=1)
        shift = np.zeros((len(lp), 1))
        for _ in range(30):
            rise = (self.mean(lp + shift + 1e-5) - self.mean(lp + shift - 1e-5)) / 2e-5
            weight = rise if self.kind == "competing" else 1
            shift[:, 0] += (weight * (true - self.mean(lp + shift))).sum(axis=1) / (weight * rise).sum(axis=1)
        oe = rate / risk.mean(axis=1)
        scores = {"brier": brier, "scaled_brier": 1 - brier / (rate * (1 - rate))}
        return scores | {"oe": oe, "oe_adjusted": oe, "intercept": shift[:, 0], "auc": _binary_c(true)}

    def _follow_up(self, lp, eta):
        lost, rate = max(-np.log1p(-self.censoring), 1e-9), np.exp(eta)
        competing = COMPETING_SHARE * np.exp(-rate) * (self.kind == "competing")
        nodes, weights = np.polynomial.legendre.leggauss(24)
        sums = np.zeros((3, 2, len(lp)))
        for root, weight in zip((nodes + 1) / 2, weights, strict=True):  # Time is the square of the node.
            time, step = root**2, weight * root
            free, followed, modelled = np.exp(-rate * time), np.exp(-lost * time), np.exp(-np.exp(lp) * time)
            seen = followed * (free - competing * time) + competing * (1 - followed) / lost
            sums[0] += step * _pairs(rate * free * followed, seen)
            sums[1] += step * _pairs(rate * free, free)
            sums[2] += step * _pairs(np.exp(lp) * modelled, modelled)
        at_risk = -np.expm1(-rate - lost) / (rate + lost)
        own = (rate * at_risk).sum(axis=1) / (np.exp(lp) * at_risk).sum(axis=1)
        return dict(zip(("c", "c_uno", "mbc"), sums[:, 0] / sums[:, 1], strict=True)) | {"oe_follow_up": own}


def _pairs(case, control):
    """The concordant and the comparable mass."""
    below = np.cumsum(control, axis=1) - control / 2
    return np.array([(case * below).sum(axis=1), case.sum(axis=1) * control.sum(axis=1)])


def _binary_c(risk):
    return np.divide(*_pairs(risk, 1 - risk))


def _continuous(lp, eta, sd):
    gap, sd = eta - lp, sd[:, None]
    mse, variance = (gap**2 + sd**2).mean(axis=1), eta.var(axis=1) + sd[:, 0] ** 2
    absolute = sd * np.sqrt(2 / np.pi) * np.exp(-(gap**2) / (2 * sd**2)) + gap * erf(gap / sd / np.sqrt(2))
    return {
        "r": eta.std(axis=1) / np.sqrt(variance),
        "r2": 1 - mse / variance,
        "intercept": gap.mean(axis=1),
        "rmse": np.sqrt(mse),
        "mae": absolute.mean(axis=1),
    }
