"""The options of `predict`."""

from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from extval.options.base import Flag, Listed, ModelTraits, Repeated, Unused
from extval.options.prediction import PredictionOptions
from extval.options.reading import ReadOptions
from extval.options.times import TimeUnit


class PredictOptions(PredictionOptions, ReadOptions):
    """Predictions."""

    data: Annotated[tuple[Any, ...], Repeated, Flag("The table of patients.", "DATA", positional=True, path=True)]
    out: Annotated[
        Path | None, Flag("The table to write: .csv, .csv.gz, .tsv, .parquet or .xlsx.", "FILE", path=True)
    ] = None
    horizon: Annotated[
        tuple[Annotated[float, Field(gt=0)], ...],
        Listed,
        Flag("When the risk is for, if not the model's usual time.", "H"),
    ] = ()
    time_unit: Annotated[TimeUnit | None, Flag("The unit of --horizon.")] = None
    with_index: Annotated[bool, Flag("Also give the linear predictor or points.")] = False
    defaults: Annotated[bool, Flag("Give a missing input the default that the model states for it.")] = False

    def unused(self) -> Unused:
        yield from super().unused()
        yield "deaths_censored", "it is about the outcome, which predict does not read. Leave it out."
        yield from (
            (name, "it is a note for a report, and predict writes none. Leave it out.")
            for name in ("proxy", "departure")
        )
        if not self.horizon:
            yield "time_unit", "it is the unit of --horizon. Add that, or leave it out."

    def unused_by(self, models: ModelTraits) -> Unused:
        yield from super().unused_by(models)
        if not models.has_horizon:
            yield "horizon", "no model here gives its risk for a stated time. Leave it out."
        if models.only_scores:
            yield "with_index", "the index is all that a score gives. Leave it out."
        if not models.has_file:
            yield "defaults", "only a model file states defaults. Leave it out."
