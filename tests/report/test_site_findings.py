"""What a model's page says of published validations."""

import numpy as np
import polars as pl
import pytest

import extval
from extval.analyses.registry.profiles import profiles
from extval.report.site.findings import TOPICS, new_study, together
from tests.evidence.support import page_text
from tests.support import agrees, one


def filled(tmp_path, validations):
    registry = extval.registry(tmp_path / "registry.sqlite")
    registry.import_(validations.select("model_id", name="model_id", outcome=pl.lit("death")).unique(), validations)
    return registry


def studies(count):
    random = np.random.default_rng(count)
    figures = {"c": random.uniform(0.6, 0.85, count), "oe": random.uniform(0.5, 0.7, count)}
    names = [f"Study {number}" for number in range(count)]
    return pl.DataFrame({"model_id": "m", "study": names, "n": 2000, "events": 200, **figures})


@pytest.mark.parametrize("count", [2, 3, 4, 5, 9])
def test_the_verdicts_are_those_of_pool_and_a_new_study_needs_five(tmp_path, count):
    registry = filled(tmp_path, studies(count))
    expected = extval.pool(studies(count), c="c", oe="oe", n="n", events="events", cluster="study").table("verdicts")
    (pool,) = profiles(registry._snapshot())[0].pools
    for topic in ("discrimination", "level"):
        ours, theirs = pool.verdicts[topic], one(expected, by="all", topic=topic)
        assert ours["verdict"] == theirs["verdict"]
        assert (ours["lower"], ours["upper"]) == agrees((theirs["lower"], theirs["upper"]))
    text = page_text(registry, "m")
    assert "On average it predicts too high" in text
    assert ("new study" in text.lower(), "too few to say" in text) == (count >= 5, count < 5)


def test_published_limits_are_kept(tmp_path):
    registry = filled(tmp_path, studies(1).with_columns(oe=0.79, oe_se=0.075, oe_lower=0.58, oe_upper=1.08))
    assert "Its average level is uncertain: O/E is 0.79 (95% CI 0.58 to 1.08)" in page_text(registry, "m")


def test_a_validation_named_development_has_its_own_lights(tmp_path):
    registry = filled(tmp_path, studies(1).with_columns(study=pl.lit("Development")))
    forms = {"model_id": "m", "study": [None, "Development"], "reviewer": "R", "q4_4_missing": ["no", "yes"]}
    registry.import_(pl.DataFrame(forms))
    lights = page_text(registry, "m").rpartition("Risk of bias")[2]
    assert "Validation: Development" in lights and "High" in lights


def test_no_interval_is_impossible_in_awkward_studies(tmp_path):
    random, size = np.random.default_rng(1), 400
    n = random.choice([4, 30, 500, 100_000], size)
    columns = {
        "model_id": [f"m{number}" for number in random.integers(0, 100, size)],
        "study": [f"s{number}" for number in range(size)],
        "n": n,
        "events": random.binomial(n, random.choice([0, 0.02, 0.5, 1], size)),
        "c": random.choice([0.3, 0.78, 0.78, 0.999, 1], size),
        "oe": random.choice([0, 0.01, 1, 1, 40], size),
        "slope": random.choice([-1.0, 1, 1, 9], size),
        "slope_se": random.choice([0, 0.01, 0.3, 1e6], size),
    }
    registry, predictions = filled(tmp_path, pl.DataFrame(columns)), 0
    for profile in profiles(registry._snapshot()):
        for topic in TOPICS:
            found = together(profile.pools[0], topic)
            if found and found.row["lower"] is not None:
                lower, upper = found.row["lower"], found.row["upper"]
                assert lower <= found.value <= upper and 0 < upper - lower < 2000
                if expected := new_study(profile.pools[0], topic):
                    predictions += 1
                    assert expected[0] <= lower and upper <= expected[1] < 2000
    assert predictions
    assert registry.site(tmp_path / "site").is_file()


def test_limits_at_a_lower_level_are_widened_and_never_narrowed(tmp_path):
    reported = {"oe": 0.79, "oe_se": 0.03, "oe_lower": 0.58, "oe_upper": 1.08, "interval_level": 0.9}
    registry = filled(tmp_path, studies(1).with_columns(**reported))
    lower, upper = profiles(registry._snapshot())[0].validations[0]["intervals"]["oe"]
    assert np.log(upper / lower) == agrees(np.log(1.08 / 0.58) * 1.959964 / 1.644854)
    assert "Study 0 gave 90% limits" in page_text(registry, "m")
