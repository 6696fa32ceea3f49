"""Predictors and outcomes as small tables of rules, one row for each code, which the engine joins to the records."""

from dataclasses import dataclass, field

import polars as pl

from extval.errors import ExtvalError
from extval.records.beside import Beside
from extval.records.design.study import Design, Predictor
from extval.records.design.values import NO_TIME, Span
from extval.records.engines.base import Engine
from extval.records.lookups import folded, read_lookup
from extval.records.matching import READING, Matcher

# Flags travel as the bits of 64-bit words, so that one aggregate serves dozens of them.
BITS = 62


@dataclass
class Plan:
    """Each rule's number is its place in `flags`, `values` or `firsts`."""

    design: Design
    matcher: Matcher
    beside: Beside
    flags: list[str] = field(default_factory=list)
    values: list[str] = field(default_factory=list)
    levels: dict[str, list[str]] = field(default_factory=dict)
    firsts: list[tuple[str, str]] = field(default_factory=list)  # outcome and source
    # The edges of windows: how far from entry, and on which side.
    edges: list[tuple[Span, int]] = field(default_factory=lambda: [(NO_TIME, 1)])
    _rules: dict[str, list[pl.DataFrame]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for name, predictor in self.design.predictors.items():
            if predictor.kind in ("history", "drug"):
                self._add_flag(name, predictor)
            elif predictor.kind in ("measurement", "category"):
                self._add_value(name, predictor)
        for name, outcome in self.design.outcomes.items():
            if outcome.codes:
                found = self.matcher.find(f"outcome '{name}'", outcome.codes, outcome.sources)
                for source in dict.fromkeys(outcome.sources or found["source"]):
                    self._add("first_rules", found.filter(source=source), rule=len(self.firsts))
                    self.firsts.append((name, source))

    def put(self, engine: Engine) -> pl.DataFrame:
        """Hand the rules to the engine; give each code that they read, and whether any needs its value."""
        wanted = [pl.DataFrame(schema={"code": pl.Int32, "valued": pl.Boolean})]
        for table, parts in self._rules.items():
            engine.put(table, rules := pl.concat(parts))
            wanted.append(rules.select("code", valued=pl.col("low").is_not_null()))
        return pl.concat(wanted).group_by("code").agg(pl.col("valued").any())

    def _add_flag(self, name: str, predictor: Predictor) -> None:
        self._add(
            "flag_rules",
            self.matcher.find(f"predictor '{name}'", predictor.lists, predictor.sources),
            rule=len(self.flags),
            **self._window(predictor),
            recent=self._edge(predictor.recency, -1),
            needed=predictor.days_needed,
        )
        self.flags.append(name)

    def _add_value(self, name: str, predictor: Predictor) -> None:
        user = f"predictor '{name}'"
        if predictor.measurement:
            found = self.matcher.measure(user, predictor.lists, predictor.sources, predictor.units, predictor.range)
            found = found.with_columns(choice=pl.lit(None, pl.Float64), at_limit=predictor.censored == "limit")
        else:
            found, self.levels[name] = self._categories(user, predictor)
            numbers = {level: float(number) for number, level in enumerate(self.levels[name])}
            found = found.with_columns(choice=pl.col("level").replace_strict(numbers, return_dtype=pl.Float64))
        self._add("value_rules", found, "choice", rule=len(self.values), **self._window(predictor))
        self.values.append(name)

    def _categories(self, user: str, predictor: Predictor) -> tuple[pl.DataFrame, list[str]]:
        if isinstance(predictor.category, dict):
            if not predictor.category or predictor.lookup:
                raise ExtvalError(f"The {user} needs each level with its code list, and then no look-up.")
            parts = [
                self.matcher.find(user, lists, predictor.sources).with_columns(level=pl.lit(level))
                for level, lists in predictor.category.items()
            ]
            return pl.concat(parts), list(predictor.category)
        found = self.matcher.find(user, predictor.lists, predictor.sources, predictor.by).drop_nulls("level")
        levels = sorted(set(found["level"]))
        if predictor.lookup is None:
            return found, levels
        pairs = read_lookup(predictor.lookup, self.beside)
        for level in (level for level in levels if folded(level) not in pairs):
            raise ExtvalError(f"The look-up of the {user} lacks the level '{level}'. Add it, or drop it from the list.")
        renamed = pl.col("level").replace({level: pairs[folded(level)] for level in levels})
        return found.with_columns(renamed), list(dict.fromkeys(pairs.values()))

    def _window(self, predictor: Predictor) -> dict[str, int]:
        closes = self._edge(predictor.gap, -1) if predictor.gap else self._edge(predictor.after, 1)
        return {"opens": self._edge(predictor.within, -1), "closes": closes}

    def _edge(self, span: Span, sign: int) -> int:
        if (span, sign) not in self.edges:
            self.edges.append((span, sign))
        return self.edges.index((span, sign))

    def _add(self, table: str, codes: pl.DataFrame, *columns: str, **settings: int) -> None:
        numbers = (pl.lit(value, pl.Int32).alias(key) for key, value in settings.items())
        self._rules.setdefault(table, []).append(
            codes.select("code", *READING, *columns).unique().with_columns(numbers)
        )
