"""Rows repeated wholesale, as by a faulty join or a file appended twice. They make every interval too narrow."""

import re
from itertools import islice

import numpy as np
import polars as pl

from extval.analyses.validation.patients import Patients
from extval.errors import ExtvalError
from extval.predictors.codes import numbers_in
from extval.tables import Table

# Below this share of copies, a standard error is within about a twentieth of the right one.
WHOLESALE = 0.05
FEWEST_COPIES = 10
# An id tells at least this share of the distinct rows apart, which the id of a practice or a code list does not.
TELLS_APART = 0.9
PROBED_ROWS, PROBED_COLUMNS = 1_000, 5
_ID = re.compile(
    r"(^|[^a-z])(id|no|nr|num|number|key)$|^id([^a-z]|$)|^(pat|patient|person|subject|participant|mrn|seqn)$"
    r"|^(p|e|u|pt|pat|patient|person|u?subj|subject|participant|record|study|case|stay|visit|row)(id|no|nr|number)$"
)


def refuse_duplicates(patients: Patients) -> None:
    """Other columns are read only once the analysed values repeat, and all of them only once an id does too."""
    table = patients.table
    ids = [column for column in table.columns if _ID.search(re.sub(r"(?<=[a-z])(?=[A-Z])", "_", column).lower())]
    if not ids or not _often_recur(_analysed_values(patients)):
        return
    for column, cells in _readable(table, ids).items():
        people = cells.drop_nulls().n_unique()
        if people < FEWEST_COPIES or not _is_wholesale(cells.count() - people, table.height):
            continue
        rows = pl.DataFrame(_readable(table, _compared_columns(table)))
        is_copy = rows.select(~pl.struct(pl.all()).is_first_distinct()).to_series() & cells.is_not_null()
        copies = int(is_copy.sum())
        if _is_wholesale(copies, table.height) and people >= TELLS_APART * (cells.count() - copies):
            raise ExtvalError(
                f"{table.locate(is_copy.arg_true()[0], column)}: this row repeats an earlier one in every column, "
                f"'{column}' included, as do {copies:,} of the {table.height:,} rows. Counted as further patients, "
                "they would make every interval too narrow. If they are copies, remove them from the data. If they "
                f"are real, give --id {column}, which allows for people with several rows."
            )


def _is_wholesale(copies: int, rows: int) -> bool:
    return copies >= max(FEWEST_COPIES, WHOLESALE * rows)


def _analysed_values(patients: Patients) -> pl.DataFrame:
    """Those that are in memory already."""
    table, cluster = patients.table, patients.cluster
    uses = {column: kind for predictor in patients.predictors for column, kind in predictor.uses.items()}
    columns: list[pl.Series] = [
        pl.Series(values)
        for values in (patients.observed.y, patients.observed.time, cluster and cluster.codes)
        if values is not None
    ]
    numeric = (
        values for column, kind in uses.items() if kind in (None, "number") and len(values := numbers_in(table, column))
    )
    columns += islice(numeric, PROBED_COLUMNS)
    return pl.DataFrame({str(at): values for at, values in enumerate(columns)})


def _often_recur(values: pl.DataFrame) -> bool:
    """Whether enough of some probed rows have a twin anywhere."""
    keys = values.hash_rows()
    probes = keys.gather(np.random.default_rng(0).integers(len(keys), size=PROBED_ROWS)).unique()
    met = keys.filter(keys.is_in(probes.implode())).unique_counts()
    return bool((met > 1).sum() >= WHOLESALE / 2 * len(probes))


def _compared_columns(table: Table) -> list[str]:
    """Not the name of the file, nor the row numbers that R and pandas write in a first column with no name."""
    added = {name for part in table.parts for name in part.constants}
    return [column for column in table.columns if column not in {*added, "column_1", "Unnamed: 0"}]


def _readable(table: Table, columns: list[str]) -> dict[str, pl.Series]:
    """A column that is not analysed may hold anything, such as lists, and is no reason to stop."""
    cells = {}
    for column in columns:
        try:
            cells[column] = table.text(column)
        except ExtvalError:
            continue
    return cells
