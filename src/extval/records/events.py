"""The one pass that gathers every record that some rule reads, from all tables, into the table `matched`."""

from collections import Counter
from dataclasses import dataclass, replace

import polars as pl

from extval.progress import announce
from extval.records import operators, sql
from extval.records.attrition import Step, first_failed, removals
from extval.records.matching import Matcher
from extval.records.people import People, no_patient_matches
from extval.records.raw import Check
from extval.records.sources.schema import Stream

_STEPS = (
    Step("Unreadable", "unreadable"),
    Step("No date", "dated IS NULL"),
    Step("Patient not in the patient table", "p.person IS NULL"),
    Step("Dated before birth", "dated < earliest_birth"),
    Step("Dated after death", "dated > death"),
)
_UNREADABLE, _STRAY = 0, 2


@dataclass(frozen=True)
class _Reading:
    stream: Stream
    codes: pl.Series
    rows: str
    select: str
    checks: list[Check]


def gather(matcher: Matcher, people: People, wanted: pl.DataFrame) -> None:
    """`wanted` has each `code` that a rule reads, and whether any needs its value (`valued`)."""
    announce("Gathering the records with listed codes")
    engine = people.engine
    readings = [
        _reading(people, place, codes)
        for place, vocabulary in matcher.vocabularies.items()
        if (codes := vocabulary.join(wanted, on="code")).height
    ]
    nothing = f"""SELECT 0 AS code, person, {sql.NO_DATE} AS dated, {sql.NO_DATE} AS entered,
                         {sql.NO_NUMBER} AS reading, 0 AS side, FALSE AS unreadable FROM people WHERE FALSE"""
    engine.store(
        "matched",
        f"""SELECT code, e.person, dated, GREATEST(dated, entered) AS known, reading, CAST(side AS TINYINT) AS side,
                   CAST({first_failed(_STEPS)} AS TINYINT) AS fault
            FROM ({" UNION ALL ".join(reading.select for reading in readings) or nothing}) e
            LEFT JOIN (SELECT person, MIN(earliest_birth) AS earliest_birth, MAX(death) AS death
                       FROM people GROUP BY person) p ON p.person = e.person""",
    )
    tally = pl.DataFrame(
        engine.rows("SELECT code, fault, COUNT(*) FROM matched GROUP BY code, fault"),
        {"code": pl.Int32, "fault": pl.Int64, "records": pl.Int64},
        orient="row",
    )
    by_table: dict[str, Counter[int | None]] = {}
    for reading in readings:
        stream = reading.stream
        own = tally.filter(pl.col("code").is_in(reading.codes.implode())).group_by("fault").agg(pl.sum("records"))
        counts = Counter(dict(own.rows()))
        if counts[_UNREADABLE]:
            stream.table.verify(engine, reading.checks, reading.rows)
        if counts[_STRAY] == counts.total():
            _check_some_id_matches(people, stream)
        by_table.setdefault(stream.name, Counter()).update(counts)
    for name, counts in by_table.items():
        people.ledger.add(
            "records", name, ("Records with a listed code", counts.total()), records=removals(_STEPS, counts)[1:]
        )


def _reading(people: People, place: int, codes: pl.DataFrame) -> _Reading:
    stream = people.records.streams[place]
    table = stream.table
    people.engine.put(f"codes_{place}", codes.select("code", "native", "native_unit", "valued"))
    same_unit = f"AND {table.native(stream.unit)} IS NOT DISTINCT FROM k.native_unit" if stream.unit else ""
    rows = (
        f"{table.view} JOIN codes_{place} k ON {table.native(stream.code)} = k.native {same_unit} WHERE {stream.keep}"
    )
    dates = f"{table.date(stream.date)} AS dated, {table.date(stream.entered)} AS entered"
    person, checks = people.key(table, stream.person), table.take_checks()
    value, side = operators.result(
        table, stream.value if codes["valued"].any() else None, stream.operator, stream.operators
    )
    checks += [replace(check, failing=f"k.valued AND {check.failing}") for check in table.take_checks()]
    unreadable = " OR ".join(f"({check.failing})" for check in checks) or "FALSE"
    select = f"""SELECT k.code, {person} AS person, {dates}, CASE WHEN k.valued THEN {value} END AS reading,
                        CASE WHEN k.valued THEN {side} ELSE 0 END AS side, {unreadable} AS unreadable FROM {rows}"""
    return _Reading(stream, codes["code"], rows, select, checks)


def _check_some_id_matches(people: People, stream: Stream) -> None:
    joined = f"(SELECT {people.key(stream.table, stream.person)} AS id FROM {stream.table.view}) e"
    if not people.engine.rows(f"SELECT 1 FROM {joined} JOIN people p ON p.person = e.id LIMIT 1"):
        raise no_patient_matches(stream.table, stream.person, people.records)
