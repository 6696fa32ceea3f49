import hashlib
import pickle
from concurrent.futures import ThreadPoolExecutor
from datetime import date

import numpy as np
import polars as pl
import pytest

from extval.errors import ExtvalError
from extval.tables import open_table, write_table
from extval.tables.sources.text import TextFile

TEXT = "site,age,died\nB,61,yes\nA,old,no\n\nC,47,NA\nB,older,no\n"


def test_a_bad_cell_matters_only_in_rows_that_are_taken(table_of):
    table = table_of(TEXT)
    table.load({"age": "number", "died": "number"})
    assert table.take(np.array([2, 0, 0])).numbers("age").to_list() == [47, 61, 61]
    with pytest.raises(ExtvalError, match=r"row 3, column 'age': 'old' .* 2 cells"):
        table.numbers("age")
    with pytest.raises(ExtvalError, match="row 6, column 'age': 'older'"):
        table.take(np.array([True, False, True, True])).take(np.array([0, 2])).numbers("age")


def test_labels_hold_only_the_levels_of_the_rows_taken(table_of):
    table = table_of(TEXT)
    assert table.take(np.array([2, 0])).labels("site").dtype == pl.Enum(["B", "C"])
    nobody = table.take(np.array([], int))
    assert (nobody.height, len(nobody.labels("site")), len(nobody.numbers("age"))) == (0, 0, 0)


def test_replace_overrides_and_adds_without_changing_the_original(table_of):
    table = table_of(TEXT, missing_code="1")
    bands = pl.Series(["young", "old", "old", "young"], dtype=pl.Enum(["young", "old"]))
    completed = table.replace({"age": pl.Series([1.0, 2, 3, 4])}).replace({"band": bands})
    assert completed.columns == ("site", "age", "died", "band")
    assert completed.take(np.array([3, 0])).numbers("AGE").to_list() == [4, 1]
    assert completed.labels("band").dtype == bands.dtype
    assert completed.replace({"age": pl.Series([5, 6, 7, 8])}).numbers("age")[0] == 5
    assert completed.take(np.array([2])).as_given().row(0) == ("C", 3, "NA", "old")
    assert (table.columns, table.text("age")[1]) == (("site", "age", "died"), "old")


def test_level_finds_what_the_user_means(table_of):
    table = table_of(TEXT)
    assert [table.level("died", word) for word in ("YES", "1", "false", "dead", "")] == ["yes", "yes", "no", None, None]
    assert (table.level("site", " a"), table.level("age", "61.0")) == ("A", "61")


def test_an_unknown_column(table_of):
    with pytest.raises(ExtvalError, match=r"data\.csv has no column 'dide'\. Did you mean 'died'"):
        table_of(TEXT).resolve("dide")
    with pytest.raises(ExtvalError, match="It has 'site', 'age', 'died'"):
        table_of(TEXT).resolve("outcome")


def test_threads_share_one_pass_over_the_file(table_of, monkeypatch):
    passes, read = [], TextFile.read
    monkeypatch.setattr(TextFile, "read", lambda source, uses: passes.append(uses) or read(source, uses))
    table = table_of("site,risk\n" + "".join(f"{n % 50},0.{n}\n" for n in range(500)))
    table.load({"site": None})
    table.load({"risk": None})

    def work(row):
        rows = table.take(np.array([row]))
        return rows.kind("site"), rows.labels("site")[0], rows.numbers("risk")[0]

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(work, range(40))) == [("number", str(n), float(f"0.{n}")) for n in range(40)]
    assert len(passes) == 1


def test_a_view_can_be_sent_to_another_process(table_of, tmp_path):
    view = table_of(TEXT).take(np.array([0, 2])).replace({"risk": pl.Series([0.1, 0.2])})
    view.labels("site")
    (tmp_path / "data.csv").unlink()
    copy = pickle.loads(pickle.dumps(view))
    assert (copy.labels("site").to_list(), copy.numbers("age").to_list()) == (["B", "C"], [61, 47])
    assert copy.locate(1, "risk") == "data.csv, row 5, column 'risk'"


def test_digest(table_of):
    assert table_of(TEXT).digest() == hashlib.sha256(TEXT.encode()).hexdigest()
    digests = [open_table({"x": values}).digest() for values in ([1, 2], [1, 2], [2, 1], [1, 3])]
    assert digests[0] == digests[1]
    assert len(set(digests)) == 3


def test_a_table_is_written_back_as_it_was(table_of, tmp_path):
    text = ',site,id,risk,note\n1,007,9007199254740993,0.10,NA\n2, None ,,-1e-3,\'=A1\n3,-,1,5%,"a,b"\n'
    write_table(table_of(text).as_given(), tmp_path / "again.csv")
    assert (tmp_path / "again.csv").read_text() == '""' + text


def test_typed_columns_lose_nothing(table_of):
    text = "site;n;risk;code;day;note\n007;1;0,10;250,10;2020-01-31;5%\n12;NA;0,25;250,1;;1\n"
    assert table_of(text).as_given(typed=True).rows() == [
        ("007", 1, 0.1, "250,10", date(2020, 1, 31), "5%"),
        ("12", None, 0.25, "250,1", None, "1"),
    ]


@pytest.mark.parametrize(("missing", "real"), [("999", "LDH=999"), ("sbp=999", "999")])
def test_a_code_for_one_column_comes_before_a_code_for_all(table_of, missing, real):
    table = table_of("ldh,sbp\n999,999\n200,120\n", missing_code=missing, not_missing=real)
    assert (table.numbers("ldh")[0], table.numbers("sbp")[0]) == (999, None)


def test_a_code_cannot_be_both_missing_and_real(table_of):
    with pytest.raises(ExtvalError, match="both name '999' in 'ldh'"):
        table_of("ldh\n999\n", missing_code="ldh=998,999", not_missing="ldh=999")
