"""The tables of many models against many data sets.

They hold whole data sets' figures and counts of pairs, never a group of patients, so none has a column `n`.
In a summary, `condition` and `relatedness` are "all" where the pairs are not divided by them.
"""

import polars as pl

from extval.results.catalogue import update
from extval.results.declarations import INTERVAL, TableFormat

VALIDATED, REFUSED, FAILED = "validated", "refused", "failed"
# The relatedness of a model and the data that it was built on. Such pairs never count in "all".
DEVELOPMENT = "development data"
# Kent's thresholds, and the row for harm at one or more of them.
THRESHOLDS = {"half": "Half the outcome rate", "once": "The outcome rate", "twice": "Twice the outcome rate"}
ANY = "any"
# The column of the decisions table behind each rule for calling a model harmful.
RULES = {"interval": "verdict", "kent": "kent_verdict"}
# Kent's three updates, by their `analysis`.
STEPS = {step: update.STEPS[step] for step in ("intercept", "slope", "refit")}
GOOD_C, GOOD_ERROR = 0.7, 0.3

_STRATUM = {"condition": pl.String, "relatedness": pl.String}

TABLES = (
    TableFormat(
        "matrix_pairs",
        {"data": pl.String},
        {
            "status": pl.String,  # validated, refused or failed
            "obstacle": pl.String,  # of a refusal: condition, outcome, horizon, inputs or judgement
            "reason": pl.String,
            "condition": pl.String,
            "outcome": pl.String,
            "time": pl.String,
            "relatedness": pl.String,
            "relatedness_basis": pl.String,
            "patients": pl.Int64,
            "events": pl.Int64,
            "departures": pl.Int64,  # declared departures, stand-ins and fixed inputs
            "folder": pl.String,
            "update_folder": pl.String,
            "update_note": pl.String,
            "recommended": pl.String,
        },
    ),
    # `analysis` is main for the model as published, or else a step of updating.
    TableFormat("matrix_estimates", {"data": pl.String, "measure": pl.String}, INTERVAL),
    TableFormat(
        "matrix_decisions",
        {"data": pl.String, "threshold": pl.String},
        {"risk": pl.Float64, "net_benefit_std": pl.Float64, "verdict": pl.String, "kent_verdict": pl.String},
    ),
    TableFormat(
        "matrix_medians",
        {**_STRATUM, "measure": pl.String},
        {
            "pairs": pl.Int64,
            **dict.fromkeys(("median", "q1", "q3", "least", "most", "mean", "sd"), pl.Float64),
            "note": pl.String,
        },
    ),
    # Related against distantly related pairs, by Wilcoxon's rank-sum test.
    TableFormat(
        "matrix_tests",
        {"condition": pl.String, "measure": pl.String},
        {"statistic": pl.Float64, "p": pl.Float64, "pairs": pl.Int64},
    ),
    TableFormat(
        "matrix_verdicts",
        {**_STRATUM, "rule": pl.String, "threshold": pl.String},
        dict.fromkeys(("pairs", "harmful", "neutral", "uncertain", "beneficial"), pl.Int64),
    ),
    TableFormat("matrix_harm_shares", {"rule": pl.String, "band": pl.String}, {"pairs": pl.Int64, "harmful": pl.Int64}),
    # Odds ratios of harm at any threshold, for 0.01 more C or 0.1 more error. The SE is of the logarithm.
    TableFormat(
        "matrix_harm_regression",
        {"rule": pl.String, "measure": pl.String},
        {**INTERVAL, "p": pl.Float64, "pairs": pl.Int64, "harmful": pl.Int64, "models": pl.Int64, "note": pl.String},
    ),
)
