"""The rules of entry, exit, predictors and outcomes, written once as SQL.

A record on the day of entry is history; an outcome counts from the next day, up to and including the last day of
follow-up. Both edges of a window lie inside it.
"""

from collections.abc import Sequence

from extval.errors import ExtvalError
from extval.records import sql
from extval.records.attrition import Step, first_failed
from extval.records.design.study import SOURCE_DATE_PREFIX, Design, Outcome, Test, Timeline
from extval.records.design.values import Span
from extval.records.operators import Side
from extval.records.people import People, alias
from extval.records.plan import BITS, Plan

_CONVERTED = "(m.reading * r.factor + r.shift)"
_EXACT = f"(m.side = {Side.EQUAL} OR r.at_limit)"
_SIDE = "CASE WHEN r.factor < 0 THEN -m.side ELSE m.side END"
_IN_RANGE = f"""(r.low IS NULL OR CASE
    WHEN {_EXACT} THEN {_CONVERTED} BETWEEN r.low AND r.high
    WHEN {_SIDE} = {Side.BELOW} THEN {_CONVERTED} <= r.less_than
    WHEN {_SIDE} = {Side.AT_MOST} THEN {_CONVERTED} < r.less_than
    WHEN {_SIDE} = {Side.AT_LEAST} THEN {_CONVERTED} > r.more_than
    ELSE {_CONVERTED} >= r.more_than END)"""
# Databases write 9999-12-31 and the like for 'not yet'.
_NEVER = "CAST('2900-01-01' AS DATE)"

ONLY_A_LIMIT = Step("Given only as above or below a limit", f"NOT {_EXACT}")
MEASUREMENT_STEPS = (
    Step("No numeric value", "m.reading IS NULL"),
    Step("Unit not listed", "r.factor IS NULL"),
    ONLY_A_LIMIT,
    Step("Outside the plausible range", f"NOT {_IN_RANGE}"),
)
MEASUREMENT_FAULTS = f"""
    SELECT r.rule, {first_failed(MEASUREMENT_STEPS)}, COUNT(*) FROM matched m JOIN value_rules r ON r.code = m.code
    WHERE m.fault IS NULL AND r.choice IS NULL GROUP BY 1, 2"""


def follow_up_steps(people: People, timeline: Timeline) -> list[Step]:
    records = people.records
    registration = records.periods or "registered" in records.patients.fields
    candidates = [
        (registration, Step("No registration or observation period", "registered IS NULL")),
        (registration, Step("Left before registering", "left_on < registered")),
        (True, Step("Died on or before entry", "death <= entry")),
        (timeline.end, Step("Study ended on or before entry", f"{sql.day(timeline.end)} <= entry")),
        (True, Step("Left on or before entry", "left_on <= entry")),
        (records.practices, Step("Last collection on or before entry", "last_collection <= entry")),
    ]
    return [step for applies, step in candidates if applies]


def entries(people: People, plan: Plan, timeline: Timeline) -> str:
    """Each usable patient's entry and end of follow-up, from their first period that gives any time at risk."""
    entry = people.design.entry
    starts = [
        sql.shifted("birth", Span(months=12 * timeline.age)),
        sql.shifted("registered", entry.after_registration),
        sql.shifted("practice_start", entry.after_practice_start),
        sql.day(timeline.start),
    ]
    ends = [f"CASE WHEN {end} < {_NEVER} THEN {end} END" for end in ("death", "left_on", "last_collection")]
    columns = ", ".join(
        ["person", "cluster", "sex", "birth", "death", "practice_start", "last_collection"]
        + [alias(people.design, name) for name in people.is_number]
    )
    rows = "SELECT * FROM people WHERE fault IS NULL"
    if people.records.periods:
        rows = f"""SELECT {columns}, periods.registered, periods.left_on FROM people
                   LEFT JOIN periods ON periods.id = person AND periods.registered IS NOT NULL WHERE fault IS NULL"""
    rows = f"""SELECT *, {first_failed(follow_up_steps(people, timeline))} AS lapse FROM (
                 SELECT *, GREATEST({", ".join(starts)}) AS entry,
                        LEAST({", ".join(ends)}, {sql.day(timeline.end)}) AS finish FROM ({rows}) t) t"""
    if people.records.periods:
        columns += ", periods_held, periods_at_risk"
        order = "CASE WHEN lapse IS NULL THEN 0 ELSE 1 END, registered, left_on DESC NULLS FIRST"
        rows = f"""SELECT * FROM (SELECT *, ROW_NUMBER() OVER (PARTITION BY person ORDER BY {order}) AS turn,
                          COUNT(registered) OVER (PARTITION BY person) AS periods_held,
                          {sql.count_of("lapse IS NULL")} OVER (PARTITION BY person) AS periods_at_risk
                   FROM ({rows}) t) t WHERE turn = 1"""
    edges = ", ".join(f"{sql.shifted('entry', *edge)} AS edge_{number}" for number, edge in enumerate(plan.edges))
    return f"SELECT {columns}, entry, finish, lapse, {sql.age('birth', 'entry')} AS age, {edges} FROM ({rows}) t"


def _edge(plan: Plan, column: str) -> str:
    return sql.first_true((f"r.{column} = {number}", f"e.edge_{number}") for number in range(len(plan.edges)))


def _records(rules: str) -> str:
    return f"""matched m JOIN {rules} r ON r.code = m.code JOIN entries e ON e.person = m.person
               WHERE m.fault IS NULL AND e.lapse IS NULL AND {_IN_RANGE}"""


def _in_window(plan: Plan) -> str:
    return f"m.dated >= {_edge(plan, 'opens')} AND m.known <= {_edge(plan, 'closes')}"


def flags(plan: Plan) -> str:
    """Enough days with a record in the window, the last of them recent enough."""
    bit = f"CAST(1 AS BIGINT) << CAST(rule % {BITS} AS INT)"
    words = [
        f"BIT_OR(CASE WHEN rule BETWEEN {first} AND {first + BITS - 1} THEN {bit} END) AS word_{first // BITS}"
        for first in range(0, len(plan.flags), BITS)
    ]
    return f"""
        SELECT person, {", ".join(words)} FROM (
          SELECT person, rule FROM (
            SELECT DISTINCT m.person, r.rule, r.needed, CASE WHEN r.needed > 1 THEN m.dated END AS counted_day,
                   CASE WHEN m.dated >= {_edge(plan, "recent")} THEN 1 ELSE 0 END AS is_recent
            FROM {_records("flag_rules")} AND {_in_window(plan)}) t
          GROUP BY person, rule, needed HAVING COUNT(*) >= needed AND MAX(is_recent) = 1) t
        GROUP BY person"""


def values(plan: Plan) -> str:
    """The record closest to entry, the earlier of two as close. One day's numbers give their mean; levels, the last."""
    days = sql.days_between("e.entry", "m.dated")
    columns = (f"MAX(CASE WHEN rule = {rule} THEN found END) AS value_{rule}" for rule in range(len(plan.values)))
    return f"""
        WITH candidates AS (
          SELECT m.person, r.rule, r.choice IS NOT NULL AS is_level, COALESCE(r.choice, {_CONVERTED}) AS found,
                 2 * ABS({days}) + CASE WHEN m.dated > e.entry THEN 1 ELSE 0 END AS distance
          FROM {_records("value_rules")} AND {_in_window(plan)})
        SELECT person, {", ".join(columns)} FROM (
          SELECT c.person, c.rule,
                 CASE WHEN is_level OR MIN(found) = MAX(found) THEN MAX(found) ELSE ROUND(AVG(found), 9) END AS found
          FROM candidates c
          JOIN (SELECT person, rule, MIN(distance) AS distance FROM candidates GROUP BY person, rule) n
            ON n.person = c.person AND n.rule = c.rule AND n.distance = c.distance
          GROUP BY c.person, c.rule, is_level) t
        GROUP BY person"""


def firsts(plan: Plan, numbers: Sequence[int]) -> str:
    """For each outcome and source, the first record in follow-up, and whether there was one by entry."""
    columns = (
        f"""MIN(CASE WHEN r.rule = {rule} AND m.dated > e.entry THEN m.dated END) AS first_{rule},
            BOOL_OR(r.rule = {rule} AND m.dated <= e.entry) AS prior_{rule}"""
        for rule in numbers
    )
    return f"""SELECT m.person, {", ".join(columns)} FROM {_records("first_rules")}
               AND r.rule IN ({", ".join(map(str, numbers))}) AND m.dated <= e.finish GROUP BY m.person"""


class Rows:
    """The wide row of each patient on a timeline, and each outcome's cohort within those."""

    def __init__(self, people: People, plan: Plan) -> None:
        self.design: Design = people.design
        self.plan = plan
        self.attributes = people.is_number
        measured = [name for name in plan.values if name not in plan.levels]
        self.numbers = {"age", *measured, *(name for name, numeric in people.is_number.items() if numeric)}

    def wide(self, first_rules: Sequence[int]) -> str:
        """It reads the tables that `flags`, `values` and `firsts` give, where there are such rules."""
        plan = self.plan
        columns = ["e.person", "cluster", "sex", "birth", "death", "entry", "finish", "age"]
        columns += [alias(self.design, name) for name in self.attributes]
        for rule, name in enumerate(plan.flags):
            bit = f"word_{rule // BITS} & CAST({1 << rule % BITS} AS BIGINT)"
            columns.append(f"COALESCE(({bit}) <> 0, FALSE) AS {alias(self.design, name)}")
        columns += [f"{self._value(rule, name)} AS {alias(self.design, name)}" for rule, name in enumerate(plan.values)]
        columns += [f"first_{rule}, prior_{rule}" for rule in first_rules]
        present = {"found_flags": plan.flags, "found_values": plan.values, "found_firsts": first_rules}
        joins = " ".join(f"LEFT JOIN {table} ON {table}.person = e.person" for table in present if present[table])
        query = f"SELECT {', '.join(columns)} FROM entries e {joins} WHERE e.lapse IS NULL"
        for name, predictor in self.design.predictors.items():
            if tests := predictor.all + predictor.any:
                combined = (" AND " if predictor.all else " OR ").join(map(self._holds, tests))
                query = f"SELECT *, ({combined}) AS {alias(self.design, name)} FROM ({query}) t"
        return query

    def steps(self, name: str) -> list[Step]:
        outcome = self.design.outcomes[name]
        steps = [Step(f"Excluded: {test}", self._holds(test)) for test in self.design.exclude]
        if ages := outcome.ages or self.design.ages:
            steps.append(Step(f"Not aged {ages[0]} to {ages[1]} at entry", f"age NOT BETWEEN {ages[0]} AND {ages[1]}"))
        if outcome.codes and outcome.prior == "exclude":
            prior = " OR ".join(f"prior_{rule}" for rule in self.first_rules(name)) or "FALSE"
            steps.append(Step("Had the outcome on or before entry", prior))
        return steps + [Step(f"Excluded: {test}", self._holds(test)) for test in outcome.exclude]

    def first_rules(self, outcome: str) -> dict[int, str]:
        return {rule: source for rule, (name, source) in enumerate(self.plan.firsts) if name == outcome}

    def cohort(self, name: str) -> str:
        sources = self.first_rules(name)
        exit_date = f"LEAST(finish, {', '.join(f'first_{rule}' for rule in sources) or 'finish'})"
        columns = {
            "person_id": "CAST(person AS TEXT)",
            "cluster": "cluster",
            "entry": "entry",
            "exit": exit_date,
            "time": sql.days_between("entry", exit_date),
            "event": f"CAST({_event(self.design.outcomes[name], list(sources))} AS INT)",
            "age": "age",
            "sex": "sex",
            **{predictor: alias(self.design, predictor) for predictor in self.design.predictors},
            "birth": "birth",
            "follow_up_end": "finish",
            **{SOURCE_DATE_PREFIX + source: f"first_{rule}" for rule, source in sources.items()},
        }
        listed = ", ".join(f'{value} AS "{column}"' for column, value in columns.items())
        return f"SELECT {listed} FROM wide WHERE {first_failed(self.steps(name))} IS NULL ORDER BY 1"

    def _value(self, rule: int, name: str) -> str:
        if name not in self.plan.levels:
            return f"value_{rule}"
        default = self.design.predictors[name].default
        levels = ((f"value_{rule} = {number}", sql.text(level)) for number, level in enumerate(self.plan.levels[name]))
        return sql.first_true(levels, sql.NO_TEXT if default is None else sql.text(default))

    def _holds(self, test: Test) -> str:
        """A missing value passes no test but `missing`."""
        name, column = test.subject, alias(self.design, test.subject)
        if test.missing:
            return f"({column} IS NULL)"
        if test.is_bare:
            return column
        is_flag = name in self.design.predictors and self.design.predictors[name].is_flag
        limits = {">": test.above, "<": test.below}
        parts = [f"{column} {side} {sql.number(limit)}" for side, limit in limits.items() if limit is not None]
        if parts and name not in self.numbers:
            raise ExtvalError(f"The test '{test}' needs numbers, and '{name}' holds none. Use 'is' for its levels.")
        if test.among and name in self.numbers:
            parts.append(f"{column} IN ({', '.join(sql.number(_number(test, value)) for value in test.among)})")
        elif test.among:
            self._check_levels(test, ["true", "false"] if is_flag else self.plan.levels.get(name))
            parts.append(f"LOWER(CAST({column} AS TEXT)) IN {sql.among(value.lower() for value in test.among)}")
        return f"COALESCE({' AND '.join(parts)}, FALSE)"

    def _check_levels(self, test: Test, levels: list[str] | None) -> None:
        """A level that cannot occur would silently exclude nobody."""
        predictor = self.design.predictors.get(test.subject)
        if predictor is None:
            misspelt = test.subject == "sex" and {"female", "male"} & {value.lower() for value in test.among}
            levels = ["F", "M"] if misspelt else None
        elif predictor.by and not predictor.lookup:
            levels = None
        elif levels is not None and predictor.default:
            levels = [*levels, predictor.default]
        if levels is not None and not {value.lower() for value in test.among} <= {level.lower() for level in levels}:
            raise ExtvalError(f"The test '{test}' names a level that cannot occur. Choose from: {', '.join(levels)}.")


def _event(outcome: Outcome, first_rules: Sequence[int]) -> str:
    happened = " OR ".join(f"first_{rule} IS NOT NULL" for rule in first_rules) or "FALSE"
    death = 1 if outcome.all_deaths else 2 if outcome.death == "compete" else 0
    return sql.first_true([(happened, 1), ("death = finish", death)], 0)


def _number(test: Test, value: str) -> float:
    try:
        return float(value)
    except ValueError:
        raise ExtvalError(f"The test '{test}' compares numbers with '{value}'. Give a number.") from None
