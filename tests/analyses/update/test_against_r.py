from functools import cache
from itertools import product
from pathlib import Path

import polars as pl
import pytest

import extval
from tests.analyses.update.support import predictions
from tests.support import agrees, one

HERE = Path(__file__).parent / "reference"
PATIENTS, ANSWERS = pl.read_csv(HERE / "patients.csv"), pl.read_csv(HERE / "fits.csv")
MODELS = "-2.4 + 0.8*a + 0.02*b + 0.5*c", "-1 + 0.3*z"
BINARY = {"outcome": "y", "risk": [f"expit({lp})" for lp in MODELS]}
SURVIVAL = {"outcome": "event", "time": "time", "horizon": 1, "risk": [f"1 - exp(-exp({lp}))" for lp in MODELS]}
CASES = {
    "binary": BINARY,
    "weighted": BINARY | {"weights": "w"},
    "continuous": {"outcome": "value", "prediction": MODELS},
    "survival": SURVIVAL | {"time_unit": "years"},
    "weighted survival": SURVIVAL | {"weights": "w"},
    "competing": SURVIVAL | {"outcome": "cause", "event": 1, "competing": 2, "time": "first", "time_unit": "years"},
}


@cache
def updated(case):
    return extval.update(PATIENTS, **CASES[case], name=["m", "other"], added_predictor="z", shrinkage="none", folds=2)


def answers(case, step):
    return dict(ANSWERS.filter(case=case, step=step).select("what", "value").iter_rows())


# Under competing risks a new slope is not Fine and Gray's, but that of the risks at the horizon.
FITS = [
    pair
    for pair in product(CASES, ["intercept", "slope", "refit", "extend", "stack"])
    if pair != ("competing", "slope")
]


@pytest.mark.parametrize(("case", "step"), FITS)
def test_model_files_predict_as_glm_lm_and_coxph(case, step):
    found = predictions(updated(case), step if step == "stack" else f"1-m/{step}", PATIENTS.head(3))
    assert list(found) == agrees([answers(case, step)[f"patient {number}"] for number in (1, 2, 3)])


@pytest.mark.parametrize("case", ["binary", "continuous", "survival"])
def test_closed_test_is_that_of_anova(case):
    result, chosen = updated(case), "extend"
    for step in ("refit", "slope", "intercept", "main"):
        row, expected = one(result.table("update_tests"), model="m", analysis=step), answers(case, step)
        assert [row["statistic"], row["df"]] == agrees([expected["statistic"], expected["df"]])
        assert row["p_value"] == pytest.approx(expected["p_value"], rel=1e-4, abs=0)
        chosen = step if expected["p_value"] >= 0.05 else chosen
    assert result.info["update"]["closed_test"][0]["step"] == chosen
    slope = one(result.table("update_coefficients"), model="m", analysis="slope", term="(slope)")
    assert slope["se"] == agrees(answers(case, "slope")["se"])


def test_weighted_test_is_rao_and_scotts():
    row = one(updated("weighted").table("update_tests"), model="m", analysis="refit")
    # The survey package's variance has the divisor n - 1.
    assert row["statistic"] * 499 / 500 == pytest.approx(answers("weighted", "refit")["rao_scott"], rel=1e-4)
