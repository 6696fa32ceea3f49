"""Wrote `files.zip` with extval 0.1.0: a result folder without its report, and three sites' summaries."""

import shutil
import sys
from pathlib import Path

import polars as pl

import extval
from extval.simulate.cohort import Truth, simulate_cohort

out, row = Path(sys.argv[1]), pl.int_range(pl.len())
cohort = simulate_cohort(1500, 3, Truth(shift=0.8))
study = {"outcome": "event_10y", "risk": "risk"}
first = cohort.head(500).with_columns(site=pl.when(row < 4).then(pl.lit("tiny")).otherwise(pl.format("{}", row % 2)))
extval.validate(first, **study, cluster="site", out=out / "north")
for name, rows in zip(("north", "south", "east"), cohort.iter_slices(500), strict=True):
    extval.share(extval.validate(rows, **study), out=out / f"{name}.json")
extval.pool([out / f"{name}.json" for name in ("north", "south", "east")]).pooled.write_csv(out / "pooled.csv")
shutil.rmtree(out / "north" / "figures")
(out / "north" / "report.html").unlink()
shutil.make_archive(str(Path(__file__).with_name("files")), "zip", out)
