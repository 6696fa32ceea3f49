import numpy as np
import polars as pl
import pytest

import extval


def advised(clusters=6, size=400, effect=1.0, shift=0.0, noise=0, **options):
    random, site = np.random.default_rng(2), np.repeat(np.arange(clusters), size)
    columns = {f"x{place}": random.normal(size=len(site)) for place in range(noise + 1)}
    lp = -0.5 + effect * columns["x0"] + shift * (-1) ** site
    frame = pl.DataFrame({**columns, "site": site, "y": random.random(len(site)) < 1 / (1 + np.exp(-lp))})
    result = extval.crossval(frame, outcome="y", predictors=list(columns), cluster="site", bootstraps=0, **options)
    (row,) = result.table("verdicts").filter(topic="advice").to_dicts()
    return row, " ".join(result.summary().split()).rpartition("Advice")[2]


@pytest.mark.parametrize(
    ("world", "verdict", "words"),
    [
        ({"effect": 0.08}, "do_not_use", "Do not use the model: it tells patients apart too little"),
        ({"effect": 0.3, "clusters": 2, "size": 40}, "too_few", "Do not use the model yet"),
        ({"noise": 25, "clusters": 3, "size": 80, "effect": 1.5}, "shrink", "too extreme"),
        ({"shift": 0.6}, "recalibrate", "Recalibrate the model"),
        ({"clusters": 3}, "check_locally", "validate it in a new cluster"),
        ({"clusters": 12, "size": 5000}, "use", "use it there as it is"),
        ({"effect": 0.08, "clusters": 3, "design": "pairs"}, "do_not_use", "Do not use the model:"),
    ],
)
def test_crossval_ends_with_advice(world, verdict, words):
    row, text = advised(**world)
    assert row["verdict"] == verdict and words in text


def test_the_better_technique_is_advised():
    row, text = advised(clusters=3, technique="tree,regression")
    assert row["model"] == "regression" and "take regression" in text
