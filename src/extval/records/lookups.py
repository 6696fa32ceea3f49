"""Look-ups, such as from a tenth of deprivation to its median score."""

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress

from extval.errors import ExtvalError
from extval.records.beside import Beside


def read_lookup(given: str | Mapping[str, str], beside: Beside) -> dict[str, str]:
    """Pairs that are written out, or a file of two columns. Keys are compared whatever their case."""
    name, rows = "A look-up", list(given.items()) if isinstance(given, Mapping) else []
    if isinstance(given, str):
        table = beside.open(given)
        if len(table.columns) != 2:
            raise ExtvalError(f"The look-up {table.name} must have two columns: a value, and what it becomes.")
        keys, meanings = (table.text(column) for column in table.columns)
        if table.kind(table.columns[1]) == "number":
            meanings = table.numbers(table.columns[1])
        name = table.name
        rows = [(key, str(meaning)) for key, meaning in zip(keys, meanings, strict=True) if None not in (key, meaning)]
    pairs: dict[str, str] = {}
    for key, meaning in rows:
        if pairs.setdefault(folded(key), meaning) != meaning:
            raise ExtvalError(f"{name} gives '{key}' two meanings. Keep one.")
    if not pairs:
        raise ExtvalError(f"{name} is empty. List each value, and what it becomes.")
    return pairs


def folded(key: str) -> str:
    return key.strip().lower().removesuffix(".0")


def as_numbers(predictor: str, values: Sequence[str], wanted: str | None) -> list[float] | None:
    """The values as numbers, if all are and labels are not wanted."""
    if wanted == "label":
        return None
    with suppress(ValueError):
        numbers = [float(value) for value in values]
        if all(map(math.isfinite, numbers)):
            return numbers
    if wanted == "number":
        raise ExtvalError(f"The predictor '{predictor}' is a number, so its look-up and default must give numbers.")
    return None
