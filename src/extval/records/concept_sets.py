"""OHDSI concept sets as ATLAS exports them, in CSV and JSON."""

from pathlib import Path
from typing import Any

import polars as pl
from pydantic import BaseModel, Field, TypeAdapter, ValidationError

from extval.errors import ExtvalError
from extval.records.headings import find_column
from extval.tables import Table, open_table
from extval.yaml_files import read_text

# What an item can ask for, and the headings that say so.
FLAGS = {
    "excluded": ("exclude", "excluded", "isexcluded"),
    "descendants": ("descendants", "includedescendants"),
    "mapped": ("mapped", "includemapped"),
}


class _Concept(BaseModel):
    id: int = Field(alias="CONCEPT_ID")
    code: str | None = Field(None, alias="CONCEPT_CODE", coerce_numbers_to_str=True)
    name: str | None = Field(None, alias="CONCEPT_NAME")
    domain: str | None = Field(None, alias="DOMAIN_ID")
    vocabulary: str | None = Field(None, alias="VOCABULARY_ID")


class _Item(BaseModel):
    concept: _Concept
    excluded: bool | None = Field(False, alias="isExcluded")
    descendants: bool | None = Field(False, alias="includeDescendants")
    mapped: bool | None = Field(False, alias="includeMapped")


class _Expression(BaseModel):
    items: list[_Item]


class _Named(BaseModel):
    id: int | None = None
    name: str | None = None
    expression: _Expression


class _CohortDefinition(BaseModel):
    sets: list[_Named] = Field(alias="ConceptSets")


def read_json(path: Path) -> Table:
    """A concept set, or all those of a cohort definition, under the headings of ATLAS's CSV."""
    try:
        found: Any = TypeAdapter(_Expression | _Named | _CohortDefinition).validate_json(read_text(path))
    except ValidationError:
        raise ExtvalError(
            f"{path.name} is not a concept set or a cohort definition as ATLAS exports them: JSON with 'items', each "
            "with a 'concept' that has a CONCEPT_ID. Export it again, or give the codes as a table."
        ) from None
    if isinstance(found, _Expression):
        found = _Named(expression=found)
    rows = [
        {
            "Concept Set ID": named.id,
            "Name": named.name,
            "Concept ID": item.concept.id,
            "Concept Code": item.concept.code,
            "Concept Name": item.concept.name,
            "Domain": item.concept.domain,
            "Vocabulary": item.concept.vocabulary,
            "Exclude": item.excluded,
            "Descendants": item.descendants,
            "Mapped": item.mapped,
        }
        for named in (found.sets if isinstance(found, _CohortDefinition) else [found])
        for item in named.expression.items
    ]
    if not rows:
        raise ExtvalError(f"{path.name} holds no concept. Add some in ATLAS, and export it again.")
    table = open_table(pl.DataFrame(rows, infer_schema_length=None).cast(pl.String))
    table.name = path.name
    return table


def item_flags(table: Table) -> dict[str, pl.Series]:
    """Those of `FLAGS` that a table of concepts has, for each of its rows."""
    if not find_column(table, "conceptid", "conceptcode", "vocabulary", "vocabularyid"):
        return {}
    columns = {flag: find_column(table, *headings) for flag, headings in FLAGS.items()}
    return {flag: table.flags(column).fill_null(False) for flag, column in columns.items() if column}


def check_one_set(name: str, table: Table) -> None:
    """The sets of one export have different jobs, such as entry and exclusion, so their union means nothing."""
    number, title = find_column(table, "conceptsetid"), find_column(table, "name", "conceptsetname")
    if number is None or table.text(number).n_unique() == 1:
        return
    titles = table.text(title or number)
    sets = dict(zip(table.text(number), titles, strict=True))
    raise ExtvalError(
        f"The code list '{name}' takes {len(sets)} concept sets from {table.name}: "
        f"{'; '.join(f'{key} ({value})' for key, value in list(sets.items())[:12])}. "
        f"Pick one, as in keep: {{{number}: {next(iter(sets))}}}. To join several, give each as a part of the list."
    )
