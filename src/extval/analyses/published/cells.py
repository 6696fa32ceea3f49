"""Cells as papers print them: "5,200", "231 (4.4%)", "NR" and "0.76 (0.73 - 0.80)"."""

from collections.abc import Iterable

import polars as pl

from extval.errors import ExtvalError
from extval.expressions.syntax import shorten
from extval.options.pool import PARTS, PoolOptions
from extval.tables import Table
from extval.tables.cells import Rules
from extval.tables.numbers import read_numbers

_NUMBER = r"[-+−–]?(?:[0-9]+(?:[.,][0-9]+)?|\.[0-9]+)%?"
_LEVEL = r"(?:(?<level>[0-9]{2}(?:\.[0-9])?) ?% ?)?(?:CI|CrI)[:,]? ?"
_INTERVAL = rf"(?:{_LEVEL})?(?<lower>{_NUMBER}) ?(?:to|[-−–—;]|, ) ?(?<upper>{_NUMBER})"
_WITH_PRECISION = (
    rf"(?i)^(?<estimate>{_NUMBER})(?: ?[(\[]|[,;] ) ?(?:{_INTERVAL}|SE ?[:=]? ?(?<se>{_NUMBER})|NR) ?[)\]]?$"
)
_INTERVAL_ALONE = rf"(?i)^[(\[]? ?{_INTERVAL} ?[)\]]?$"
_POINT_BETWEEN_THOUSANDS = r"^[1-9][0-9]{0,2}\.[0-9]{3}$"
_RAISED_POINT = "([0-9])·([0-9])"
_SHARE_AFTER_COUNT = r"\s*\([0-9.,·]+ ?%\)$"
# A mean or median with its spread, whatever that is: 64 (12), 64 ± 12, 64 [IQR 55-72]. Not a count with its share.
_WITH_SPREAD = (
    rf"(?i)^({_NUMBER}) ?(?:(?:±|\+/-) ?{_NUMBER}|[(\[](?:(?:SD|IQR|range)[:,=]? ?|± ?)?"
    rf"{_NUMBER}(?: ?(?:to|[-−–—;,]) ?{_NUMBER})?[)\]])$"
)
_COUNT_WITH_SHARE = r"^[0-9][0-9., ]*\([0-9.,]+ ?%\)$"


def measure_parts(table: Table, columns: Iterable[str], options: PoolOptions) -> dict[str, Table]:
    """The table with the estimate alone in these columns, and likewise for each limit or SE that their cells hold."""
    found: dict[str, dict[str, pl.Series]] = {"estimate": {}}
    for column in columns:
        text = _text(table, column)
        parts = text.str.extract_groups(_WITH_PRECISION).struct.unnest()
        _check_understood(table, column, parts["estimate"].fill_null(text))
        if parts["estimate"].count() or _has_raised_points(table, column):
            _check_level(table, column, parts["level"], options)
            found["estimate"][column] = _numbers(table, column, parts["estimate"].fill_null(text), options.decimal)
            for part in (part for part in PARTS if parts[part].count()):
                found.setdefault(part, {})[column] = _numbers(table, column, parts[part], options.decimal)
    return {part: table.replace(numbers) for part, numbers in found.items()}


def limit_part(table: Table, columns: Iterable[str], side: str, options: PoolOptions) -> Table:
    """The table with one limit alone in these columns, where they hold a whole interval."""
    for column in columns:
        text = _text(table, column)
        alone, beside = (text.str.extract_groups(form).struct.unnest() for form in (_INTERVAL_ALONE, _WITH_PRECISION))
        limits = alone[side].fill_null(beside[side])
        if limits.count() or _has_raised_points(table, column):
            text = text.set(beside["estimate"].is_not_null(), None)  # an estimate with its SE has no limits
            _check_level(table, column, alone["level"].fill_null(beside["level"]), options)
            table = table.replace({column: _numbers(table, column, limits.fill_null(text), options.decimal)})
    return table


def with_counts(table: Table, columns: Iterable[str], n: str | None, decimal: str | None) -> Table:
    """Patients come in whole numbers, which settles whether 5,200 is thousands, for them and for their events."""
    settled = None if n is None or decimal else _mark_of_counts(table, n)
    for column in columns:
        numbers = _as_read(table, column)
        is_thousands = settled == "comma" and table.text(column).str.contains(_POINT_BETWEEN_THOUSANDS).any()
        if numbers is None or is_thousands:
            text = table.text(column).str.replace(_SHARE_AFTER_COUNT, "")
            table = table.replace({column: _numbers(table, column, text, decimal or settled)})
    return table


def leading_figures(table: Table, columns: Iterable[str], options: PoolOptions) -> Table:
    """For a rule or a moderator: the table with each cell's first figure, where others follow it."""
    for column in columns:
        text = _text(table, column)
        for row in text.str.contains(_COUNT_WITH_SHARE).arg_true()[:1]:
            raise ExtvalError(
                f"{table.locate(row, column)}: '{shorten(text[row], 40)}' holds a count and a share. Give the one "
                "that is wanted a column of its own."
            )
        first = text.str.extract(_WITH_PRECISION).fill_null(text.str.extract(_WITH_SPREAD))
        if first.count() or _has_raised_points(table, column):
            table = table.replace({column: _numbers(table, column, first.fill_null(text), options.decimal)})
    return table


def _as_read(table: Table, column: str) -> pl.Series | None:
    try:
        return table.numbers(column)
    except ExtvalError:
        return None


def _mark_of_counts(table: Table, n: str) -> str | None:
    """None where the patients read as whole numbers already, or under both marks."""
    numbers = _as_read(table, n)
    if numbers is not None and (numbers == numbers.round()).all():
        return None
    marks = [mark for mark in ("point", "comma") if _are_whole(table.text(n), mark)]
    return marks[0] if len(marks) == 1 else None


def _are_whole(text: pl.Series, mark: str) -> bool:
    reading = read_numbers(text, Rules(decimal=mark))
    return reading.problems is None and (reading.values == reading.values.round()).all()


def _text(table: Table, column: str) -> pl.Series:
    """With a space after a comma that parts two decimals, as no other can be told from a decimal comma."""
    text = table.text(column).str.replace_all(r"\s+", " ").str.replace_all(_RAISED_POINT, "$1.$2")
    return text.str.replace(r"([.][0-9]+),(\S)", "$1, $2")


def _has_raised_points(table: Table, column: str) -> bool:
    return table.text(column).str.contains(_RAISED_POINT).any()


def _check_understood(table: Table, column: str, text: pl.Series) -> None:
    for row in text.str.contains(rf"^{_NUMBER} ?[(\[±]").arg_true()[:1]:
        raise ExtvalError(
            f"{table.locate(row, column)}: '{shorten(text[row], 40)}' does not say what follows the estimate. "
            "Write an interval as 0.76 (0.73 to 0.80), and a standard error as 0.76 (SE 0.02)."
        )


def _numbers(table: Table, column: str, text: pl.Series, decimal: str | None) -> pl.Series:
    reading = read_numbers(text, Rules(decimal=decimal))
    if reading.problems is not None:
        row = reading.problems.is_not_null().arg_true()[0]
        raise ExtvalError(f"{table.locate(row, column)}: {reading.problems[row]}")
    return reading.values


def _check_level(table: Table, column: str, levels: pl.Series, options: PoolOptions) -> None:
    for row in ((levels.cast(pl.Float64) / 100 - options.reported_level).abs() > 1e-9).arg_true()[:1]:
        raise ExtvalError(
            f"{table.locate(row, column)}: this is a {levels[row]}% interval, but --reported-level is "
            f"{options.reported_level:g}. Give that option the level of the table's intervals or, if they differ, "
            "write this study's SE in place of its interval, as in 0.76 (SE 0.02)."
        )
