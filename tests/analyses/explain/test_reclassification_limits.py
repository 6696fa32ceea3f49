import numpy as np
import polars as pl

import extval


def test_an_imputed_cells_limits_are_risks():
    random = np.random.default_rng(3)
    x, z = random.normal(size=(2, 200))
    dead = random.random(200) < 1 / (1 + np.exp(2 - x - z))
    patients = pl.DataFrame({"dead": dead, "x": x, "z": np.where(random.random(200) < 0.4, np.nan, z)}).fill_nan(None)
    models = ["expit(-2 + x)", "expit(-2 + x + z)"]
    result = extval.validate(
        patients, outcome="dead", risk=models, threshold=[0.05, 0.2, 0.5], missing="impute", imputations=4
    )
    cells = result.table("reclassification").filter(analysis="main").drop_nulls("lower")
    assert (cells["estimate"] < 2 * cells["se"]).any()
    assert all(0 <= low <= risk <= high <= 1 for low, risk, high in cells.select("lower", "estimate", "upper").rows())
