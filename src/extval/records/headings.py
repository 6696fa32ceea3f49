"""Which column of a published list holds its codes."""

import re

from extval.errors import ExtvalError
from extval.records.codings import CONCEPTS
from extval.tables import Table
from extval.tables.cells import FLAG_WORDS

_OF_CODING = {
    "read": ("readcode", "readv2code", "read2code", "readv2", "read2"),
    "ctv3": ("ctv3code", "ctv3id", "readv3code", "read3"),
    "snomed": ("snomedctconceptid", "snomedcode", "snomedctcode", "snomedct", "sctid"),
    "icd10": ("icd10code", "icdcode", "icd"),
    "opcs4": ("opcscode", "opcs"),
}
_OF_ANY_CODING = ("conceptcode", "code", "codes")
_NAMING_THE_CODING = ("codingsystem", "codesystem", "vocabulary", "vocabularyid", "vocab", "terminology")
# The columns in which a list's reviewers give their verdict, each with the value that rejects a code.
_VERDICTS = {"exclude": True, "excluded": True, "isexcluded": True, "include": False, "included": False}


def find_column(table: Table, *headings: str) -> str | None:
    """The column with the first of these headings, whatever its case, spaces and punctuation."""
    plain = {re.sub(r"[^a-z0-9]", "", column.lower()): column for column in table.columns}
    return next((plain[heading] for heading in headings if heading in plain), None)


def code_column(name: str, coding: str, table: Table) -> str:
    """'Concept id' is OMOP's number in ATLAS, the code in SNOMED CT, and the list's own number in HDR UK's library."""
    is_hdr_uk = find_column(table, "conceptversionid", "codingsystem", "phenotypeid") and find_column(table, "code")
    concept_id = None if is_hdr_uk else find_column(table, "conceptid")
    own = find_column(table, *_OF_CODING.get(coding, ()), coding, f"{coding}code")
    general, vocabulary = find_column(table, *_OF_ANY_CODING), find_column(table, "vocabulary", "vocabularyid", "vocab")
    if coding in CONCEPTS:
        # Beside a vocabulary's name, as in Athena's tables, a code is that vocabulary's and not OMOP's.
        found = concept_id or own or (find_column(table, "id") if vocabulary else find_column(table, "code", "codes"))
    elif coding == "snomed" and concept_id and not (own or vocabulary or find_column(table, "conceptcode")):
        # With a column of codes as well, either could be meant.
        found = None if general else concept_id
    else:
        found = own or general
    if found is None:
        raise ExtvalError(
            f"The code list '{name}' does not say which column of {table.name} holds its {coding} codes. "
            f"Add 'column' with one of: {', '.join(table.columns[:20])}. The file's first row must name its columns."
        )
    return found


def check_one_coding(name: str, coding: str, table: Table, column: str, picked_by: set[str]) -> None:
    """Where one column holds several codings, a code of one could be taken for another's."""
    label = find_column(table, *_NAMING_THE_CODING)
    if label is None or label in picked_by or column != find_column(table, *_OF_ANY_CODING):
        return
    present = table.text(label).drop_nulls().unique().sort()
    if len(present) > 1:
        raise ExtvalError(
            f"The code list '{name}' is in {coding}, but column '{label}' of {table.name} names several codings: "
            f"{'; '.join(present.head(12))}. Say which rows to use, as in keep: {{{label}: {present[0]}}}."
        )


def check_none_rejected(name: str, table: Table, picked_by: set[str]) -> None:
    """Outside ATLAS no format says what such a column means: it may reject a code, or mark patients to exclude."""
    for heading, rejecting in _VERDICTS.items():
        column = find_column(table, heading)
        if column is None or column in picked_by:
            continue
        for cell in table.text(column).drop_nulls().unique(maintain_order=True):
            if FLAG_WORDS.get(cell.lower()) == rejecting:
                raise ExtvalError(
                    f"The code list '{name}' takes rows of {table.name} that have '{cell}' in column '{column}'. To "
                    f"leave them out, add drop: {{{column}: '{cell}'}}; to take every row, keep: {{{column}: '*'}}."
                )
