import bz2
import csv
import gzip
import io
import lzma

import pytest
from hypothesis import given
from hypothesis import strategies as st

from extval.errors import ExtvalError
from extval.tables.sources import base, decoding, text

CLEAN = "site,age,risk,died\nZürich,61,0.25,1\nSt Mary,,0.5,0\n007,47,0.125,0\n"
LINES = CLEAN.splitlines()
QUOTED = "\n".join(",".join(f'"{cell}"' for cell in line.split(",")) for line in LINES)
EUROPEAN = CLEAN.replace(",", ";").replace("0.", "0,")

SAVED = {
    "windows line ends": CLEAN.replace("\n", "\r\n"),
    "old mac line ends": CLEAN.replace("\n", "\r"),
    "doubled line ends": CLEAN.replace("\n", "\r\r\n"),
    "no last line end": CLEAN.strip(),
    "dos end mark": CLEAN + "\x1a",
    "byte order mark": QUOTED.encode("utf-8-sig"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "utf-16 with no mark": CLEAN.encode("utf-16-le"),
    "cp1252": CLEAN.encode("cp1252"),
    "gzip": gzip.compress(CLEAN.encode("cp1252")),
    "bzip2": bz2.compress(CLEAN.encode()),
    "xz": lzma.compress(CLEAN.encode()),
    "semicolons and decimal commas": EUROPEAN,
    "quoted decimal commas": QUOTED.replace("0.", "0,"),
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "spaces": QUOTED.replace(",", " "),
    "aligned": QUOTED.replace(",", "   ").replace("\n", " \n  "),
    "declared delimiter": "sep=;\n" + EUROPEAN,
    "title": "Cohort of 2024, final\n\n" + CLEAN,
    "title over semicolons": "Cohort of 2024, final\n\n" + EUROPEAN,
    "title from a sheet": "Cohort,,,\n,,,\n" + CLEAN + ",,,\n,,,\n",
    "details of the export": "Exported,2024-01-31\nRows,3\n# by the registry\n" + CLEAN,
    "groups over the names": "Patient,,Model,\n" + CLEAN,
    "empty rows": CLEAN.replace("\n", "\n\n  \n"),
    "padding": CLEAN.replace(",", " , "),
    "space before quotes": QUOTED.replace(",", ", "),
    "nul padding": CLEAN.replace("007", "007\0\0"),
    "names in capitals": CLEAN.replace(LINES[0], LINES[0].upper()),
    "delimiter after every row": CLEAN.replace("\n", ",\n"),
    "delimiter after the header": CLEAN.replace("\n", ",\n", 1),
    "delimiter after rows of data": LINES[0] + "\n" + ",\n".join(LINES[1:]) + ",\n",
    "delimiter after one row": CLEAN.replace(",1\n", ",1,\n"),
    "write.csv": "\n".join(f'"{number or ""}",{line}' for number, line in enumerate(LINES)),
    "write.table": "\n".join([LINES[0], *(f'"{number}",{LINES[number]}' for number in (1, 2, 3))]),
    "repeated name that is not used": "\n".join([LINES[0] + ",note,note", *(line + ",a,b" for line in LINES[1:])]),
    "stray quotes": "\n".join([LINES[0] + ",note", *(line + ',5" cut' for line in LINES[1:])]),
    "r's escaped quotes": "\n".join([LINES[0] + ",note", *(line + r',"a \"b\""' for line in LINES[1:])]),
    "line breaks in a cell": "\n".join([LINES[0] + ",note", *(line + ',"a,\n\n""b"""' for line in LINES[1:])]),
}


@pytest.fixture
def in_small_pieces(monkeypatch):
    """Makes a small file behave as a large one: read in many blocks, and again for each pass."""
    monkeypatch.setattr(decoding, "CHUNK", 256)
    monkeypatch.setattr(base, "SMALL_FILE", 0)
    monkeypatch.setattr(text, "SMALL_FILE", 0)


@pytest.mark.parametrize("form", SAVED)
def test_a_file_as_people_save_it_reads_as_the_clean_one(table_of, form):
    table = table_of(SAVED[form])
    assert table.labels("site").to_list() == ["Zürich", "St Mary", "007"]
    assert table.numbers("age").to_list() == [61, None, 47]
    assert table.numbers("risk").to_list() == [0.25, 0.5, 0.125]
    assert table.flags("died").to_list() == [True, False, False]


@pytest.mark.parametrize(
    ("site", "encoding"),
    [
        ("Zürich", "cp1252"),
        ("Городская больница", "cp1251"),
        ("東京大学病院", "cp932"),
        ("Łódź Śródmieście", "cp1250"),
    ],
)
def test_windows_encodings(table_of, site, encoding):
    content = ("site,n\n" + f"{site},1\n" * 20).encode(encoding)
    assert table_of(content).labels("site")[0] == table_of(content, encoding=encoding).labels("site")[0] == site


def test_an_accent_far_down_the_file(table_of, in_small_pieces):
    assert table_of(("site,n\n" + "Bern,1\n" * 500 + "Zürich,1\n").encode("cp1252")).labels("site")[-1] == "Zürich"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("\n \n,,\n", "is empty"),
        (LINES[0], "no rows"),
        (CLEAN + "Bern,5", "row 5: the row has 2 cells, but the header in row 1 has 4"),
        (CLEAN.replace("St Mary", "Mary, St"), "row 3: the row has 5 cells"),
        (CLEAN.replace("0.", "0,"), "row 2: the row has 5 cells"),
        ("site,risk\n1,0,5\n2,0,25\n", "row 2: the row has 3 cells"),
        (SAVED["delimiter after rows of data"] + "Mary, St,1,0.5,1\n", "row 5: the row has 5 cells"),
        (CLEAN.replace("St Mary", '"St Mary'), "row 3: a quote opens and never closes"),
        (CLEAN.replace("St Mary", '"St Mary').replace("007", '"007'), "row 3: a quote is not closed"),
        (CLEAN + "\nTotal,108,0.875,1\n", "row 6: 'Total' starts a row of totals"),
        (CLEAN.replace("age", "risk"), "two columns called 'risk': numbers 2 and 3"),
        (CLEAN.replace("age", "Risk").replace("risk", "RISK"), "both 'Risk' and 'RISK'"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-12], "cut short or damaged"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-8] + bytes(8), "cut short or damaged"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + bytes(range(256)), "not a table"),
    ],
)
def test_a_broken_file_is_refused(table_of, content, message):
    with pytest.raises(ExtvalError, match=f"data.csv.*{message}"):
        table_of(content).numbers("risk")


def test_a_late_note_in_a_column_with_no_name_is_kept(table_of):
    table = table_of("a,b,,\n" + "1,2,,\n" * 300 + "1,2,check,\n")
    assert table.columns == ("a", "b")
    assert table.as_given().row(-1) == ("1", "2", "check")


def test_total_can_be_a_label(table_of):
    assert table_of("operation,age\nTotal,60\nPartial,70\nTotal,80\n").height == 3


def test_a_row_has_a_limit(table_of, in_small_pieces, monkeypatch):
    monkeypatch.setattr(decoding, "MAX_ROW_BYTES", 1000)
    with pytest.raises(ExtvalError, match="has a row of over"):
        table_of("a,b\n1,2\n" + "x" * 5000).numbers("a")


def test_rows_and_columns_have_limits(table_of, monkeypatch):
    with pytest.raises(ExtvalError, match="has 50,001 columns"):
        table_of(",".join(map(str, range(50_001))))
    with pytest.raises(ExtvalError, match="2,000,000 empty rows"):
        table_of(gzip.compress((CLEAN + "\n" * 3_000_000).encode())).numbers("age")
    monkeypatch.setattr(base, "MAX_ROWS", 2)
    with pytest.raises(ExtvalError, match="more than 2 rows"):
        table_of(CLEAN).numbers("age")


def test_one_column(table_of):
    assert table_of("risk\n0.5\n0.25\n").numbers("risk").to_list() == [0.5, 0.25]
    assert table_of("site\nSt Mary\nBern\n").labels("site").to_list() == ["St Mary", "Bern"]
    assert table_of("risk\n0,5\n0,25\n", delimiter="semicolon").numbers("risk").to_list() == [0.5, 0.25]


def test_the_header_row_can_be_given(table_of):
    assert table_of("a,b\nx,y\n1,2\n", header_row=2).numbers("y").to_list() == [2]


def test_rows_are_numbered_as_in_a_spreadsheet(table_of, in_small_pieces):
    table = table_of("Title\n\na,b,c\n" + '1,2,"x\ny"\n\n' * 100 + "oops,2,z\n")
    with pytest.raises(ExtvalError, match=r"data\.csv, row 204, column 'a': 'oops'"):
        table.numbers("a")


@pytest.mark.parametrize(("late", "value"), [("n/a", None), ("2.5 ", 2.5), ("50%", "bad"), ("1 234.5", 1234.5)])
def test_a_late_cell_that_is_no_plain_number(table_of, in_small_pieces, late, value):
    table = table_of("a,b\n" + "".join(f"{n}.5,{n}.25\n" for n in range(300)) + f"{late},1\n")
    table.load({"a": "number", "b": "number"})
    assert table.numbers("b").to_list() == [n + 0.25 for n in range(300)] + [1]
    if value == "bad":
        with pytest.raises(ExtvalError, match="percent sign"):
            table.numbers("a")
    else:
        assert table.numbers("a").to_list() == [n + 0.5 for n in range(300)] + [value]


@pytest.mark.parametrize(("delimiter", "options"), [(";", {}), (",", {}), (",", {"decimal": "comma"})])
def test_decimal_commas_in_a_long_file(table_of, in_small_pieces, delimiter, options):
    text = f"a{delimiter}b\n" + "".join(f'"{n},125"{delimiter}"{n},5"\n' for n in range(300))
    table = table_of(text + f"7{delimiter}1.234\n", **options)
    assert table.numbers("a").to_list() == [n + 0.125 for n in range(300)] + [7]
    if options:
        assert table.numbers("b")[-1] == 1234
    else:
        with pytest.raises(ExtvalError, match=r"row 302, column 'b': '1\.234' could have"):
            table.numbers("b")


def test_a_column_read_as_numbers_keeps_its_spelling_as_labels(table_of, in_small_pieces):
    table = table_of("a,b\n" + "".join(f"{n},1\n" for n in range(300)) + "007,1\n9007199254740993,1\n")
    assert table.numbers("a")[300] == 7
    assert table.labels("a").to_list()[300:] == ["007", "9007199254740993"]


def test_a_file_that_changes_between_passes_is_refused(table_of, in_small_pieces, tmp_path):
    table = table_of(CLEAN)
    table.numbers("age")
    (tmp_path / "data.csv").write_text(LINES[0] + "\n" + LINES[1])
    with pytest.raises(ExtvalError, match="changed while it was being read"):
        table.numbers("risk")


@given(
    rows=st.lists(st.lists(st.text('aé1,;"\n\t', max_size=30), min_size=2, max_size=2), min_size=1, max_size=30),
    delimiter=st.sampled_from(",;\t"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    line_end=st.sampled_from(["\n", "\r\n"]),
)
def test_whatever_pythons_csv_writes_comes_back(table_of, in_small_pieces, rows, delimiter, quoting, line_end):
    rows = [[str(number), *row] for number, row in enumerate(rows)]
    content = io.StringIO()
    csv.writer(content, delimiter=delimiter, quoting=quoting, lineterminator=line_end).writerows([list("abc"), *rows])
    given = table_of(content.getvalue(), encoding="utf-8").as_given()
    assert given.fill_null("").rows() == list(map(tuple, rows))


@given(st.binary(max_size=60) | st.text('ab1,;" \t\r\n\0é', max_size=60).map(str.encode))
def test_any_bytes_give_a_table_or_our_error(table_of, content):
    try:
        table = table_of(content)
        assert [len(table.labels(column)) for column in table.columns] == [table.height] * len(table.columns)
    except ExtvalError as error:
        assert "data.csv" in str(error)
