"""What was missing, and how the imputations behaved. These tables belong to no one model or horizon."""

import polars as pl

from extval.results.declarations import GROUP_KEYS, TableFormat

# Values of `analysis`.
COMPLETE_CASE = "complete_case"
WITHOUT_IMPUTED_CLUSTERS = "without_imputed_clusters"

TABLES = (
    TableFormat(
        "missingness",
        {**GROUP_KEYS, "variable": pl.String},
        {
            "n": pl.Int64,
            "missing": pl.Int64,  # patients whose prediction needs the value, and who lack it
            "share": pl.Float64,
            "absent": pl.Boolean,  # true for a cluster in which no patient has it
            # The rest is for the whole data.
            "partly_known": pl.Int64,
            "share_with_event": pl.Float64,
            "share_without_event": pl.Float64,
            "method": pl.String,
            "rhat": pl.Float64,
            "settled": pl.Boolean,  # false if the imputed values still drifted in the last iterations
        },
        few_events="keep",
    ),
    # `pattern` names the inputs that are missing together.
    TableFormat(
        "missing_patterns",
        {"pattern": pl.String},
        {"n": pl.Int64, "share": pl.Float64},
        small="drop",
        few_events="keep",
    ),
    # `source` is observed or imputed. Counts of imputed values are means over the imputations.
    TableFormat(
        "imputed_distributions",
        {"variable": pl.String, "source": pl.String, "bin": pl.String},
        {"position": pl.Int64, "n": pl.Int64, "share": pl.Float64},
        small="drop",
        few_events="keep",
    ),
    # Of the imputed normal scores, or of the positions of the imputed levels.
    TableFormat(
        "imputation_trace",
        {"variable": pl.String, "imputation": pl.Int64, "iteration": pl.Int64},
        {"mean": pl.Float64, "sd": pl.Float64, "n": pl.Int64},
        small="drop",
        few_events="keep",
    ),
)
