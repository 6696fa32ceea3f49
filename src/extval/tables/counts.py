"""Tables in which a row stands for several patients."""

import numpy as np

from extval.errors import ExtvalError
from extval.expressions import parse
from extval.tables.table import Table

# Each patient becomes a row, so a few lines of counts could otherwise ask for any amount of memory.
MOST_PATIENTS = 50_000_000


def expanded_counts(table: Table, frequency: str | None) -> Table:
    """Each row as often as `frequency` says. Messages still name the row of the file."""
    if frequency is None:
        return table
    expression = parse(frequency, table)
    counts = expression.numbers(table).to_numpy()
    bad = ~(counts >= 0) | (counts != np.floor(counts))
    if bad.any():
        row = int(bad.argmax())
        raise ExtvalError(
            f"{table.locate(row, expression.column)}: --frequency needs a whole number of patients, 0 or more, but it "
            f"is {'missing' if np.isnan(counts[row]) else f'{counts[row]:g}'} here (rows like it: {bad.sum():,}). "
            "Mend those rows. Sampling weights go to --weights."
        )
    if not 0 < counts.sum() <= MOST_PATIENTS:
        raise ExtvalError(
            f"{table.name}: '{frequency}' adds up to {counts.sum():,.0f} patients, and --frequency takes from 1 to "
            f"{MOST_PATIENTS:,}. Check that it is the column of counts, or give a part of the table."
        )
    return table.take(np.repeat(np.arange(table.height, dtype=np.uint32), counts.astype(np.int64))).as_origin()
