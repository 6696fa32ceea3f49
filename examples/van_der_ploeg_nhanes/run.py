"""Van der Ploeg's design on five NHANES cycles: six techniques, each developed on each cycle and validated in the rest.

Usage: python run.py OUTPUT_FOLDER

The outcome is systolic blood pressure. As in the paper (Clin Interv Aging 2023;18:1873-82), the people are older
adults, the predictors are yes or no, and anyone with a missing value is left out.
"""

import os
import sys
from pathlib import Path

import extval

HERE = Path(__file__).parent
SHARED = Path(os.environ.get("EXTVAL_TEST_DATA", HERE.parents[2] / "shared"))
CYCLES = ["1999-2000", "2001-2002", "2003-2004", "2005-2006", "2007-2008"]
PREDICTORS = [
    "age >= 75",
    "demo_gender",
    "demo_race == 'Non-Hispanic Black'",
    "poverty_ratio < 1.3",
    "cc_smoke == 'Current'",
    "bmi >= 30",
    "totchol >= 240",
    "hdl < 40",
    "bp_med_use",
    "cc_diabetes",
    "cc_ckd",
    "cc_cvd_chd",
    "cc_cvd_stroke",
    "cc_cvd_hf",
]


def main(out: Path) -> None:
    result = extval.crossval(
        SHARED / "data/nhanes/nhanes_1999_2016_mortality.csv.gz",
        outcome="bp_sys_mean",
        predictors=PREDICTORS,
        cluster="svy_year",
        where=f"age >= 65 and svy_year in {CYCLES}",
        missing="complete-case",
        technique="all",
        design="pairs",
        out=out,
    )
    print(f"{result.summary()}\nReport: {out / 'report.html'}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
