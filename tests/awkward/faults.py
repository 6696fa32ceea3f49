"""What must hold of every result, whatever the study."""

import html
import re
from functools import partial

import numpy as np
import polars as pl

import extval
from extval.errors import ExtvalError
from extval.options.base import leaving_out_unused
from extval.results.catalogue import CURVES, MEASURES, TABLES
from extval.results.gate import release
from tests.awkward.verdicts import contradictions

SLACK = 1e-9
ABSURD = 1e4
NOT_WORDS = re.compile(r".{0,50}(?:\b(?:nan|NaN|inf|null)\b|\bNone\b(?! of| is| was| has)).{0,30}")


def run(study, frame=None, **more):
    verb = partial(getattr(extval, study.verb), study.frame if frame is None else frame, **more)
    # The options are drawn apart from the models, so some have nothing to do.
    return leaving_out_unused(lambda options: verb(**options), study.options, lambda _: None)


def _rows(fault, frame):
    if frame.height:
        row = {key: value for key, value in frame.row(0, named=True).items() if value is not None}
        yield f"{fault} {row.get('measure') or row.get('curve') or ''}", row


def in_tables(result):
    for name, frame in result.tables.items():
        yield from _rows(f"{name}: repeated key", frame.filter(frame.select(TABLES[name].key_names).is_duplicated()))
        if not {"estimate", "lower", "upper"} <= set(frame.columns):
            continue
        estimate, slack = pl.col("estimate"), SLACK * (1 + pl.col("estimate").abs())
        for low, high in (("lower", "upper"), ("pi_lower", "pi_upper")):
            if low in frame.columns:
                outside = (pl.col(low) > estimate + slack) | (pl.col(high) < estimate - slack)
                yield from _rows(f"{name}: outside {low} to {high}", frame.filter(outside))
        yield from _rows(f"{name}: limits of nothing", frame.filter(estimate.is_null(), pl.col("lower").is_not_null()))
        if "pi_lower" in frame.columns:
            narrower = (pl.col("pi_lower") > pl.col("lower")) | (pl.col("pi_upper") < pl.col("upper"))
            yield from _rows(f"{name}: prediction narrower than confidence", frame.filter(narrower))
        limits = pl.col("^(pi_|shrunken_)?(lower|upper)$")
        yield from _rows(f"{name}: absurd limit", frame.filter(pl.any_horizontal(limits.abs() > ABSURD)))
        if "note" in frame.columns and name != "verdicts":
            yield from _rows(f"{name}: empty with no note", frame.filter(estimate.is_null(), pl.col("note").is_null()))
    for name, key, declared in (
        ("estimates", "measure", MEASURES),
        ("pooled", "measure", MEASURES),
        ("curves", "curve", CURVES),
    ):
        low, high = (
            pl.col(key).replace_strict({one: float(each.range[end]) for one, each in declared.items()}, default=None)
            for end in (0, 1)
        )
        # Kaplan-Meier among the positives can account for slightly more events than it does among everyone.
        high = pl.when(pl.col(key) != "net_benefit_std").then(high)
        values = pl.col("estimate", "lower", "upper")
        outside = pl.any_horizontal((values < low - SLACK) | (values > high + SLACK))
        yield from _rows(f"{name}: out of range", result.table(name).filter(outside))

    if result.info.get("outcome", {}).get("is_risk"):
        risks = result.estimates.filter(pl.col("measure").is_in(["observed", "predicted"]))
        yield from _rows("estimates: not a risk", risks.filter((pl.col("lower") < 0) | (pl.col("upper") > 1)))
    for name in ("estimates", "pooled"):
        yield from _rows(f"{name}: no width", result.table(name).filter(pl.col("lower") == pl.col("upper")))
    yield from _rows("reclassification: not a risk", result.table("reclassification").filter(pl.col("lower") < 0))


def in_words(result, folder, study):
    page = re.sub(r"<(script|style)\b.*?</\1>", "", (folder / "report.html").read_text(encoding="utf-8"), flags=re.S)
    text = html.unescape(re.sub(r"<[^>]+>", " ", page))
    for found in NOT_WORDS.finditer(text):
        if "None" not in found[0] or "odd labels" not in study.twists:
            yield "report: not a word", found[0]
            break


def on_loading(result, folder):
    loaded = extval.load(folder)
    yield from differences("loaded", release(result), loaded)
    if loaded.summary() != result.summary():
        yield "loaded: another summary", loaded.summary()


def differences(fault, first, second):
    for name, frame in first.tables.items():
        keys = TABLES[name].key_names
        left, right = frame.sort(keys), second.table(name).sort(keys)
        if left.height != right.height:
            yield f"{fault}: rows of {name}", (left.height, right.height)
            continue
        for column, kind in left.schema.items():
            same = left[column].eq_missing(right[column]).to_numpy()
            if kind.is_float():
                same = np.isclose(left[column].to_numpy(), right[column].to_numpy(), 1e-6, 1e-7, equal_nan=True)
            if not same.all():
                row = int(np.argmin(same))
                yield f"{fault}: {name}", (column, left.select(keys).row(row), left[column][row], right[column][row])
                break


def on_sharing(study, result, folder):
    """The study as one site, and its patients with other outcomes as a second."""
    other = study.frame.with_columns(pl.col("y", "time").reverse())
    try:
        for site, each in (("north", result), ("south", run(study, other))):
            str(extval.share(each, out=folder / f"{site}.json"))
        pooled = extval.pool([folder / "north.json", folder / "south.json"], out=folder / "pooled")
    except ExtvalError:
        return
    yield from ((f"pool {fault}", row) for fault, row in in_tables(pooled))
    yield from ((f"pool {fault}", row) for fault, row in in_words(pooled, folder / "pooled", study))


def faults(study, folder, seed):
    """Raises ExtvalError if the study is refused."""
    result = run(study, out=folder / "result")
    yield from in_tables(result)
    yield from contradictions(result)
    yield from in_words(result, folder / "result", study)
    if seed % 3 == 0:
        yield from differences("shuffled", result, run(study, study.frame.sample(fraction=1, shuffle=True, seed=1)))
    elif seed % 3 == 1:
        yield from on_loading(result, folder / "result")
    elif study.verb == "validate":
        yield from on_sharing(study, result, folder)
