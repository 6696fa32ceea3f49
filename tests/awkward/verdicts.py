"""Verdicts agree with their intervals, with the estimates and with the sentences."""

import polars as pl

from extval.report.findings import findings
from extval.report.view import View
from extval.results.gate import release

IDEALS = {"oe": 1, "oe_adjusted": 1, "intercept": 0, "slope": 1, "slope_horizon": 1}
PHRASES = {
    "level": {
        "too_high": "it predicts too high",
        "too_low": "it predicts too low",
        "close": "level is close",
        "uncertain": "level is uncertain",
    },
    "spread": {
        "too_extreme": "are too extreme",
        "too_modest": "vary too little",
        "close": "s is close",
        "uncertain": "s is uncertain",
    },
}
KEYS = ["model", "analysis", "horizon", "within", "within_group", "by", "group"]


def contradictions(result):
    released = release(result)
    for name, each in (("verdict", result), ("released verdict", released)):
        rows = each.table("verdicts").filter(pl.col("topic").str.contains("level$|spread$")).drop_nulls("verdict")
        for row in rows.iter_rows(named=True):
            if not _follows_from_its_interval(row, result.info["margin"]):
                yield f"{name} against its interval: {row['topic']}", row
    yield from _against_estimates(result.table("verdicts"), result)
    if result.info["kind"] != "update":
        for target in View(released).targets:
            yield from _against_sentences(target)


def _follows_from_its_interval(row, margin):
    ideal, lower, upper = IDEALS[row["measure"]], row["lower"], row["upper"]
    if row["note"] or lower is None or upper is None:
        return row["verdict"] == "uncertain" and bool(row["note"])
    if ideal == 1 and (1 - margin <= lower and upper <= 1 + margin) != (row["verdict"] == "close"):
        return False
    below, above = upper < ideal + 1e-9, lower > ideal - 1e-9
    sides = {"too_high": below, "too_extreme": below, "too_low": above, "too_modest": above}
    return sides.get(row["verdict"], row["verdict"] == "close" or lower - 1e-9 <= ideal <= upper + 1e-9)


def _against_estimates(verdicts, result):
    own = verdicts.filter(
        pl.col("basis").is_in(["own", "simultaneous"]), pl.all_horizontal(pl.col("against", "threshold").is_null())
    )
    both = own.join(result.estimates, [*KEYS, "measure"], nulls_equal=True)
    differs = pl.col("estimate").ne_missing(pl.col("estimate_right"))
    has_both = (pl.col("events") > 0) & (pl.col("events") < pl.col("n")) | pl.col("events").is_null()
    differs |= (pl.col("basis") == "own") & has_both & ((pl.col("lower") - pl.col("lower_right")).abs() > 1e-9)
    for row in both.filter(differs).head(1).iter_rows(named=True):
        yield "verdict against its estimate", row
    benefit = verdicts.filter(topic="benefit", by="all").drop_nulls("estimate")
    both = benefit.join(result.decisions, [*KEYS, "threshold"], nulls_equal=True)
    for row in both.filter(pl.col("verdict") != pl.col("verdict_right")).head(1).iter_rows(named=True):
        yield "verdict against decisions", row


def _against_sentences(target):
    text = " ".join(block.text for block in findings(target) if getattr(block, "lead", "") == "Calibration")
    for topic, phrases in PHRASES.items():
        row = target.row("verdicts", by="all", topic=topic)
        wanted = [row["verdict"]] if row and row["verdict"] and row["estimate"] is not None else []
        if [verdict for verdict, phrase in phrases.items() if phrase in text] != wanted:
            yield f"sentence against its verdict: {topic}", (row, text)
