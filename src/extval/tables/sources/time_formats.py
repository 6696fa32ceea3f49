"""Stata, SPSS and SAS store a date as a number, which only its display format marks as a date.

pyreadstat converts a few formats of each family, and takes some of SAS's timestamps for dates.
"""

import re
from datetime import date
from typing import NamedTuple

import polars as pl

from extval.expressions.timestamps import DAY, SECOND


class _Family(NamedTuple):
    formats: str
    microseconds: int  # in one unit of the stored number
    dtype: pl.DataType


_TIMESTAMP = pl.Datetime("us")
_SAS_TIMESTAMPS = (
    "DATETIME|DATEAMPM|MDYAMPM|DT(DATE|MONYY|WKDATX|YEAR|YYQC)|NLDATM[A-Z]*|EURDFDT|([BE]|IS)8601(D[NTXZ]|LX)"
)
_SAS_DATES = (
    "DATE|DAY|DOWNAME|(DDMMYY|MMDDYY|YYMMDD|MMYY|YYMM|YYQR?)[BCDNPS]?|JULDAY|JULIAN|MON(NAME|TH|YY)|QTRR?|YEAR|YYMON"
    "|WEEK(DAT[EX]|DAY|[UVW])|WORDDAT[EX]|NLDATE[A-Z]*|EURDF(D[DEN]|DWN|MN|MY|WDX|WKX)|([BE]|IS)8601DA|MINGUO|NENGO"
)
_FAMILIES = {
    "Stata": [_Family("%-?tc.*", SECOND // 1000, _TIMESTAMP), _Family("%-?t?d.*", DAY, pl.Date())],
    "SPSS": [
        _Family("DATETIME|YMDHMS", SECOND, _TIMESTAMP),
        _Family("[AEJS]?DATE|MOYR|QYR|WKYR", SECOND, pl.Date()),
        _Family("D?TIME", SECOND, pl.Time()),
    ],
    "SAS": [
        _Family(_SAS_TIMESTAMPS, SECOND, _TIMESTAMP),
        _Family(_SAS_DATES, DAY, pl.Date()),
        _Family("TIME|TIMEAMPM|HHMM|TOD|([BE]|IS)8601TM", SECOND, pl.Time()),
    ],
}
_EPOCHS = {"Stata": date(1960, 1, 1), "SAS": date(1960, 1, 1), "SPSS": date(1582, 10, 14)}


def as_formatted(cells: pl.Series, program: str, display_format: str | None) -> pl.Series:
    """Dates, timestamps or times of day, if the format is one of theirs."""
    name = (display_format or "").rstrip("0123456789.")
    family = next((each for each in _FAMILIES[program] if re.fullmatch(each.formats, name, re.IGNORECASE)), None)
    if family is None or not cells.dtype.is_numeric():
        return cells
    # Whole units and their fractions go apart, as a float cannot hold the microseconds since 1582.
    numbers = cells.cast(pl.Float64)
    whole = numbers.floor().cast(pl.Int64, strict=False)
    elapsed = whole * family.microseconds + ((numbers - whole) * family.microseconds).round().cast(pl.Int64)
    if family.dtype == pl.Time:
        return (elapsed * 1000).cast(pl.Time) if elapsed.is_between(0, DAY, "left").all() else cells
    moments = (elapsed + (_EPOCHS[program] - date(1970, 1, 1)).days * DAY).cast(_TIMESTAMP)
    # A date that was worked out from a timestamp keeps its time, though the format hides it.
    return moments.dt.date() if family.dtype == pl.Date and (elapsed % DAY == 0).all() else moments
