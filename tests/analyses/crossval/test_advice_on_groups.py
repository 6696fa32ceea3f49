"""Advice heeds what the clusters and subgroups show."""

import extval
from tests.report.test_hidden_faults import opposite_levels, patients, reversed_in_one, said
from tests.support import one


def developed(frame, **options):
    return extval.crossval(frame, outcome="y", predictors="lp", cluster="site", bootstraps=0, **options)


def test_opposite_slopes_are_not_taken_for_overfitting():
    result = developed(patients(reversed_in_one))
    assert one(result.table("verdicts"), topic="advice")["verdict"] == "recalibrate"
    assert "too extreme in some clusters and too modest in others" in said(result)
    slope = one(result.table("verdicts"), by="all", topic="spread")["estimate"]
    assert f"Calibration slope, within clusters {slope:.2f}" in said(result)


def test_a_miscalibrated_subgroup_is_in_the_advice():
    frame = patients(opposite_levels, sites=2).rename({"site": "sex"}).with_columns(patients(sites=5)["site"])
    assert "miscalibrated in some subgroup" in said(developed(frame, subgroup="sex")).rpartition("Advice")[2]


def test_an_update_whose_gain_may_be_chance_says_so():
    result = extval.update(patients(lambda lp, _: lp + 0.2), outcome="y", risk="p")
    (advice,) = result.table("verdicts").filter(topic="advice").to_dicts()
    assert advice["verdict"] == "update" and advice["upper"] > 0
    assert "That gain may be chance" in said(result)
