"""Code lists, predictors, outcomes, and the file as a whole."""

from dataclasses import dataclass
from datetime import date
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from extval.errors import suggest
from extval.options.base import Repeated, Text
from extval.records.design.source import Source
from extval.records.design.values import (
    EVER,
    NO_TIME,
    Age,
    Ages,
    Coding,
    Day,
    Duration,
    Name,
    Part,
    Range,
    Saved,
    Span,
    Texts,
    Units,
    Window,
)
from extval.yaml_files import format_version

FORMAT = 1
# Columns of cohort.parquet that a predictor may not be named after.
RESERVED = ("person_id", "cluster", "entry", "exit", "time", "event", "age", "sex", "birth", "follow_up_end")
SOURCE_DATE_PREFIX = "first_in_"


class Codes(Saved):
    """Codes in one coding, from a file or written out."""

    coding: Coding
    file: str | None = None
    codes: Texts = ()
    column: str | None = None
    keep: dict[str, Texts] = Field(default_factory=dict)
    drop: dict[str, Texts] = Field(default_factory=dict)
    without: Texts = ()
    prefix: bool | None = None
    # None leaves these to the file, if it is a concept set.
    descendants: bool | None = None
    mapped: bool | None = None
    below: float | None = None
    above: float | None = None
    units: Units = None

    @model_validator(mode="before")
    @classmethod
    def _concepts_in_json(cls, value: Any) -> Any:
        is_json = isinstance(value, dict) and str(value.get("file")).lower().endswith(".json")
        return {"coding": "concept", **value} if is_json else value

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self._one_of("file", "codes") == "codes":
            for key in (key for key in ("column", "keep", "drop", *Saved.model_fields) if getattr(self, key)):
                raise ValueError(f"'{key}' needs 'file'")
        if self.units and self.below is None and self.above is None:
            raise ValueError("'units' here converts values for 'below' or 'above'; a measurement takes its own")
        _check_limits(self.above, self.below, "a part of the list")
        return self


def _check_limits(above: float | None, below: float | None, each: str) -> None:
    if above is not None and below is not None and above >= below:
        raise ValueError(f"no value is both above {above:g} and below {below:g}. For either, make each {each}")


class ListFile(Saved):
    """A file of many lists, with a column that names the list of each code."""

    file: str
    coding: Coding
    by: str
    column: str | None = None


class MappingTable(Saved):
    """Carries lists from one coding to another. Each side is {coding: column}."""

    file: str
    origin: Annotated[dict[Coding, str], Field(alias="from", min_length=1, max_length=1)]
    target: Annotated[dict[Coding, str], Field(alias="to", min_length=1, max_length=1)]


class Test(Part):
    """A condition on a predictor. A bare name means that the flag is true."""

    of: str | None = None
    missing: str | None = None
    among: Texts = Field((), alias="is")
    below: float | None = None
    above: float | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, value: Any) -> Any:
        return {"of": value} if isinstance(value, str) else value

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self._one_of("of", "missing") == "missing" and not self.is_bare:
            raise ValueError("'is', 'below' and 'above' go with 'of'")
        _check_limits(self.above, self.below, "a test of its own, under 'exclude' or 'any'")
        return self

    @property
    def subject(self) -> str:
        return self.of or self.missing or ""

    @property
    def is_bare(self) -> bool:
        return not self.among and self.below is None and self.above is None

    def __str__(self) -> str:
        if self.missing:
            return f"{self.missing} missing"
        limits = [
            f"{side} {limit:g}" for side, limit in (("above", self.above), ("below", self.below)) if limit is not None
        ]
        parts = [f"is {' or '.join(self.among)}"] * bool(self.among) + limits
        return f"{self.of} {' and '.join(parts)}".strip()


Tests = Annotated[tuple[Test, ...], Repeated]

_WINDOWED = ("sources", "within", "gap", "after")
_SETTINGS = {
    "history": (*_WINDOWED, "at_least", "latest_within"),
    "drug": (*_WINDOWED, "at_least", "latest_within"),
    "measurement": (*_WINDOWED, "range", "units", "censored"),
    "category": (*_WINDOWED, "by", "lookup", "default"),
    "column": ("table", "type", "lookup", "default"),
    "all": (),
    "any": (),
}


class Predictor(Part):
    history: Texts = ()
    drug: Texts = ()
    measurement: Texts = ()
    category: str | dict[Text, Texts] | None = None
    column: Annotated[str, Field(min_length=1)] | None = None
    all: Tests = ()
    any: Tests = ()

    sources: Texts = ()
    within: Window = EVER
    gap: Duration = NO_TIME
    after: Window = NO_TIME
    at_least: Annotated[int, Field(ge=1, le=10_000)] | None = None
    latest_within: Window | None = None
    range: Range | None = None
    units: Units = None
    censored: Literal["skip", "limit"] = "skip"
    by: str | None = None
    table: str | None = None
    type: Literal["label", "number"] | None = None
    lookup: str | dict[Text, Text] | None = None
    default: Text | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        for key in sorted(self.model_fields_set - {self.kind, *_SETTINGS[self.kind]}):
            raise ValueError(f"'{key}' does not go with '{self.kind}'")
        if self.gap and self.after:
            raise ValueError("a window closes either a 'gap' before entry or some time 'after' it")
        if self.within.mean_days < self.gap.mean_days:
            raise ValueError(
                f"the window would open {self.within} before entry, but close {self.gap} before it. "
                "Both count from entry, so make 'within' longer than 'gap'"
            )
        if self.recency.mean_days < self.gap.mean_days:
            raise ValueError(
                f"the last record must be within {self.recency} of entry, but the window closes {self.gap} before it. "
                "Give a 'latest_within' that is longer than 'gap', or 'any'"
            )
        if self.category is not None and isinstance(self.category, str) != (self.by is not None):
            raise ValueError("give 'category' a code list and 'by' its column of levels, or each level its own list")
        return self

    @property
    def kind(self) -> str:
        return self._one_of(*_SETTINGS)

    @property
    def is_flag(self) -> bool:
        return self.kind in ("history", "drug", "all", "any")

    @property
    def days_needed(self) -> int:
        return self.at_least or (2 if self.drug else 1)

    @property
    def recency(self) -> Span:
        """How long before entry the last record may be."""
        if self.latest_within is not None:
            return self.latest_within
        return Span(days=28) if self.drug else self.within

    @property
    def lists(self) -> tuple[str, ...]:
        if isinstance(self.category, dict):
            return tuple(name for names in self.category.values() for name in names)
        return (self.category,) if self.category else self.history + self.drug + self.measurement


class Entry(Part):
    age: Age = 0
    after_registration: Duration = NO_TIME
    after_practice_start: Duration = NO_TIME


class Study(Part):
    start: Day | None = None
    end: Day | None = None


class Outcome(Part):
    codes: Texts = ()
    all_deaths: bool = False
    sources: Texts = ()
    prior: Literal["exclude", "keep"] = "exclude"
    death: Literal["censor", "compete"] = "censor"
    study: Study = Study()
    entry_age: Age | None = None
    ages: Ages | None = None
    exclude: Tests = ()

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self._one_of("codes", "all_deaths") == "all_deaths" and (self.sources or self.death == "compete"):
            raise ValueError("'sources' and 'death' do not go with 'all_deaths'")
        return self


@dataclass(frozen=True)
class Timeline:
    """What fixes entry and the end of follow-up. Outcomes that share one share their predictors."""

    age: int
    start: date | None
    end: date | None


class Design(Part):
    format: Annotated[int, format_version(FORMAT)]
    name: str = "Cohort"
    source: Source
    study: Study = Study()
    entry: Entry = Entry()
    ages: Ages | None = None
    exclude: Tests = ()
    code_lists: dict[str, Annotated[tuple[Codes, ...], Repeated, Field(min_length=1)]] = Field(default_factory=dict)
    list_files: Annotated[tuple[ListFile, ...], Repeated] = ()
    mappings: Annotated[tuple[MappingTable, ...], Repeated] = ()
    predictors: dict[Name, Predictor] = Field(default_factory=dict)
    outcomes: Annotated[dict[Name, Outcome], Field(min_length=1)]

    @property
    def reads_values(self) -> bool:
        limits = (limit for parts in self.code_lists.values() for part in parts for limit in (part.below, part.above))
        return any(limit is not None for limit in limits) or any(each.measurement for each in self.predictors.values())

    def with_century_start(self, year: int | None) -> Self:
        """The same design, with this year in place of the source's if one is given."""
        source = self.source.model_copy(update={"century_start": year or self.source.century_start})
        return self.model_copy(update={"source": source})

    def timeline(self, outcome: Outcome) -> Timeline:
        age = self.entry.age if outcome.entry_age is None else outcome.entry_age
        return Timeline(age, outcome.study.start or self.study.start, outcome.study.end or self.study.end)

    @model_validator(mode="after")
    def _check(self) -> Self:
        _check_distinct("predictor", list(self.predictors), RESERVED)
        _check_distinct("outcome", list(self.outcomes), ("figures",))
        earlier: dict[str, Predictor] = {}
        for name, predictor in self.predictors.items():
            self._check_lists(f"predictor '{name}'", predictor.lists)
            _check_tests(f"predictor '{name}'", predictor.all + predictor.any, earlier)
            if predictor.table not in (None, "patients", "practices", *self.source.linked):
                raise ValueError(f"predictor '{name}' reads table '{predictor.table}', which is not under 'linked'")
            earlier[name] = predictor
        _check_tests("'exclude'", self.exclude, earlier)
        for name, outcome in self.outcomes.items():
            self._check_lists(f"outcome '{name}'", outcome.codes)
            _check_tests(f"outcome '{name}'", outcome.exclude, earlier)
            timeline = self.timeline(outcome)
            if timeline.start and timeline.end and timeline.start >= timeline.end:
                raise ValueError(f"the study of outcome '{name}' must start before it ends")
        return self

    def _check_lists(self, user: str, names: tuple[str, ...]) -> None:
        for name in names:
            if name not in self.code_lists and not self.list_files:
                raise ValueError(
                    f"{user} names '{name}', which is not under 'code_lists'.{suggest(name, self.code_lists)}"
                )


def _check_distinct(what: str, names: list[str], reserved: tuple[str, ...]) -> None:
    """Engines and some file systems ignore case."""
    taken = set(reserved)
    for name in names:
        if name.lower() in taken or name.lower().startswith(SOURCE_DATE_PREFIX):
            raise ValueError(f"the name of {what} '{name}' is taken; choose another")
        taken.add(name.lower())


def _check_tests(user: str, tests: tuple[Test, ...], known: dict[str, Predictor]) -> None:
    for test in tests:
        name = test.subject
        if name not in (*known, "age", "sex", "cluster"):
            raise ValueError(f"{user} tests '{name}', which is not a predictor given before it.{suggest(name, known)}")
        if test.of and test.is_bare and not (name in known and known[name].is_flag):
            raise ValueError(f"{user} tests '{name}', which is no flag: write {{of: {name}}} with is, below or above")
