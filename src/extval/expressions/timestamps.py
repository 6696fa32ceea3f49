"""Dates and times, as tables and expressions hold them.

Calendar parts come from what the clock showed, and elapsed time from the instant, so a timestamp holds both.
"""

from collections.abc import Sequence
from functools import reduce
from operator import add

import polars as pl

SECOND = 1_000_000
DAY = 86_400 * SECOND
TIMESTAMP = pl.Struct(
    {
        "clock": pl.Int64,  # microseconds since 1970, on the local clock
        "offset": pl.Int32,  # seconds ahead of UTC; null where no zone is known
        "timed": pl.Boolean,  # false for a plain date, which stands for its whole day
    }
)


def timestamp(clock: pl.Expr, offset: pl.Expr, timed: pl.Expr) -> pl.Expr:
    fields = pl.struct(clock=clock.cast(pl.Int64), offset=offset.cast(pl.Int32), timed=timed)
    return pl.when(clock.is_not_null()).then(fields)


def of_day(day: pl.Expr) -> pl.Expr:
    return timestamp(day.cast(pl.Int64) * DAY, pl.lit(None), pl.lit(False))


def clock(stamp: pl.Expr) -> pl.Expr:
    return stamp.struct.field("clock")


def offset(stamp: pl.Expr) -> pl.Expr:
    return stamp.struct.field("offset")


def is_timed(stamp: pl.Expr) -> pl.Expr:
    return stamp.struct.field("timed")


def day(stamp: pl.Expr) -> pl.Expr:
    return (clock(stamp) // DAY).cast(pl.Int32).cast(pl.Date)


def days_of(stamps: pl.Series) -> pl.Series:
    """The local dates, without their times."""
    return stamps.to_frame("stamp").select(day(pl.col("stamp")).alias(stamps.name)).to_series()


def signed_total(stamps: Sequence[tuple[int, pl.Expr]]) -> pl.Expr:
    """In microseconds: between instants if all have a zone, and else by the clock. Dates are whole days apart."""
    clocks = reduce(add, (sign * clock(stamp) for sign, stamp in stamps))
    offsets = reduce(add, (sign * offset(stamp).cast(pl.Int64) for sign, stamp in stamps)).fill_null(0)
    any_timed = pl.any_horizontal(is_timed(stamp) for _, stamp in stamps)
    return clocks - pl.when(any_timed).then(offsets * SECOND).otherwise(0)


def order(first: pl.Expr, second: pl.Expr) -> pl.Expr:
    """Negative where the first is earlier, and 0 where they are equal. A plain date equals every time of its day."""
    by_day = clock(first) // DAY - clock(second) // DAY
    return pl.when(is_timed(first) & is_timed(second)).then(signed_total([(1, first), (-1, second)])).otherwise(by_day)


def mix_zones(stamps: Sequence[pl.Expr]) -> pl.Expr:
    """Where one time has a zone and another has none, so that the time between them is unknown."""
    zoned = pl.any_horizontal(is_timed(stamp) & offset(stamp).is_not_null() for stamp in stamps)
    return zoned & pl.any_horizontal(is_timed(stamp) & offset(stamp).is_null() for stamp in stamps)
