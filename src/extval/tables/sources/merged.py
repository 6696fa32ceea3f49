"""Merged cells, whose value a workbook stores in the first of them only."""

import zipfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import IO, NamedTuple
from xml.etree.ElementTree import iterparse

import numpy as np
import polars as pl

from extval.arrays import Ints
from extval.tables.sources.base import File

_ODF = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"


class Merge(NamedTuple):
    """Rows that share one cell. Columns count from the first in use, and rows from the top of the sheet."""

    column: int
    first_row: int
    last_row: int


def merges_of(file: File, title: str) -> list[Merge]:
    from python_calamine import CalamineWorkbook

    with file.open() as stream:
        if file.start().startswith(b"PK"):
            with zipfile.ZipFile(stream) as archive:
                if "content.xml" in archive.namelist():
                    return _in_open_document(archive.open("content.xml"), title)
                # Reading a sheet once more is slow, and most have no merged cells.
                sheets = [name for name in archive.namelist() if name.startswith("xl/worksheets/")]
                if not any(name.endswith(".bin") or _mentions_merges(archive.open(name)) for name in sheets):
                    return []
            stream.seek(0)
        sheet = CalamineWorkbook.from_filelike(stream).get_sheet_by_name(title, load_merged_cells=True)
    left = sheet.start[1] if sheet.start else 0
    return [Merge(first[1] - left, first[0], last[0]) for first, last in sheet.merged_cell_ranges if last[0] > first[0]]


def filled_down(grid: pl.DataFrame, merges: Sequence[Merge]) -> pl.DataFrame:
    """Each row of a merged cell holds its value."""
    sources: dict[int, Ints] = defaultdict(lambda: np.arange(grid.height))
    for merge in merges:
        if 0 <= merge.column < grid.width:
            sources[merge.column][merge.first_row : merge.last_row + 1] = merge.first_row
    return grid.with_columns(grid.to_series(column).gather(rows) for column, rows in sources.items())


def _mentions_merges(xml: IO[bytes]) -> bool:
    piece = b""
    while more := xml.read(1 << 22):
        piece = piece[-20:] + more
        if b"mergeCell " in piece:
            return True
    return False


def _in_open_document(xml: IO[bytes], title: str) -> list[Merge]:
    """calamine does not report the merged cells of this format."""
    cells = list(_filled_cells(xml, title))
    left = min((cell.column for cell in cells), default=0)
    return [cell._replace(column=cell.column - left) for cell in cells if cell.last_row > cell.first_row]


def _filled_cells(xml: IO[bytes], title: str) -> Iterator[Merge]:
    """The first filled cell of each row, and any that span rows."""
    sheet, row = None, 0
    for event, element in iterparse(xml, ("start", "end")):
        if event == "start" and element.tag == f"{_ODF}table":
            sheet, row = element.get(f"{_ODF}name"), 0
        elif event == "end" and element.tag == f"{_ODF}table-row":
            column, is_first = 0, True
            for cell in element if sheet == title else ():
                rows = int(cell.get(f"{_ODF}number-rows-spanned", 1))
                if len(cell) and (is_first or rows > 1):
                    yield Merge(column, row, row + rows - 1)
                    is_first = False
                column += int(cell.get(f"{_ODF}number-columns-repeated", 1))
            row += int(element.get(f"{_ODF}number-rows-repeated", 1))
            element.clear()
