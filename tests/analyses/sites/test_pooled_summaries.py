"""Pooled summaries against the two-stage analysis of the joined rows."""

import numpy as np
import polars as pl
import pytest

import extval
from extval.results.result import matching
from extval.simulate.cohort import EQUATION, Truth, simulate_cohort
from tests.support import agrees, one, whole

COHORT = simulate_cohort(4800, 4, Truth(shift=0.6, shift_sd=0.3, slope_sd=0.15))
SITES = COHORT.partition_by("practice", as_dict=True)
BINARY = {"outcome": "event_10y", "risk": ["risk", "risk_simple"]}
MODEL = {
    "format": 1,
    "name": "Age alone",
    "kind": "cox",
    "inputs": {"age": {}},
    "terms": {"age - 55": 0.06},
    "baseline_survival": {"5 years": 0.92, "10 years": 0.85},
}
TIMED = {"outcome": "event", "time": "time", "model": MODEL, "horizon": [5, 10], "time_unit": "years"}
STUDIES = {
    "binary": BINARY,
    "weighted": {"outcome": "event_10y", "risk": "risk", "weights": "1 + smoker"},
    "survival": TIMED,
    "competing": {"outcome": "cause", "event": 1, "competing": 2, "time": "time_first", "risk": "risk", "horizon": 10},
    "continuous": {"outcome": "sbp_next", "prediction": "sbp_predicted"},
}
POOLED = ("k", "estimate", "se", "lower", "upper", "pi_lower", "pi_upper", "tau2", "i2", "n")


def summaries(study, sites=SITES, **options):
    return [extval.share(extval.validate(rows, **study), site=name, **options) for (name,), rows in sites.items()]


def assert_pooled_near(pooled, joined):
    """Summaries are rounded, unless their `min_group` is 1."""
    for row in joined.pooled.iter_rows(named=True):
        ours = one(pooled.pooled, **{key: row[key] for key in ("model", "horizon", "measure")})
        assert ours["k"] == row["k"] and ours["estimate"] == pytest.approx(row["estimate"], abs=row["se"] / 10)
        assert ours["se"] == pytest.approx(row["se"], rel=0.1)


def assert_pooled_alike(pooled, joined):
    assert joined.pooled.height >= 7
    for row in joined.pooled.iter_rows(named=True):
        ours = one(pooled.pooled, **{key: row[key] for key in ("model", "horizon", "measure")})
        assert [ours[key] for key in POOLED] == agrees([row[key] for key in POOLED]), row["measure"]


@pytest.fixture(scope="module")
def binary():
    return summaries(BINARY)


def test_impacts_15_studies_pool_as_their_joined_rows_do(shared, tmp_path, cli):
    data = pl.read_csv(shared / "data/metamisc/impact.csv.gz")
    study = {"outcome": "mort", "risk": "expit(-2.3 + 0.03*age + 0.6*(pupil == 'One') + 1.5*(pupil == 'None'))"}
    for (name,), rows in data.partition_by("name", as_dict=True).items():
        extval.share(extval.validate(rows, **study), out=tmp_path / f"{name}.json")
    assert cli("pool", *sorted(tmp_path.glob("*.json")), "--out", tmp_path / "pooled").exit_code == 0
    pooled, joined = (
        extval.load(tmp_path / "pooled"),
        extval.validate(data, **study, cluster="name", pooling="two-stage"),
    )
    assert set(pooled.pooled["k"]) == {15}
    assert_pooled_near(pooled, joined)


@pytest.mark.parametrize("kind", STUDIES)
def test_every_outcome_pools_as_the_joined_rows_do(kind, tmp_path):
    pooled = extval.pool(summaries(STUDIES[kind], min_group=1), out=tmp_path / "pooled")
    joined = extval.validate(COHORT, **STUDIES[kind], cluster="practice", pooling="two-stage")
    assert_pooled_alike(pooled, joined)
    assert_pooled_near(extval.pool(summaries(STUDIES[kind])), joined)
    for row in pooled.estimates.drop_nulls("estimate").iter_rows(named=True):
        true = one(joined.estimates, **{key: row[key] for key in ("model", "horizon", "group", "measure")})
        keys = ["estimate", "n", "events", "shrunken"]
        keys += ["se", "lower", "upper"] if row["se"] is not None and row["note"] is None else []
        keys = [key for key in keys if true[key] is not None]
        assert [row[key] for key in keys] == agrees([true[key] for key in keys]), (row["measure"], row["group"])
    lacking = matching(pooled.estimates, by="all", measure="slope")
    assert lacking["estimate"].is_null().all() and "cannot be worked out" in lacking["note"][0]
    assert "Calibration slope" in " ".join(pooled.summary().split()).partition("cannot give these")[2]
    assert pooled.table("pooled_curves").filter(pl.col("curve").str.starts_with("calibration")).height > 3
    assert list((tmp_path / "pooled/figures").glob("site-curves*.svg"))


def test_the_whole_data_figures_that_summaries_can_give(binary):
    found = matching(extval.pool(binary).estimates, by="all", model="risk").drop_nulls("estimate")
    assert set(found["measure"]) == {"observed", "predicted", "oe", "brier", "scaled_brier", "lp_mean", "lp_sd"}


def test_curves_and_differences_stay_near_those_of_the_joined_rows(binary):
    pooled = extval.pool(binary)
    joined = extval.validate(COHORT, **BINARY, cluster="practice", pooling="two-stage")
    keys = ["model", "group", "curve", "x"]
    both = pooled.curves.join(joined.curves, on=keys, nulls_equal=True).filter(pl.col("x") <= 0.5)
    gaps = both.with_columns(gap=(pl.col("estimate") - pl.col("estimate_right")).abs())
    for (name,), rows in SITES.items():
        assert gaps.filter(group=name, curve="net_benefit")["gap"].max() <= 5.001 / rows.height
    own = extval.validate(rows, **BINARY).curves.filter(curve="calibration")
    smooth = pooled.curves.filter(group=name).join(own, on=["model", "curve", "x"])
    assert smooth.height > 10
    assert ((smooth["estimate"] - smooth["estimate_right"]).abs() <= smooth["se_right"] / 40).all()
    for row in pooled.table("pooled_curves").iter_rows(named=True):
        own = matching(pooled.curves, by="site", **{key: row[key] for key in ("model", "curve", "x")})["estimate"]
        assert own.min() - 1e-9 <= row["estimate"] <= own.max() + 1e-9
    ours, true = (
        one(result.comparisons, group=None, by=by, measure="c")
        for result, by in ((pooled, "site"), (joined, "practice"))
    )
    keys = ("estimate", "lower", "k")
    assert [ours[key] for key in keys] == pytest.approx([true[key] for key in keys], abs=true["se"] / 10)


def test_a_site_may_hold_several_clusters(binary, tmp_path):
    first, second, *_ = (name for (name,) in SITES)
    both = COHORT.filter(pl.col("practice").is_in([first, second]))
    network = extval.share(extval.validate(both, **BINARY, cluster="practice"), site="Network")
    pooled = extval.pool([network, *binary[2:]], out=tmp_path / "pooled")
    assert_pooled_near(pooled, extval.validate(COHORT, **BINARY, cluster="practice", pooling="two-stage"))
    assert one(pooled.estimates, by="cluster", group=f"Network: {first}", measure="c", model="risk")["n"] < both.height
    assert one(pooled.estimates, by="site", group="Network", measure="c", model="risk")["n"] == both.height
    assert whole(pooled, "oe", model="risk")["n"] == COHORT.height


def test_clusters_that_the_model_was_built_on_stay_out():
    study = {**BINARY, "cluster": "practice", "development_clusters": COHORT["practice"][0], "pooling": "two-stage"}
    result = extval.validate(COHORT, **study)
    result.tables["pooled"] = matching(result.pooled, analysis="main")
    assert_pooled_alike(extval.pool([extval.share(result, min_group=1)]), result)
    with pytest.raises(extval.ExtvalError, match="built on"):
        extval.share(result, clusters="none")


def test_imputed_results_carry_their_wider_errors():
    gaps = pl.when(pl.int_range(pl.len()) % 3 > 0).then("age").alias("age")
    study = {"outcome": "event_10y", "risk": f"1 - exp(-exp({EQUATION}))", "imputations": 3}
    results = [extval.validate(rows.with_columns(gaps), **study) for rows in list(SITES.values())[:2]]
    shared = [extval.share(result, min_group=1) for result in results]
    pooled = extval.pool(shared)
    for place, (result, summary) in enumerate(zip(results, shared, strict=True), 1):
        own, ours = whole(result, "oe"), one(pooled.estimates, group=f"Site {place}", measure="oe")
        assert (ours["estimate"], ours["se"]) == agrees((own["estimate"], own["se"]))
        assert summary.imputed == result.info["missing"]["incomplete"]
        assert ours["funnel_se"] > 1.0001 * np.sqrt(1 / own["events"] - 1 / own["n"])


def test_models_and_horizons_are_matched_by_what_they_are(binary):
    (name,), rows = next(iter(SITES.items()))
    turned = extval.validate(rows, outcome="event_10y", risk=["risk_simple", "risk"], name=["b", "a"])
    assert_pooled_alike(extval.pool([*binary[1:], extval.share(turned, site=name)]), extval.pool(binary))
    others = list(SITES.values())[1].with_columns(pl.col("time") * 12)
    in_months = extval.validate(others, **{**TIMED, "horizon": [60, 120], "time_unit": "months"})
    pooled = extval.pool([extval.share(extval.validate(rows, **TIMED)), extval.share(in_months)])
    assert matching(pooled.pooled, measure="c").select("horizon", "k").rows() == [(5, 2), (10, 2)]


def test_a_site_that_withholds_is_named_and_left_out(binary, tmp_path):
    few = extval.share(extval.validate(COHORT.head(30), **BINARY), site="Cottage")
    pooled = extval.pool([*binary, few], out=tmp_path / "pooled")
    assert one(pooled.pooled, model="risk", measure="c")["k"] == 4
    assert "withheld" in one(pooled.estimates, model="risk", group="Cottage", measure="c")["note"]
    assert "withheld for Cottage" in pooled.summary() and "4,800 patients in 4 sites" in pooled.summary()
    with pytest.raises(extval.ExtvalError, match="No summary holds any figure"):
        extval.pool([few])


@pytest.mark.parametrize(
    ("ours", "theirs", "message"),
    [
        ({"outcome": "event_10y", "risk": "risk"}, {"risk": "risk_simple", "name": "risk"}, "different models"),
        (BINARY, {"risk": "risk"}, "different models"),
        (TIMED, {"model": {**MODEL, "terms": {"age - 55": 0.061}}}, "different models"),
        (TIMED, {"horizon": 5}, "different horizons: 5, 10 years, and 5 years"),
        (BINARY, {"outcome": "event", "time": "time", "horizon": 10}, "binary and survival"),
        (BINARY, {}, "same patients would count twice"),
    ],
)
def test_summaries_that_do_not_belong_together_are_refused(ours, theirs, message):
    pair = [extval.share(extval.validate(COHORT.head(700), **study)) for study in (ours, {**ours, **theirs})]
    with pytest.raises(extval.ExtvalError, match=message):
        extval.pool(pair)


def test_the_commands_and_their_refusals(cli, binary, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    extval.validate(next(iter(SITES.values())), **BINARY, out="result")
    assert "the whole site" in cli("share", "result", "--out", "north.txt").output
    assert extval.share("result").groups == binary[0].groups
    (tmp_path / "south.json").write_text(str(binary[1]).replace("\n", "\r\n"), encoding="utf-16")
    (tmp_path / "studies.csv").write_text("study,c\nA,0.7\n")
    assert cli("pool", "north.txt", "south.json", "--out", "pooled").exit_code == 0
    assert set(extval.run("pooled").estimates["group"]) == {None, "north", binary[1].site}
    for words, message in {
        "pool north.txt north.txt": "count twice",
        "pool north.txt studies.csv": "is not a summary",
        "pool north.txt absent.json": "does not exist",
        "pool result": "extval share",
        "pool north.txt --c auc": "--c is for a table",
        "share pooled --out again.json": "Only one of extval validate",
        "share result --out studies.csv": "would be lost",
        "share result --out result/result.json": "would be lost",
        "share absent --out again.json": "not a result folder",
    }.items():
        refused = cli(*words.split())
        assert refused.exit_code == 2 and message in refused.output, words
