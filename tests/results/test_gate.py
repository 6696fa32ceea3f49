import json
from dataclasses import replace
from itertools import combinations, pairwise

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import extval
from extval.results.catalogue import TABLES
from extval.results.gate import release
from extval.results.result import matching
from extval.simulate.cohort import Truth, simulate_cohort
from tests.support import one, whole

ROW = pl.int_range(pl.len())
COHORT = simulate_cohort(900, 3).with_columns(
    practice=pl.when(ROW < 9).then(pl.lit("tiny")).when(ROW < 19).then(pl.lit("=ten")).otherwise("practice"),
    sex=pl.when(ROW % 200 == 0).then(pl.lit("rare")).otherwise("sex"),
)
STUDY = {"outcome": "event_10y", "risk": ["risk", "risk_simple"], "cluster": "practice", "subgroup": "sex"}


@pytest.fixture(scope="module")
def result():
    return extval.validate(COHORT, **STUDY)


@pytest.fixture(scope="module")
def folder(result, tmp_path_factory):
    result.save(out := tmp_path_factory.mktemp("gate") / "result")
    return out


def test_a_small_group_keeps_its_rows_and_no_figure(result, folder):
    saved = extval.load(folder)
    assert one(result.estimates, group="tiny", measure="brier", model="risk")["estimate"] > 0
    assert one(saved.estimates, group="tiny", measure="brier", model="risk")["note"] == "hidden: fewer than 10 patients"
    # The whole, less the other clusters, would be the tiny one. So the smallest of them is hidden with it.
    assert "subtraction" in one(saved.estimates, group="=ten", measure="brier", model="risk")["note"]
    assert matching(saved.estimates, within=None, by="practice").drop_nulls("n")["group"].n_unique() == 3
    for name, frame in saved.tables.items():
        small = pl.any_horizontal(
            pl.col(key).is_in(["tiny", "rare"]) for key in ("group", "within_group") if key in frame
        )
        figures = frame.filter(small).select(column for column in TABLES[name].values if column != "note")
        assert figures.null_count().sum_horizontal().item() == figures.height * figures.width, name
        assert "n" not in frame or not frame["n"].is_between(1, 9).any(), name


def test_a_small_group_still_counts_in_whole_and_pooled_results(result, folder):
    saved = extval.load(folder)
    assert whole(saved, "c", model="risk")["n"] == 900
    assert one(saved.pooled, measure="oe", model="risk") == one(result.pooled, measure="oe", model="risk")
    assert one(saved.pooled, measure="oe", model="risk")["k"] == 5


def test_the_folder_holds_exactly_what_the_gate_releases(result, folder):
    for name, frame in release(release(result)).tables.items():
        assert_frame_equal(extval.load(folder).table(name), frame, check_exact=True)


def test_the_whole_data_is_hidden_too_if_it_is_small():
    result = extval.validate(COHORT.tail(8), outcome="event_10y", risk="risk")
    assert whole(result, "brier")["estimate"] > 0 and "--min-group 1" in " ".join(result.summary().split())
    assert not release(result).estimates["estimate"].count() and release(result).curves.is_empty()


def test_with_a_min_group_of_one_nothing_changes(result):
    released = release(result, 1)
    assert all(frame.equals(released.tables[name]) for name, frame in result.tables.items())


def test_min_group_changes_nothing_in_memory():
    data = COHORT.with_columns(age=pl.when(ROW < 30).then("age"), risk=pl.col("risk").round(3))
    study = {"outcome": "event_10y", "risk": "expit(0.05 * age - 5) / 2 + risk / 2", "cluster": "practice"}
    study |= {"imputations": 2, "moderator": "mean(sbp)", "characteristic": "sex"}
    first, second = (extval.validate(data, **study, min_group=least).tables for least in (1, 50))
    assert first.keys() == second.keys() and all(frame.equals(second[name]) for name, frame in first.items())


def test_well_sized_groups_keep_every_figure_exactly():
    result = extval.validate(simulate_cohort(6000, 3, Truth(shift=1)), **STUDY)
    is_no_centile = pl.col("measure") != "top_tenth_cutoff"
    for name in ("estimates", "pooled", "comparisons"):
        given, exact = (each.table(name).filter(is_no_centile) for each in (release(result), result))
        assert_frame_equal(given, exact, check_exact=True)


def test_a_group_with_few_events_keeps_what_its_plots_need():
    result = extval.validate(simulate_cohort(2400, 40), outcome="event_10y", risk="risk", cluster="practice")
    keys = ["group", "measure"]
    rows = release(result).estimates.filter(pl.col("events") < 10).join(result.estimates, keys, suffix="_exact")
    assert rows["group"].n_unique() > 20 and not rows.filter(measure="brier")["estimate"].count()
    plotted = rows.filter(pl.col("measure").is_in(["c", "oe", "slope", "intercept"]))
    for name in ("estimate", "se", "lower", "upper", "shrunken", "funnel_se"):
        assert plotted[name].is_null().equals(plotted[f"{name}_exact"].is_null()), name
    estimate, lower, upper = (pl.col(name) for name in ("estimate", "lower", "upper"))
    assert plotted.select(((estimate - pl.col("estimate_exact")).abs() <= 0.005 * estimate.abs() + 1e-9).all()).item()
    assert plotted.select(((lower <= estimate) & (estimate <= upper)).all()).item()
    assert (plotted["se"] / plotted["se_exact"]).drop_nans().is_between(0.9, 1.1).all()


def test_nearly_every_hospital_of_the_stroke_trial_is_still_shown(shared):
    stroke_trial = shared / "data/ist/ist.csv.gz"
    result = extval.validate(
        stroke_trial, where="1 <= OCCODE <= 4", outcome="OCCODE <= 2", risk="EXPDD", cluster="HOSPNUM"
    )
    for measure in ("oe", "c"):
        exact, given = (matching(one.estimates, by="HOSPNUM", measure=measure) for one in (result, release(result)))
        assert given["estimate"].count() >= 0.95 * exact.filter(pl.col("n") >= 10)["estimate"].count() > 200


def test_what_is_said_of_a_few_rows_left_out_is_hidden():
    data = COHORT.with_columns(risk=pl.when(ROW == 1).then(1.0).when(ROW > 2).then("risk"))
    result = extval.validate(data, outcome="event_10y", risk="risk")
    (*_, step), (note,) = (release(result).info[key] for key in ("flow", "noted"))
    assert (step["removed"], step["events"], step["outcome_known"], note["count"]) == (2, None, None, None)
    assert result.info["flow"][-1]["outcome_known"] == 2 and result.info["noted"][0]["count"] == 1


def test_a_meta_regressions_line_does_not_reach_a_hidden_cluster():
    data = simulate_cohort(900, 6).with_columns(
        practice=pl.when(ROW < 18).then(pl.format("tiny{}", ROW % 2)).otherwise("practice"),
        age=pl.when(ROW < 18).then(105).otherwise("age"),
    )
    result = extval.validate(data, outcome="event_10y", risk="risk", cluster="practice", moderator="mean(age)")
    assert result.table("moderator_fit")["x"].max() == pytest.approx(105)
    lines, values = (release(result).table(name)["x"] for name in ("moderator_fit", "moderator_values"))
    assert lines.max() == pytest.approx(values.max()) and values.max() < 70


def test_no_file_holds_a_patients_own_risk(folder):
    text = "".join(path.read_text() for path in folder.rglob("*") if path.is_file())
    assert not [risk for risk in (COHORT["risk"].min(), COHORT["risk"].max(), *COHORT["risk"][:9]) if str(risk) in text]


def test_a_later_or_damaged_folder_is_refused_clearly(result, tmp_path):
    with pytest.raises(extval.ExtvalError, match="not a result folder"):
        extval.load(tmp_path)
    result.save(out := tmp_path / "result")
    (out / "curves.csv").unlink()
    with pytest.raises(extval.ExtvalError, match=r"lacks 'curves\.csv'"):
        extval.load(out)
    (out / "result.json").write_text(json.dumps({"format": 2}))
    with pytest.raises(extval.ExtvalError, match="Upgrade"):
        extval.load(out)


def test_no_two_cuts_of_a_groups_curves_have_a_few_patients_between_them(result):
    released, counted = matching(release(result).curves, model="risk"), {}
    for (by, group), curves in released.group_by("by", "group"):
        own = COHORT if by == "all" else COHORT.filter(pl.col(by) == group)
        counted[by, group] = cuts = {x: (own["risk"] >= x).sum() for x in curves.filter(curve="net_benefit")["x"]}
        assert all(more - fewer not in range(1, 10) for fewer, more in pairwise(sorted([0, *cuts.values(), len(own)])))
        tenths = len(own) - curves.filter(curve="tenths")["n"].cum_sum()
        free = [above for x, above in cuts.items() if x not in result.decisions["threshold"]]
        assert not any(0 < abs(above - tenth) < 10 for above in free for tenth in tenths)
    everyone = counted["all", None] | {0: COHORT.height, 1: 0}
    assert len(everyone) > 20
    sites = [cuts | {0: (COHORT[by] == group).sum(), 1: 0} for (by, group), cuts in counted.items() if by == "practice"]
    for low, high in combinations(sorted(everyone), 2):
        shown = sum(cuts[low] - cuts[high] for cuts in sites if {low, high} <= cuts.keys())
        assert everyone[low] - everyone[high] - shown not in range(1, 10), (low, high)
    keys = ["model", "by", "group", "curve", "x"]
    kept = release(result).curves.filter(curve="net_benefit").join(result.curves, keys, nulls_equal=True)
    assert kept.height and kept["estimate"].equals(kept["estimate_right"])


def test_a_decision_that_rests_on_a_few_patients_is_withheld():
    highest = COHORT["risk"].max() - 1e-6
    released = release(extval.validate(COHORT, outcome="event_10y", risk="risk", threshold=[0.1, highest]))
    usual, last = released.decisions.sort("threshold").iter_rows(named=True)
    assert usual["estimate"] is not None and (last["net_benefit"], last["kent_verdict"]) == (None, None)
    assert "set apart" in last["note"] and not released.table("verdicts").filter(threshold=highest)["estimate"].count()


def test_a_histogram_has_no_bin_of_a_few_patients_and_loses_nobody(result):
    bins = matching(release(result).curves, by="all", curve="distribution", model="risk").sort("x")
    counts = np.histogram(COHORT["risk"], [*bins["x"], 2])[0]
    assert bins["estimate"].to_numpy() * 900 == pytest.approx(counts)
    assert counts[counts > 0].min() >= 10 and len(counts) > 20


def test_the_top_tenth_of_a_small_cluster_is_withheld(result):
    data = COHORT.with_columns(practice=pl.when(ROW < 99).then(pl.lit("small")).otherwise("practice"))
    small = release(extval.validate(data, outcome="event_10y", risk="risk", cluster="practice"))
    row = one(small.estimates, group="small", measure="top_tenth_observed")
    assert (row["estimate"], row["n"]) == (None, 99) and "top tenth" in row["note"]
    assert whole(release(result), "top_tenth_cutoff", model="risk") == whole(result, "top_tenth_cutoff", model="risk")


def test_a_quarters_curve_stops_when_few_are_followed():
    data = simulate_cohort(100, 1, Truth(shift=1))
    result = extval.validate(data, outcome="event", time="time", horizon=10, risk="risk")
    for curves, fewest in ((result.curves, False), (release(result).curves, True)):
        assert (curves.filter(pl.col("curve").str.starts_with("at_risk_"))["estimate"].min() >= 10) == fewest
    assert curves.filter(curve="survival_4")["x"].equals(curves.filter(curve="at_risk_4")["x"])


def test_many_rows_of_a_few_people_are_a_small_group():
    data = COHORT.with_columns(id=pl.when(pl.col("practice") == "=ten").then(ROW % 2).otherwise(ROW + 2))
    released = release(extval.validate(data, outcome="event_10y", risk="risk", cluster="practice", id="id"))
    assert one(released.estimates, group="=ten", measure="predicted")["estimate"] is None


def test_a_side_analysis_of_a_few_patients_is_not_the_whole_data(result):
    few = matching(result.estimates, by="all").with_columns(analysis=pl.lit("complete_case"), n=3)
    released = release(
        replace(result, tables={"estimates": pl.concat([result.estimates, few], how="vertical_relaxed")})
    )
    assert not matching(released.estimates, analysis="complete_case")["estimate"].count()
