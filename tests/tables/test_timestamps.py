from datetime import UTC, date, datetime, timedelta, timezone
from zoneinfo import ZoneInfo

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyreadstat
import pytest

from extval.errors import ExtvalError
from extval.expressions import parse
from extval.options.reading import ReadOptions
from extval.tables import open_table

LONDON = ZoneInfo("Europe/London")


def values(table, text):
    expression = parse(text, table)
    return (expression.flags if expression.kind(table) == "flag" else expression.numbers)(table).to_list()


def stays(seed, zone=None):
    """Pairs of moments, to the millisecond, over a year with both its changes of the clocks."""
    generator = np.random.default_rng(seed)
    start = datetime(2024, 1, 1, tzinfo=UTC if zone else None)
    came = [start + timedelta(milliseconds=int(ms)) for ms in generator.integers(0, 366 * 86_400_000, 60)]
    left = [each + timedelta(milliseconds=int(generator.integers(0, 90 * 86_400_000))) for each in came]
    days = [(end - each) / timedelta(days=1) for each, end in zip(came, left, strict=True)]
    if zone:
        came, left = ([each.astimezone(zone) for each in moments] for moments in (came, left))
    return came, left, days


def saved(form, came, left, folder):
    frame, path = pd.DataFrame({"came": came, "left": left}), folder / f"stays.{form}"
    match form:
        case "pandas":
            return frame
        case "objects":
            return pd.DataFrame({"came": came, "left": left}, dtype=object)
        case "arrow":
            return frame.convert_dtypes(dtype_backend="pyarrow")
        case "polars":
            return pl.from_pandas(frame)
        case "csv":
            frame.to_csv(path, index=False)
        case "jsonl":
            frame.map(lambda moment: moment.isoformat()).to_json(path, orient="records", lines=True)
        case "txt":
            frame.map(lambda moment: moment.strftime("%m/%d/%Y %I:%M:%S.%f %p %z")).to_csv(path, index=False)
        case "parquet":
            frame.to_parquet(path)
        case "xlsx":
            book = openpyxl.Workbook()
            for row in [("came", "left"), *zip(came, left, strict=True)]:
                book.active.append(row)
            book.save(path)
        case "dta":
            frame.to_stata(path, write_index=False)
        case "sav" | "xpt":
            {"sav": pyreadstat.write_sav, "xpt": pyreadstat.write_xport}[form](frame, path)
    return path


@pytest.mark.parametrize(
    ("form", "zone"),
    [
        *((form, None) for form in ("csv", "txt", "parquet", "xlsx", "dta", "sav", "xpt", "pandas", "polars")),
        *((form, LONDON) for form in ("csv", "txt", "jsonl", "parquet", "pandas", "objects", "arrow", "polars")),
        *((form, timezone(-timedelta(hours=3, minutes=30))) for form in ("csv", "pandas")),
    ],
)
def test_time_keeps_its_precision(form, zone, tmp_path):
    came, left, days = stays(len(form), zone)
    table = open_table(saved(form, came, left, tmp_path))
    assert values(table, "left - came") == pytest.approx(days, abs=1e-9, rel=0)
    assert values(table, "hour(left)") == [each.hour for each in left]
    assert values(table, "quarter(left)") == [(each.month + 2) // 3 for each in left]
    assert table.dates("left").to_list() == [each.date() for each in left]


def test_a_time_zone_makes_the_changes_of_the_clocks_count(table_of):
    text = "came,left\n2024-03-30 12:00,2024-03-31 12:00\n2024-10-26 12:00,2024-10-27T12:00Z\n"
    assert values(table_of(text.replace("Z", "")), "(left - came) * 24") == [24, 24]
    assert values(table_of(text, time_zone="Europe/London"), "round((left - came) * 24, 9)") == [23, 25]
    assert values(table_of(text, time_zone="Asia/Tokyo"), "hour(left)") == [12, 21]
    with pytest.raises(ExtvalError, match=r"row 2, column 'left'.*has no time zone.*--time-zone"):
        values(table_of(text), "left - came")
    with pytest.raises(ExtvalError, match="name of a time zone"):
        ReadOptions.parse({"time_zone": "Mars/Olympus"})


def test_times_with_and_without_a_zone_do_not_mix(table_of):
    text = "came,left\n2024-07-01 12:00,2024-07-01 17:00Z\n"
    with pytest.raises(ExtvalError, match=r"row 2.*one has a time zone.*--time-zone"):
        values(table_of(text), "left - came")
    assert values(table_of(text, time_zone="Europe/London"), "left - came") == [0.25]


@pytest.mark.parametrize("cell", ["2024-10-27 01:30", "2024-03-31 01:30"])
def test_a_time_in_a_change_of_the_clocks(column_of, cell):
    with pytest.raises(ExtvalError, match="came twice or never"):
        column_of(cell, time_zone="Europe/London").timestamps("x")
    assert values(column_of(cell + "Z", time_zone="Europe/London"), "x - '2024-01-01 00:00Z' > 0") == [True]


@pytest.mark.parametrize(
    ("cell", "hours"),
    [
        ("2024-01-31 12:30 AM", 0.5),
        ("31JAN2024:12:30:00", 12.5),
        ("January 31, 2024, 12:30 p.m.", 12.5),
        ("31.01.2024 24:00", 24),
        ("2024-01-31T06:00:01,8+0530", 6.0005),
    ],
)
def test_times_as_people_write_them(column_of, cell, hours):
    assert values(column_of(cell), "(x - '2024-01-31') * 24") == pytest.approx([hours])


@pytest.mark.parametrize("cell", ["2024-01-31 25:00:00", "2024-01-31 10:61", "2024-01-31 13:00 PM"])
def test_an_impossible_time(column_of, cell):
    with pytest.raises(ExtvalError, match=r"row 2.*no clock shows"):
        column_of(cell).timestamps("x")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("came <= '2024-01-31'", [True, False, None]),
        ("came in ('2024-01-31', '2020-01-01')", [True, False, None]),
        ("came < '2024-01-31 18:01'", [True, False, None]),
        ("came < '2024-01-31 18:00'", [False, False, None]),
        ("died >= came", [True, None, None]),
        ("date(left) - date(came)", [1, 0, None]),
        ("left - (came + 0.25)", [0.25, 0, None]),
        ("came + (left - came) == left", [True, True, None]),
        ("date(died + 1.5) - died", [1, None, 1]),
        ("min(left, came + 0.375) - came", [0.375, 0.25, None]),
        ("max(left, came + 0.375, '2000-01-01') - came", [0.5, 0.375, None]),
        ("is_missing(min(left, died))", [False, True, False]),
        ("coalesce(died, left) - '2024-01-31'", [0, 1.5, 2]),
        ("hour(ifelse(came < '2024-02-01', came, missing))", [18, None, None]),
    ],
)
def test_expressions_of_timestamps(table_of, text, expected):
    rows = "2024-01-31 18:00,2024-02-01 06:00,2024-01-31\n2024-02-01 06:00,2024-02-01 12:00,\n,2024-02-03,2024-02-02\n"
    assert values(table_of("came,left,died\n" + rows), text) == expected


def test_dates_have_no_hour_and_stay_whole_days_apart():
    midnights = [datetime(2024, 3, 1, tzinfo=LONDON)], [datetime(2024, 4, 1, tzinfo=LONDON)]
    table = open_table(pd.DataFrame(dict(zip(("came", "left"), midnights, strict=True))))
    assert values(table, "left - came") == [31]
    with pytest.raises(ExtvalError, match="without a time of day"):
        values(table, "hour(came)")


def test_a_code_for_missing_leaves_the_other_times_whole():
    came = pl.Series([datetime(1900, 1, 1), datetime(2024, 7, 1, 6)]).dt.replace_time_zone("Europe/London")
    table = open_table(pl.DataFrame({"came": came}), ReadOptions.parse({"missing_code": "1900-01-01"}))
    assert table.dates("came").to_list() == [None, date(2024, 7, 1)]
    assert values(table, "(came - '2024-07-01 02:00Z') * 24") == [None, 3]


@pytest.mark.parametrize("minutes", [330, -210, 345, 60, 0])
@pytest.mark.parametrize("unit", ["ns", "ms"])
def test_parquet_may_have_a_fixed_zone(tmp_path, capfd, minutes, unit):
    zone = timezone(timedelta(minutes=minutes))
    admitted = pd.Series(pd.to_datetime(["2024-03-01 00:10", "2024-03-01 23:50", None])).dt.tz_localize(zone)
    left = (admitted + pd.Timedelta(hours=6)).dt.tz_convert("UTC")
    path = tmp_path / "stays [1].parquet"
    pd.DataFrame({"admitted": admitted.dt.as_unit(unit), "day": admitted.dt.floor("D"), "left": left}).to_parquet(path)
    table = open_table(path)
    assert values(table, "left - admitted") == [0.25, 0.25, None]
    assert values(table, "hour(admitted)") == [0, 23, None]
    assert values(table, "day == '2024-03-01'") == [True, True, None]
    assert table.as_given().height == 3
    assert not capfd.readouterr().err
    with pytest.raises(pl.exceptions.PolarsError):  # The user's own polars is as strict as before.
        pl.Series([datetime(2024, 3, 1)]).dt.replace_time_zone("Nowhere")
