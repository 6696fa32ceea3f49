import runpy
from pathlib import Path

import polars as pl
import pytest

import extval

RUN = Path(__file__).parents[2] / "examples" / "qprediction" / "run.py"


@pytest.fixture(scope="module")
def example():
    return runpy.run_path(str(RUN))


@pytest.fixture(scope="module")
def out(example, tmp_path_factory):
    """Two of the ten validations, to be quick."""
    folder = tmp_path_factory.mktemp("paper")
    example["main"](folder, patients=8000, practices=4, imputations=2, outcomes=["cvd", "kidney_failure"])
    return folder


def test_tables_2_to_8(out):
    tables = {number: pl.read_csv(out / "tables" / f"table{number}.csv") for number in range(2, 9)}
    assert {"smoking", "bmi", "townsend"} <= set(tables[2]["predictor"])
    assert tables[3].filter(predictor="tamoxifen")["validation men"][0] == "0 (0.0%)"
    cvd = tables[4].row(0, named=True)
    assert cvd["eligible"] == pl.read_parquet(out / "cohorts" / "validation" / "cvd" / "cohort.parquet").height
    assert 25 < cvd["complete_percent"] < 35
    for number in (5, 6):
        found = tables[number].filter(outcome="cvd", source="practice")["validation ascertainment %"][0]
        assert found == pytest.approx(81, abs=10)
    assert tables[7].select("women", "men", "published women").null_count().row(0) == (0, 0, 0)
    assert tables[8]["specificity"].is_between(90, 94).all()


def test_a_score_that_made_the_outcomes_is_well_calibrated(out):
    estimates = extval.load(out / "results" / "cvd").estimates.filter(
        pl.col("within").is_null(), analysis="main", by="all"
    )
    for measure in ("oe_adjusted", "slope"):
        row = estimates.filter(measure=measure).row(0, named=True)
        assert abs(row["estimate"] - 1) < 3 * row["se"] < 0.3


def test_every_cohort_has_the_inputs_of_its_score(example, out):
    for outcome, (score, _) in example["SCORES"].items():
        cohort = pl.read_parquet(out / "cohorts" / "validation" / outcome / "cohort.parquet")
        complete = cohort.drop_nulls(["smoking", "alcohol", "bmi", "sbp", "cholesterol_ratio"])
        predicted = extval.predict(complete, model=score, name="risk")
        assert predicted["risk"].count() > 500
        # A score's own exclusions reach further than the cohort's, as QRISK2's of those with an earlier stroke.
        for note in predicted.filter(pl.col("risk").is_null()).to_dict().get("risk_note", ()):
            assert note.startswith("ineligible"), note
