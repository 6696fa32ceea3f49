"""A rule that no record could meet, or a verdict in a code list, is never passed over in silence."""

import polars as pl
import pytest

from extval.errors import ExtvalError
from tests.records.tables import Case

DESIGN = """
source:
  kind: plain
  patients: {{files: patients.csv, birth: birth}}
  events: {{gp: {{files: gp.csv, coding: icd10}}}}
study: {{start: 2000-01-01, end: 2010-01-01}}
code_lists: {{mi: {codes}}}
predictors: {{earlier: {predictor}}}
exclude: {exclude}
outcomes: {{mi: {outcome}}}
"""
PARTS = {
    "codes": "{coding: icd10, codes: [I21]}",
    "predictor": "{history: mi}",
    "exclude": "[]",
    "outcome": "{codes: mi, prior: keep}",
}
TABLES = {
    "patients": "person_id | birth\n1 | 1950-01-01\n2 | 1970-01-01",
    "gp": "person_id | date | code\n1 | 1999-03-01 | I21\n1 | 1999-04-01 | I21\n2 | 2004-01-01 | I25",
    "exclude": "code | Exclude\nI21 |\nI25 | yes",
    "include": "code | include\nI21 | 1\nI25 | 0",
}


def cohort(folder, **parts):
    return pl.read_parquet(Case(DESIGN.format(**PARTS | parts), TABLES, {}).run(folder).path)


@pytest.mark.parametrize(
    ("parts", "message"),
    [
        ({"exclude": "[{of: age, below: 40, above: 60}]"}, "no value is both above 60 and below 40"),
        ({"codes": "{coding: icd10, codes: [I21], below: 3.5, above: 5.5}"}, "no value is both"),
        ({"predictor": "{history: mi, within: 1 year, gap: 60 weeks}"}, "make 'within' longer than 'gap'"),
        ({"predictor": "{drug: mi, gap: 6 months}"}, "within 28 days of entry.*latest_within"),
        ({"outcome": "{codes: mi, death: compete}"}, "no dates of death"),
        ({"codes": "{coding: icd10, file: exclude.csv}"}, "drop: {Exclude: 'yes'}"),
        ({"codes": "{coding: icd10, file: include.csv}"}, "drop: {include: '0'}"),
    ],
)
def test_it_is_refused(tmp_path, parts, message):
    with pytest.raises(ExtvalError, match=message):
        cohort(tmp_path, **parts)


@pytest.mark.parametrize(
    ("parts", "column", "expected"),
    [
        ({"exclude": "[{of: age, below: 40}, {of: age, above: 60}]"}, "age", [50]),
        ({"predictor": "{drug: mi, gap: 6 months, latest_within: any}"}, "earlier", [True, False]),
        ({"codes": "{coding: icd10, file: exclude.csv, drop: {Exclude: 'yes'}}"}, "event", [0, 0]),
        ({"codes": "{coding: icd10, file: exclude.csv, keep: {Exclude: '*'}}"}, "event", [0, 1]),
    ],
)
def test_remedies_work(tmp_path, parts, column, expected):
    assert cohort(tmp_path, **parts)[column].to_list() == expected


def test_deaths_with_no_dates_are_reported(tmp_path):
    cohort(tmp_path, outcome="{all_deaths: true}")
    assert "no dates of death" in (tmp_path / "out" / "report.html").read_text(encoding="utf-8")
