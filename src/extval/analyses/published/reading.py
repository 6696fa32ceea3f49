"""Reads what the studies reported, and refuses what cannot be right."""

from itertools import product
from math import inf

import polars as pl

from extval.analyses.published.cells import leading_figures, limit_part, measure_parts, with_counts
from extval.errors import ExtvalError
from extval.expressions import Expression, parse
from extval.options.base import UnusedOption, flag_name
from extval.options.pool import PARTS, PUBLISHED_MEASURES, PoolOptions
from extval.tables import Table

_SHARE, _POSITIVE, _ANY = (0, 1), (0, inf), (-inf, inf)
_RANGES = {
    "n": (1, 1e12),
    "events": (0, 1e12),
    "expected": _POSITIVE,
    "observed_risk": _SHARE,
    "predicted_risk": _SHARE,
    **{measure + part: _ANY for measure in PUBLISHED_MEASURES for part in ("", *(f"_{part}" for part in PARTS))},
    **{f"{measure}_se": _POSITIVE for measure in PUBLISHED_MEASURES},
    "c": _SHARE,
    "c_se": (0, 0.5),
    # A symmetric interval may pass the end of the scale.
    "c_lower": (-0.5, 1),
    "c_upper": (0, 1.5),
    "oe": _POSITIVE,
}
_ORDERED = [
    ("events", "n"),
    ("expected", "n"),
    *((f"{measure}_lower", measure) for measure in PUBLISHED_MEASURES),
    *((measure, f"{measure}_upper") for measure in PUBLISHED_MEASURES),
]


def read_reports(whole: Table, table: Table, options: PoolOptions) -> pl.DataFrame:
    """A column for each option that names one, for the selected rows; null where nothing was reported."""
    absent = pl.repeat(None, table.height, dtype=pl.Float64, eager=True)
    texts = {name: getattr(options, name) for name in _RANGES}
    expressions = {name: parse(text, whole) for name, text in texts.items() if text}
    reported = _reported(table, expressions, options)
    has_intervals = any(name.endswith(("_lower", "_upper")) for name in reported)
    if not has_intervals and options.reported_level != PoolOptions.model_fields["reported_level"].default:
        raise UnusedOption(
            "reported_level", "it is the level of the table's intervals, and none is read. Leave it out."
        )
    reports = pl.DataFrame({name: reported.get(name, absent) for name in texts})
    for measure, part in product(PUBLISHED_MEASURES, PARTS):
        texts[f"{measure}_{part}"] = texts[f"{measure}_{part}"] or texts[measure]
    for name, (low, high) in _RANGES.items():
        for row in (~(reports[name].is_between(low, high) & reports[name].is_finite())).arg_true()[:1]:
            value = reports[name][row]
            remedy = "Correct it, or leave the cell empty."
            if high < 2 < value:
                remedy = f'If it is in percent, write {flag_name(name)} "`{texts[name]}` / 100".'
            raise ExtvalError(f"{table.locate(row, texts[name])}: {flag_name(name)} cannot be {value:g}. {remedy}")
    for small, large in _ORDERED:
        for row in (reports[small] > reports[large]).arg_true()[:1]:
            raise ExtvalError(
                f"{table.locate(row)}: '{texts[small]}' ({reports[small][row]:g}) cannot be more than "
                f"'{texts[large]}' ({reports[large][row]:g}). Correct one, or check which column is which."
            )
    return reports


def readable_by(expression: Expression, table: Table, options: PoolOptions) -> Table:
    """The table with plain numbers in the columns that a rule or a moderator does not use as labels."""
    n, counts = _count_columns(table, options)
    is_arithmetic = not any(node.op in ("text", "call") for node in expression.tree.walk())
    used = [column for column, kind in expression.uses.items() if kind == "number" or (kind is None and is_arithmetic)]
    table = with_counts(table, [column for column in used if column in counts], n, options.decimal)
    return leading_figures(table, used, options)


def _count_columns(table: Table, options: PoolOptions) -> tuple[str | None, list[str]]:
    """The column of patients, and all the columns of counts."""
    columns = [parse(text, table).column if text else None for text in (options.n, options.events, options.expected)]
    return columns[0], [column for column in columns if column]


def _reported(table: Table, expressions: dict[str, Expression], options: PoolOptions) -> dict[str, pl.Series]:
    """A column of limits or SEs comes before those in the estimate's own cell."""
    n, counts = _count_columns(table, options)
    table = with_counts(table, counts, n, options.decimal)
    if n is not None:
        patients = table.numbers(n)
        for row in (patients != patients.round()).arg_true()[:1]:
            raise ExtvalError(
                f"{table.locate(row, n)}: there cannot be {patients[row]:g} patients. Write the number with no mark "
                "between thousands, or round it."
            )
    reported: dict[str, pl.Series] = {}
    beside: dict[str, pl.Series] = {}
    for name, expression in expressions.items():
        side = name.rpartition("_")[2]
        if side in ("lower", "upper"):
            reported[name] = expression.numbers(limit_part(table, expression.uses, side, options))
            continue
        parts = measure_parts(table, expression.uses, options)
        reported[name] = expression.numbers(parts.pop("estimate"))
        if name in PUBLISHED_MEASURES:
            beside |= _precision(name, expression, parts)
    return beside | {name: values.fill_null(beside.get(name, values)) for name, values in reported.items()}


def _precision(name: str, expression: Expression, parts: dict[str, Table]) -> dict[str, pl.Series]:
    tree = expression.tree
    is_scaled = tree.op in ("*", "/") and [arg.op for arg in tree.args] == ["name", "number"]
    if parts and not (expression.column or is_scaled):
        raise ExtvalError(
            f"The cells of '{expression.text}' hold intervals or SEs, which cannot be carried through that expression. "
            f"Give {flag_name(name)} the column itself, or the column divided by a number."
        )
    return {f"{name}_{part}": expression.numbers(table) for part, table in parts.items()}
