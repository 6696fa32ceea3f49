"""Validate the Framingham 2008 cardiovascular model at the third examination of the Framingham teaching data.

Usage: python run.py OUTPUT_FOLDER

It runs twice, to show how much the definition of the outcome matters: with the data's own CVD, and with angina added.
"""

import os
import sys
from pathlib import Path

import extval

HERE = Path(__file__).parent
DATA = (
    Path(os.environ.get("EXTVAL_TEST_DATA", HERE.parents[2] / "shared")) / "data/framingham/framingham_teaching.csv.gz"
)

# Times in these data are days from the first examination; TIME is the day of this one.
OUTCOMES = {
    "as_recorded": {"outcome": "CVD", "time": "TIMECVD - TIME"},
    "with_angina": {
        "outcome": "CVD or ANYCHD",
        "time": "min(TIMECVD, TIMECHD) - TIME",
        "departure": "In this run, angina and coronary insufficiency are added back to the outcome.",
    },
}


def main(out: Path) -> None:
    for name, outcome in OUTCOMES.items():
        result = extval.validate(
            DATA,
            where="PERIOD == 3 and not PREVCHD and not PREVSTRK and TIMECVD > TIME",
            horizon=3652.5,
            time_unit="days",
            censoring="independent",  # Kaplan-Meier, as in published figures; the default raises O/E by 0.01 here.
            model="framingham_cvd_2008_lipids",
            mapping=HERE / "mapping.yaml",
            out=out / name,
            **outcome,
        )
        whole = result.estimates.filter(analysis="main", by="all")
        estimate = dict(whole.select("measure", "estimate").iter_rows())
        print(f"{name}: C {estimate['c']:.3f}, O/E {estimate['oe']:.2f}. Report: {out / name / 'report.html'}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
