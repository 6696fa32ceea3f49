"""Medians, rank tests and counts of verdicts over the pairs (Kent 2021, tables 11 to 22)."""

from collections.abc import Iterator
from typing import Any

import polars as pl

from extval.evidence.fields import CLOSE, DISTANT, RELATED
from extval.results.catalogue import TABLES
from extval.results.catalogue.matrix import ANY, DEVELOPMENT, RULES
from extval.results.result import ALL, MAIN, Result, Tables
from extval.stats.rank_tests import rank_test

_STRATUM = ["condition", "relatedness", "analysis"]
BLANK = "a blank would give back a figure that a pair's own result withholds"


def with_strata(result: Result, table: str) -> pl.DataFrame:
    """The table's rows, with each pair's index condition and relatedness."""
    pairs = result.table("matrix_pairs").select("model", "data", "condition", "relatedness")
    return result.table(table).join(pairs, on=["model", "data"], maintain_order="left")


def summary_tables(result: Result) -> Tables:
    estimates = with_strata(result, "matrix_estimates").drop_nulls("estimate")
    return {
        "matrix_medians": _medians(estimates, "estimate"),
        "matrix_tests": pl.DataFrame(list(_tests(estimates)), TABLES["matrix_tests"].schema),
        "matrix_verdicts": _verdicts(_in_every_stratum(with_strata(result, "matrix_decisions"))),
    }


def _in_every_stratum(rows: pl.DataFrame) -> pl.DataFrame:
    """Each row again under "all". Kent counts closely related pairs among the related."""
    rows = rows.with_columns(pl.col("relatedness").replace(CLOSE, RELATED))
    external = rows.filter(pl.col("relatedness") != DEVELOPMENT)
    rows = pl.concat([external.with_columns(relatedness=pl.lit(ALL)), rows])
    return pl.concat([rows.with_columns(condition=pl.lit(ALL)), rows.filter(pl.col("condition") != ALL)])


def shown_medians(complete: Result, shown: Result) -> pl.DataFrame:
    """Every pair keeps its place in the order, but a summary that would give back a hidden figure is blank."""
    keys = ["model", "data", "analysis", "measure"]
    own = shown.table("matrix_estimates").select(*keys, shown="estimate")
    estimates = with_strata(complete, "matrix_estimates").drop_nulls("estimate")
    return _medians(estimates.join(own, keys, "left", maintain_order="left"), "shown")


def _medians(estimates: pl.DataFrame, column: str) -> pl.DataFrame:
    value, shares = pl.col(column), {"median": 0.5, "q1": 0.25, "q3": 0.75, "least": 0.0, "most": 1.0}
    is_whole = value.null_count() == 0

    def quantile(share: float) -> pl.Expr:
        place = (pl.len() - 1) * share
        below, above = (value.sort_by("estimate").get(at.cast(pl.Int64)) for at in (place.floor(), place.ceil()))
        return below + (above - below) * (place - place.floor())

    strata = _in_every_stratum(estimates).group_by(*_STRATUM, "measure", maintain_order=True)
    return strata.agg(
        pairs=pl.len(),
        mean=pl.when(is_whole).then(value.mean()),
        sd=pl.when(is_whole).then(value.std()),
        **{name: quantile(share) for name, share in shares.items()},
        note=pl.when(~is_whole).then(pl.lit(BLANK)),
    )


def _tests(estimates: pl.DataFrame) -> Iterator[dict[str, Any]]:
    rows = _in_every_stratum(estimates.filter(analysis=MAIN))
    for (condition, measure), part in rows.group_by("condition", "measure", maintain_order=True):
        samples = [part.filter(relatedness=level)["estimate"].round(9).to_numpy() for level in (RELATED, DISTANT)]
        if min(map(len, samples)) > 1:
            test, keys = rank_test(samples), {"analysis": MAIN, "condition": condition, "measure": measure}
            yield keys | {"statistic": test.statistic, "p": test.p, "pairs": sum(map(len, samples))}


def _verdicts(decisions: pl.DataFrame) -> pl.DataFrame:
    def counted(rule: str, column: str) -> pl.DataFrame:
        verdict = pl.col(column)
        return (
            decisions.drop_nulls(column)
            .group_by(*_STRATUM, "threshold", maintain_order=True)
            .agg(pairs=pl.len(), **{v: (verdict == v).sum() for v in ("harmful", "neutral", "uncertain", "beneficial")})
            .with_columns(rule=pl.lit(rule))
        )

    return pl.concat(counted(rule, column) for rule, column in RULES.items())


def overall_verdicts(decisions: pl.DataFrame) -> pl.DataFrame:
    """One pair's further row for each analysis: its worst verdict, where neutral is not held against beneficial."""

    def worst(column: str) -> pl.Expr:
        order = ("harmful", "uncertain", "beneficial", "neutral")
        return pl.coalesce(pl.when((pl.col(column) == verdict).any()).then(pl.lit(verdict)) for verdict in order)

    found = decisions.group_by("analysis", maintain_order=True).agg(worst(c).alias(c) for c in RULES.values())
    return found.with_columns(threshold=pl.lit(ANY))
