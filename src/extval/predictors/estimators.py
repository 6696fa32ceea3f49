"""Predictions from a fitted estimator or a plain function, in Python."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from importlib.util import find_spec
from typing import Any

import numpy as np
import polars as pl

from extval.arrays import Floats
from extval.errors import ExtvalError
from extval.expressions import Expression, Kind, parse
from extval.options.prediction import PredictionOptions
from extval.predictors.base import Input, Prediction, Predictor
from extval.predictors.binding import find_source
from extval.predictors.description import Gives, describe
from extval.predictors.matching import Matching
from extval.predictors.schema import as_flag, level_key
from extval.predictors.setting import Setting, checked_risks
from extval.tables import Table


def is_estimator(candidate: Any) -> bool:
    return callable(candidate) or hasattr(candidate, "predict") or hasattr(candidate, "predict_proba")


def name_of(estimator: Any) -> str:
    return str(getattr(estimator, "__name__", type(estimator).__name__)).strip("<>")


def evidently_gives(estimator: Any) -> Gives | None:
    """None where only the outcome can tell: a function, say, may give risks or measurements."""
    if hasattr(estimator, "predict_proba"):
        return "risk"
    if hasattr(estimator, "predict_survival_function") or hasattr(estimator, "classes_"):
        return "index"
    if not isinstance(estimator, type) and hasattr(estimator, "__sklearn_tags__"):
        return "prediction" if estimator.__sklearn_tags__().estimator_type == "regressor" else None
    return None


class EstimatorPredictor(Predictor):
    """It is given the columns that it names, in rows where all are present; or, if it names none, the whole table."""

    def __init__(
        self,
        name: str,
        estimator: Any,
        gives: Gives,
        table: Table,
        matching: Matching,
        setting: Setting,
        features: Sequence[str] = (),
        event: Sequence[str] = (),
        as_polars: bool = False,
    ) -> None:
        self.name, self.estimator, self.gives, self.setting = name, estimator, gives, setting
        self.departures, self.as_polars = list(matching.departures), as_polars or find_spec("pandas") is None
        parameters = _parameters(estimator)
        self.takes_horizon = "horizon" in parameters
        parameters = [parameter for parameter in parameters if parameter != "horizon"]
        found = [find_source(parameter, matching.entry(parameter), table) for parameter in parameters]
        self.by_keyword = len(parameters) > 1 or (
            len(parameters) == 1
            and found[0] is not None
            and not features
            and parameters[0] not in ("X", "df", "data", "frame")
        )
        own = _own_features(estimator)
        self.as_array = not own and hasattr(estimator, "n_features_in_")
        names = parameters if self.by_keyword else own or list(features)
        if self.as_array and len(names) != estimator.n_features_in_:
            raise ExtvalError(
                f"{name} was fitted on {estimator.n_features_in_} unnamed columns. List them, in the same order, "
                "as features=[...]."
            )
        self.named = bool(names)
        self.sources = {key: _source(key, name, table, matching) for key in names or table.columns}
        self._described = matching.describe_names(self.sources)
        self._class = _event_class(name, estimator, event) if hasattr(estimator, "classes_") else 1
        setting.check_scale(name, gives)
        if gives == "risk" and not self.takes_horizon:
            setting.check_one_horizon(name)

    def inspect(self, table: Table) -> None:
        imputable = [column for source in self.sources.values() for column in source.imputable(table)]
        self._inputs = [Input(column) for column in dict.fromkeys(imputable)] if self.named else []

    @property
    def uses(self) -> Mapping[str, Kind | None]:
        return dict.fromkeys(column for source in self.sources.values() for column in source.uses)

    @property
    def inputs(self) -> Sequence[Input]:
        return self._inputs

    def predict(self, table: Table, horizons: Sequence[float | None], use_defaults: bool = False) -> Prediction:
        frame = pl.DataFrame([_column(source, table).alias(key) for key, source in self.sources.items()])
        complete = frame.select(pl.all_horizontal(pl.all().is_not_null() | (not self.named))).to_series()
        rows, frame = np.flatnonzero(complete.to_numpy()), frame.filter(complete)
        results = {}
        for horizon in horizons if self.takes_horizon else horizons[:1] or [None]:
            values = np.full(table.height, np.nan)
            values[rows] = self._call(frame, horizon) if len(rows) else []
            if np.isinf(values).any():
                raise ExtvalError(
                    f"{table.locate(int(np.isinf(values).argmax()))}: {self.name} gave an infinite value."
                )
            remedy = "Pass it as score= if it gives an index, or as prediction= for a continuous outcome."
            results[horizon] = (
                checked_risks(values, self.name, table, remedy=remedy) if self.gives == "risk" else values
            )
        first = self.setting.prediction(next(iter(results.values())), self.gives, horizons)
        return Prediction(first.index, results) if self.takes_horizon and self.gives == "risk" else first

    def _call(self, frame: pl.DataFrame, horizon: float | None) -> Floats:
        extra = {"horizon": horizon} if self.takes_horizon else {}
        try:
            if self.by_keyword:
                given = self.estimator(**{key: frame[key].to_numpy() for key in frame.columns}, **extra)
            else:
                given = self._method()(self._as_expected(frame), **extra)
            values = np.asarray(given, dtype=float)
        except Exception as error:
            columns = ", ".join(frame.columns[:20])
            raise ExtvalError(
                f"{self.name} failed on the columns {columns}: {type(error).__name__}: {error}"
            ) from error
        if values.ndim == 2 and values.shape[1] > 1 and hasattr(self.estimator, "predict_proba"):
            values = values[:, self._class]
        elif self.gives == "index" and self._class == 0:
            values = -values
        if values.shape not in ((frame.height,), (frame.height, 1)):
            raise ExtvalError(
                f"{self.name} must give one number for each of {frame.height:,} rows, not shape {values.shape}."
            )
        return values.reshape(-1)

    def _method(self) -> Callable[..., Any]:
        """A classifier's `predict` gives only labels, so is never used."""
        names = ("predict_proba", "decision_function" if hasattr(self.estimator, "classes_") else "predict")
        methods: list[Callable[..., Any]] = [getattr(self.estimator, n) for n in names if hasattr(self.estimator, n)]
        methods.append(self.estimator)
        return methods[0]

    def _as_expected(self, frame: pl.DataFrame) -> Any:
        if self.as_array:
            return frame.to_numpy()
        if self.as_polars:
            return frame.with_columns(pl.selectors.enum().cast(pl.String))
        import pandas as pd

        return pd.DataFrame({series.name: series.to_numpy() for series in frame})

    def describe(self) -> dict[str, Any]:
        """The hash covers its type and inputs, and of what it has learnt only the coefficients or importances."""
        text = name_of(self.estimator) if inspect.isroutine(self.estimator) else type(self.estimator).__name__
        learnt = [np.asarray(getattr(self.estimator, key, [])).tolist() for key in ("coef_", "feature_importances_")]
        content = [text, list(self.sources), repr(learnt)]
        return describe(
            self.name, "estimator", self.gives, content, text=text, inputs=self._described, departures=self.departures
        )


def _parameters(estimator: Any) -> list[str]:
    """Those of a plain function that have no default."""
    if hasattr(estimator, "predict") or hasattr(estimator, "predict_proba"):
        return []
    try:
        parameters = inspect.signature(estimator).parameters.values()
    except (TypeError, ValueError):
        return []
    named = [p for p in parameters if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY)]
    return [p.name for p in named if p.default is p.empty or p.name == "horizon"]


def _own_features(estimator: Any) -> list[str]:
    return [str(name) for name in getattr(estimator, "feature_names_in_", ())]


def _source(feature: str, name: str, table: Table, matching: Matching) -> Expression:
    text = find_source(feature, matching.entry(feature), table)
    if text is None:
        raise ExtvalError(
            f"{table.name} has no column '{feature}', which {name} needs. Give map={{'{feature}': COLUMN}}."
        )
    return parse(text, table)


def _column(source: Expression, table: Table) -> pl.Series:
    kind = source.kind(table)
    # An encoder that was fitted on the words "yes" and "no" must be given those words.
    if kind == "flag" and source.column and not set(source.labels(table).unique().drop_nulls()) <= _PLAIN_FLAGS:
        kind = "label"
    return {"label": source.labels, "date": source.dates}.get(kind, source.numbers)(table)


_PLAIN_FLAGS = {"0", "1", "true", "false", "True", "False", "TRUE", "FALSE"}


def _event_class(name: str, estimator: Any, event: Sequence[str]) -> int:
    classes = [str(label) for label in estimator.classes_]
    if not hasattr(estimator, "predict_proba") and not (hasattr(estimator, "decision_function") and len(classes) == 2):
        raise ExtvalError(f"{name} gives only class labels. Validation needs predict_proba or a decision function.")
    named = [at for at, label in enumerate(classes) if level_key(label) in map(level_key, event)]
    if len(named) == 1:
        return named[0]
    flags = [as_flag(label) for label in classes]
    if sorted(map(str, flags)) == ["False", "True"]:
        return flags.index(True)
    raise ExtvalError(
        f"{name} has the classes {', '.join(classes[:10])}, and it is not clear which is the event. Name it with "
        "event=, or pass a function that picks its column from predict_proba."
    )


def bind_estimator(
    name: str,
    source: Any,
    gives: Gives | None,
    options: PredictionOptions,
    table: Table,
    matching: Matching,
    setting: Setting,
) -> Predictor:
    gives = gives or evidently_gives(source) or ("prediction" if setting.outcome_kind == "continuous" else "risk")
    event, data = getattr(options, "event", None) or (), getattr(options, "data", None)
    data = data[0] if isinstance(data, tuple) and data else data
    as_polars = type(data).__module__.startswith("polars")
    events = [str(value) for value in (event if isinstance(event, tuple) else [event])]
    return EstimatorPredictor(name, source, gives, table, matching, setting, options.features, events, as_polars)
