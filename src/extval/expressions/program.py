"""Named polars steps over a set of columns, with checks on the rows."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Literal

import polars as pl

from extval.errors import ExtvalError
from extval.expressions.timestamps import of_day

Kind = Literal["number", "label", "flag", "date"]

# From here up the streaming engine, which works through blocks that fit the processor's cache, is the faster.
_STREAMING_ROWS = 200_000
# Polars' plan repeats every column at every stage, so its size is their product.
_MAX_STAGES = 500
_MAX_PLAN = 500_000


@dataclass(frozen=True, eq=False)
class Value:
    """A compiled expression. A label is held as its position among `levels`."""

    kind: Kind
    expr: pl.Expr
    levels: tuple[str, ...] = ()


class Program:
    """A value that is used twice is computed once, as a step, so that work grows only with the text's length."""

    def __init__(self, height: int, locate: Callable[[int], str]) -> None:
        self._locate = locate
        self._sources = [pl.repeat(False, height, eager=True).alias("rows")]
        self._stages: list[list[pl.Expr]] = []
        self._stage_of: dict[str, int] = {}
        self._checks: list[tuple[pl.Expr, str]] = []

    def source(self, series: pl.Series) -> pl.Expr:
        name = f"source{len(self._sources)}"
        if series.dtype == pl.Date:
            series = series.to_frame("day").select(of_day(pl.col("day"))).to_series()
        self._sources.append(series.alias(name))
        return pl.col(name)

    def step(self, expr: pl.Expr) -> pl.Expr:
        if expr.meta.is_column():
            return expr
        stage = 1 + max((self._stage_of.get(name, -1) for name in expr.meta.root_names()), default=-1)
        if stage == len(self._stages):
            self._stages.append([])
        if len(self._stages) > _MAX_STAGES or len(self._stages) * len(self._stage_of) > _MAX_PLAN:
            raise ExtvalError("The calculation has too many steps that each depend on the last. Simplify it.")
        name = f"step{len(self._stage_of)}"
        self._stage_of[name] = stage
        self._stages[stage].append(expr.alias(name))
        return pl.col(name)

    def forbid(self, rows: pl.Expr, problem: str) -> None:
        self._checks.append((self.step(rows), problem))

    def run(self, outputs: Mapping[str, pl.Expr]) -> pl.DataFrame:
        """The outputs for every row, or an error that names the first row to fail a check."""
        frame = pl.DataFrame(self._sources)
        faulty = pl.any_horizontal(pl.col("rows"), *(rows for rows, _ in self._checks))
        result = self._collect(frame, {**outputs, " faulty": faulty})
        faults = result.drop_in_place(" faulty")
        if not faults.any():
            return result
        row = faults.arg_true()[0]
        failed = self._collect(frame.slice(row, 1), {str(at): rows for at, (rows, _) in enumerate(self._checks)}).row(0)
        others = int(faults.sum()) - 1
        also = f" (and {others:,} more {'row' if others == 1 else 'rows'})" if others else ""
        raise ExtvalError(f"{self._locate(row)}{also}: {self._checks[failed.index(True)][1]}")

    def series(self, expr: pl.Expr) -> pl.Series:
        return self.run({"value": expr}).to_series()

    def _collect(self, frame: pl.DataFrame, outputs: Mapping[str, pl.Expr]) -> pl.DataFrame:
        plan = frame.lazy()
        for stage in self._stages:
            plan = plan.with_columns(stage)
        # Selecting the row marker too stretches a constant to every row.
        plan = plan.select(pl.col("rows").alias(" rows"), *(expr.alias(name) for name, expr in outputs.items()))
        return plan.collect(engine="streaming" if frame.height >= _STREAMING_ROWS else "in-memory").drop(" rows")
