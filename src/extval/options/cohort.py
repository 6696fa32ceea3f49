"""The options of `cohort`."""

import re
from os import PathLike
from os.path import isdir
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from extval.options.base import Flag, Options
from extval.options.publication import PublicationOptions

_DATABASE = re.compile(
    r"(jdbc|odbc):|(postgres(ql)?|mysql|mariadb|mssql|sqlserver|oracle|sqlite|duckdb|snowflake|redshift|bigquery"
    r"|databricks)(\+\w+)?:/",
    re.IGNORECASE,
)
# As a setting, in a URL before its host, or in Oracle's user/password@host.
_SECRET = re.compile(r"(pass(word)?|pwd|secret|token|key|sig)\s*=|://[^/]*:(?!\d+/).*@|^\w+[/:][^/]+@", re.IGNORECASE)


def may_hold_password(place: str) -> bool:
    return _SECRET.search(place) is not None


def _as_memory(amount: str) -> str:
    found = re.fullmatch(r"([1-9]\d{0,5}) *([MG])I?B?", amount.strip().upper())
    if not found:
        raise ValueError("give a whole number of megabytes or gigabytes, such as 800MB or 16GB")
    return f"{found[1]}{found[2]}B"


class _Records(Options):
    """Records."""

    design: Annotated[Path, Flag("The cohort file.", "COHORT.yaml", positional=True, path=True)]
    source: Annotated[
        str | None,
        BeforeValidator(lambda place: str(place) if isinstance(place, Path) else place),
        Flag(
            "The folder of the records, in place of the one in the cohort file; with Spark, any URL that it can read.",
            "DIR_OR_URL",
            path=True,
        ),
    ] = None
    engine: Annotated[Literal["duckdb", "spark"], Flag("What runs the rules.")] = "duckdb"
    memory: Annotated[
        str, AfterValidator(_as_memory), Flag("Memory for the engine; beyond it, work spills to disk.", "SIZE")
    ] = "4GB"
    century_start: Annotated[
        int | None,
        Field(ge=1000, le=9000),
        Flag("The earliest year that a year of two digits can mean, in place of the cohort file's.", "YEAR"),
    ] = None

    @model_validator(mode="before")
    @classmethod
    def _check_places(cls, given: Any) -> Any:
        """A fault of one option would be reported with its value, which here may be patients' rows or a password."""
        design, source = given.get("design", ""), given.get("source", "")
        if not isinstance(design, str | PathLike):
            raise ValueError(
                f"The design is the path of a cohort file, not a {type(design).__name__}. Save it as YAML."
            )
        if not isinstance(source, str | PathLike):
            raise ValueError(
                f"source is the folder of the records, not a {type(source).__name__}. "
                "Write each table to a folder, as in person.parquet, and give that folder."
            )
        if _DATABASE.match(str(source)):
            raise ValueError(
                "--source names a database, which extval does not read. Export its tables to a folder, as Parquet."
            )
        if may_hold_password(str(source)) and not isdir(source):  # noqa: PTH112 (Path's own raises for a long name)
            raise ValueError(
                "--source is no folder, and seems to hold a password. Give the folder of the records; "
                "or, with --engine spark, a URL alone, with the credentials in Spark's settings."
            )
        return given


class _Output(Options):
    """Output."""

    out: Annotated[Path, Flag("The folder to write: new, empty, or an earlier cohort.", "DIR", path=True)]
    min_group: Annotated[
        int, Field(ge=1), Flag("Characteristics of fewer patients are blank in the tables and the report.", "N")
    ] = 10


class CohortOptions(_Records, _Output, PublicationOptions):
    """Options."""
