"""The tables of cross-validation."""

import polars as pl

from extval.results.declarations import GROUP_KEYS, INTERVAL, TableFormat

# Values of `analysis`.
APPARENT = "apparent"
CORRECTED = "optimism_corrected"
PAIRS = "pairs"
# In the design of pairs this is `within`, and `within_group` is the cluster that the model was developed on.
DEVELOPED_ON = "developed on"
# Values of `term` that are no predictor. A baseline is the intercept, or the log cumulative hazard at its horizon.
BASELINE = "(baseline)"
VARIANCE = "(variance of intercepts)"
# Values of `problem` for a term.
LEFT_OUT = "left out"
SEPARATES = "separates"
RARE = "rare level"

TABLES = (
    TableFormat("final_model", {"term": pl.String}, INTERVAL, small="drop", few_events="keep"),
    # The group is the one held out or, in the design of pairs, the one developed on.
    TableFormat(
        "fold_models", {**GROUP_KEYS, "term": pl.String}, {"estimate": pl.Float64}, small="drop", few_events="keep"
    ),
    # With no term, `problem` says why no model could be developed.
    TableFormat(
        "fit_problems",
        {**GROUP_KEYS, "term": pl.String, "problem": pl.String},
        {"note": pl.String},
        small="drop",
        few_events="keep",
    ),
    # `bootstraps` counts those that gave the measure, in each imputation.
    TableFormat("optimism", {"measure": pl.String}, {"optimism": pl.Float64, "bootstraps": pl.Int64}),
    # Over the pairs of clusters; `development` is the median on the development sets themselves.
    TableFormat(
        "pair_summary",
        {"measure": pl.String},
        {"pairs": pl.Int64, **dict.fromkeys(("median", "lowest", "highest", "development"), pl.Float64)},
    ),
)
