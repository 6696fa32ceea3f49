"""Paired differences: a later model minus the one that `against` names, on the same patients."""

import polars as pl

from extval.results.declarations import GROUP_KEYS, INTERVAL, Columns, TableFormat

# A row that names the cluster column in `by`, with no group, is pooled across the clusters.
_VALUES: Columns = {
    **INTERVAL,
    "k": pl.Int64,
    "n": pl.Int64,  # patients in the k clusters
    "pi_lower": pl.Float64,
    "pi_upper": pl.Float64,
    "tau2": pl.Float64,
    "note": pl.String,
}

TABLES = (
    TableFormat("comparisons", {"against": pl.String, **GROUP_KEYS, "measure": pl.String}, _VALUES),
    TableFormat("benefit_comparisons", {"against": pl.String, **GROUP_KEYS, "threshold": pl.Float64}, _VALUES),
    # Patients in each pair of risk categories, which are numbered from 0. The estimate is their observed risk.
    TableFormat(
        "reclassification",
        {"against": pl.String, "old": pl.Int64, "new": pl.Int64},
        {"old_label": pl.String, "new_label": pl.String, "n": pl.Int64, "share": pl.Float64, **INTERVAL},
        labels=("old_label", "new_label"),
    ),
    # `kind` is categories or continuous; `part` is events, non_events or total, or the share moved up or down.
    TableFormat("nri", {"against": pl.String, "kind": pl.String, "part": pl.String}, INTERVAL),
    # The model with a new predictor minus the model only recalibrated, both cross-fitted. The patients at or
    # above each threshold are for the gate, which does not show them.
    TableFormat(
        "added_value",
        {"predictor": pl.String, "measure": pl.String, "threshold": pl.Float64},
        {
            **INTERVAL,
            **dict.fromkeys(("without", "with", "above_without", "above_with"), pl.Float64),
            "note": pl.String,
        },
    ),
    # Its coefficients on the link scale, beside the model's linear predictor; `n` is the patients behind each.
    # Of the `patients` in the fit, those not `known` had the predictor imputed.
    TableFormat(
        "added_terms",
        {"predictor": pl.String, "level": pl.String},
        {**INTERVAL, "reference": pl.String, **dict.fromkeys(("n", "patients", "known"), pl.Int64), "note": pl.String},
    ),
)
