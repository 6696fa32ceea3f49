"""Tables as people keep them give the values that a clean table would."""

import random
import zipfile
from datetime import date, datetime
from pathlib import Path

import openpyxl
import pandas as pd
import pyreadstat
import pytest

from extval.errors import ExtvalError
from extval.expressions import parse
from extval.options.reading import ReadOptions
from extval.tables import open_table


def workbook(path, rows, merges):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for cells in merges:
        book.active.merge_cells(cells)
    book.save(path)
    return open_table(path)


@pytest.mark.parametrize("seed", range(4))
def test_a_merged_cell_holds_in_each_of_its_rows(seed, tmp_path):
    generator, margin = random.Random(seed), [None] * seed
    rows, merges, ids = [[]] * seed + [[*margin, "id", "ldh"]], [], []
    for person in range(20):
        visits, name, letter = generator.randint(1, 4), generator.choice([f"P{person}"] * 5 + [None]), "ABCD"[seed]
        merges.append(f"{letter}{len(rows) + 1}:{letter}{len(rows) + visits}")
        rows += [[*margin, name, generator.random()] for _ in range(visits)]
        ids += [name] * visits
    assert workbook(tmp_path / "visits.xlsx", rows, merges).text("id").to_list() == ids


def test_a_merged_title_heading_or_whole_row_adds_no_patient(tmp_path):
    rows = [
        ["Cohort"],
        ["id", "age", "sex", "Tests"],
        [None, None, None, "ldh", "crp"],
        [1, 60, "F", 5, 6],
        [],
        [2, 70, "M", 7, 8],
    ]
    merges = ["A1:E1", "A2:A3", "B2:B3", "C2:C3", "D2:E2", *(f"{letter}4:{letter}5" for letter in "ABCDE")]
    table = workbook(tmp_path / "visits.xlsx", rows, merges)
    assert table.columns == ("id", "age", "sex", "ldh", "crp")
    assert table.numbers("ldh").to_list() == [5, 7]


def test_merged_cells_in_open_document(tmp_path):
    def row(*cells):
        return f"<table:table-row><table:table-cell/>{''.join(cells)}</table:table-row>"

    def cell(text, rows=1):
        kind = f'office:value-type="string" table:number-rows-spanned="{rows}"'
        return f"<table:table-cell {kind}><text:p>{text}</text:p></table:table-cell>"

    rows = row() + row(cell("x"), cell("id")) + row(cell(1), cell("a", 2)) + row(cell(2), "<table:covered-table-cell/>")
    spaces = (
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"' for name in ("office", "table", "text")
    )
    with zipfile.ZipFile(tmp_path / "visits.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr(
            "content.xml",
            f'<office:document-content {" ".join(spaces)}><office:body><office:spreadsheet><table:table table:name="S">'
            f"{rows}{row(cell(3))}</table:table></office:spreadsheet></office:body></office:document-content>",
        )
    assert open_table(tmp_path / "visits.ods").text("id").to_list() == ["a", "a", None]


def test_an_r_workspace_with_a_fit_and_unusual_columns():
    table = open_table(Path(__file__).parent / "reference" / "with_fit.RData")
    assert table.labels("grade").to_list() == ["a", None, "b"]
    assert table.labels("sex").to_list() == ["Male", "Female", "Male"]
    seconds = parse("round((left - came) * 86400, 3)", table).numbers(table)
    assert seconds.to_list() == [23 * 3600 + 0.5, None, 25 * 3600]
    assert table.text("notes").to_list() == ["1 2", None, "a"]


def test_text_of_r_in_another_encoding(tmp_path):
    import rdata

    rdata.write_rds(tmp_path / "sites.rds", pd.DataFrame({"site": ["LiXge"]}, dtype=object), compression=None)
    content = (tmp_path / "sites.rds").read_bytes()
    # The string loses its mark as ASCII, so is in the encoding of the machine that saved it.
    (tmp_path / "sites.rds").write_bytes(content.replace(b"\0\4\0\t\0\0\0\5LiXge", b"\0\0\0\t\0\0\0\5Li\xe8ge"))
    with pytest.raises(ExtvalError, match="--encoding cp1252"):
        open_table(tmp_path / "sites.rds")
    assert open_table(tmp_path / "sites.rds", ReadOptions(encoding="cp1252")).text("site").to_list() == ["Liège"]


DAYS = (date(2020, 3, 1) - date(1960, 1, 1)).days
SPSS_SECONDS = (date(2020, 3, 1) - date(1582, 10, 14)).days * 86_400


@pytest.mark.parametrize(
    ("suffix", "formats", "value", "hour"),
    [
        ("dta", ["%tdDD/NN/CCYY", "%-td", "%dD_m_Y", "%tdMonth_dd,_CCYY"], DAYS, 0),
        ("dta", ["%tcDDmonCCYY_HH:MM", "%tcCCYY-NN-DD"], (DAYS * 24 + 6) * 3_600_000, 6),
        ("xpt", ["WORDDATE18.", "MONYY7.", "DDMMYYS10.", "E8601DA.", "YYQ6."], DAYS, 0),
        ("xpt", ["DATEAMPM22.", "DATETIME23.3", "DTDATE9.", "E8601DT19."], (DAYS * 24 + 6) * 3600, 6),
        ("sav", ["MOYR8", "QYR8", "EDATE10", "WKYR10"], SPSS_SECONDS, 0),
        ("sav", ["DATETIME23.2", "YMDHMS19"], SPSS_SECONDS + 6 * 3600, 6),
    ],
)
def test_any_display_format_of_a_date(suffix, formats, value, hour, tmp_path):
    write = {"dta": pyreadstat.write_dta, "xpt": pyreadstat.write_xport, "sav": pyreadstat.write_sav}[suffix]
    named = {f"x{place}": name for place, name in enumerate(formats)}
    write(
        pd.DataFrame(float(value), index=[0], columns=[*named, "plain"]),
        tmp_path / f"d.{suffix}",
        variable_format=named,
    )
    table = open_table(tmp_path / f"d.{suffix}")
    for column in named:
        assert parse(f"{column} - '{datetime(2020, 3, 1, hour)}'", table).numbers(table).to_list() == [0]
    assert table.numbers("plain").to_list() == [value]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("rows.jsonl", '{"id": "007", "x": 1}\n\n{"x": 0.5, "late": true}\n{"id": "8", "x": "NA"}\n'),
        ("rows.txt", '{"id":"007","x":1}\r\n{"id":null,"x":0.5}\r\n{"id":"8"}'),
        ("rows.json", '\ufeff[\n {"id": "007", "x": 1},\n {"x": 0.5},\n {"id": "8", "x": null}\n]'),
    ],
)
def test_json_rows(table_of, name, text):
    table = table_of(text, name)
    assert table.text("id").to_list() == ["007", None, "8"]
    assert table.numbers("x").to_list() == [1, 0.5, None]


def test_json_that_is_cut_short(table_of):
    with pytest.raises(ExtvalError, match=r"rows\.jsonl as JSON lines"):
        table_of('{"x": 1}\n{"x": 0.', "rows.jsonl")


@pytest.mark.parametrize(
    "bands",
    [
        ["<-2", "-2 to <-1", "-1 to <0", "0 to <0.5", "0.5 to <10", ">=10"],
        ["(-Inf,-1]", "(-1,0.25]", "(0.25,1]", "(1,500]", "(500,1e+03]", "(1e+03, Inf]"],
        ["≤ −1", "−1–1.25", "1.25–1.5", "1.5", "> 1.5", "unknown"],
        ["0", "1-2", "3", "4+"],
        ["under 500", "500-999", "1,000-1,999", "over 1,999"],
        ["1,25-1,5", "1,5-2"],
        ["2020-01", "2020-02", "site 2", "site 10"],
    ],
)
def test_bands_are_in_the_order_of_their_numbers(column_of, bands):
    assert column_of(*reversed(bands)).labels("x").dtype.categories.to_list() == bands
