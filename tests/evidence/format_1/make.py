"""Wrote the files beside it, with commit ea6e04e on the path: python make.py FOLDER. The patients are simulated."""

import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

import extval


def main(out, scratch):
    random = np.random.default_rng(1)
    risk = random.beta(2, 5, 900)
    dead, stroke = (random.random(900) < share * risk for share in (0.7, 1.2))
    patients = pl.DataFrame({"risk": risk, "dead": dead, "stroke": stroke, "site": np.arange(900) % 3})
    patients.write_csv(scratch / "patients.csv")
    pl.DataFrame({"risk": [0.1, 0.4, 0.3, 0.8], "dead": [0, 0, 1, 1]}).write_csv(scratch / "four.csv")
    extval.validate(scratch / "patients.csv", outcome="dead", risk="risk", cluster="site", out=scratch / "deaths")
    extval.validate(scratch / "patients.csv", outcome="stroke", risk="risk", out=scratch / "strokes")
    extval.validate(scratch / "four.csv", outcome="dead", risk="risk", out=scratch / "four")

    registry = extval.registry(out / "registry.sqlite")
    extval.registry(out).simulate(scratch / "made-up", models=4, validations=6)
    extval.registry(out).rubric(scratch / "rubric.yaml")
    registry.import_(scratch / "made-up", scratch / "rubric.yaml")
    own = {"model_id": "model-1", "study": "Own columns", "external": "partly", "oe_lower": "0.6", "funder": "Na"}
    registry.import_(pl.DataFrame([own]))
    registry.import_(pl.DataFrame([{"model_id": "model-1", "study": "Own columns", "reviewer": "R", "held_out": "no"}]))
    registry.add("euroscore_2", scratch / "deaths")
    registry.add(scratch / "strokes", study="Strokes")
    for name in ("deaths", "four"):
        shutil.copytree(scratch / name, out / name, ignore=shutil.ignore_patterns("*.html", "figures", "study.yaml"))
        # The registry reads neither, and they are long.
        for path in (*(out / name).glob("curves.csv"), *(out / name).glob("funnel.csv")):
            path.write_text(path.read_text().partition("\n")[0] + "\n")


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        main(Path(sys.argv[1]), Path(folder))
