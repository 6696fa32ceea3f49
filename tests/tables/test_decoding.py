import random
import re

import pytest

from extval.errors import ExtvalError
from extval.options.reading import ReadOptions
from extval.tables import open_table
from extval.tables.sources import decoding

PLACES = {
    "cp1252": "Tromsø,Århus,A Coruña,Besançon,Nîmes,Liège,Köln,São Paulo,Västerås,Forlì,Hôpital Saint-Étienne",
    "cp1250": "Łódź,Kraków,Gdańsk,Plzeň,Třebíč,Košice,Győr,Čakovec",
    "cp1251": "Москва,Казань,Київ,София",
    "cp1253": "Αθήνα,Πάτρα,Λάρισα",
    "cp1254": "İzmir,Eskişehir,Muğla",
    "cp1257": "Rīga,Šiauliai,Klaipėda",
    "cp932": "東京大学病院,大阪,京都",
    "gb18030": "北京协和医院,上海,广州",
    "mac-roman": "Zürich,Genève,Málaga",
    "cp850": "Zürich,Köln,Nîmes",
}


def saved(names, encoding):
    return ("id,site,age\n" + "".join(f"{n},{name},{60 + n}\n" for n, name in enumerate(names))).encode(encoding)


@pytest.mark.parametrize("encoding", PLACES)
def test_a_name_is_read_right_or_the_run_stops(table_of, encoding):
    places, generator = PLACES[encoding].split(","), random.Random(1)
    for names in [*([place] for place in places), *(generator.sample(places, 3) for _ in range(5))]:
        try:
            read = table_of(saved(names, encoding)).text("site").to_list()
        except ExtvalError as error:
            assert re.search(r"data\.csv, row \d, column 'site': .*--encoding", str(error))
            read = table_of(saved(names, encoding), encoding=encoding).text("site").to_list()
        assert read == names


def test_the_stop_shows_the_readings_of_one_cell_and_each_remedy_works(table_of):
    content = saved(["Bern", "Liège", "Nîmes"], "cp1252")
    with pytest.raises(ExtvalError, match="row 3, column 'site'") as stop:
        table_of(content).labels("site")
    offers = re.findall(r"'([^']+)' with --encoding ([\w-]+)", str(stop.value))
    assert ("Liège", "cp1252") in offers
    assert "mes" not in str(stop.value)
    for reading, encoding in offers:
        assert table_of(content, encoding=encoding).text("site")[1] == reading


def test_doubt_matters_only_in_a_column_that_is_used(table_of):
    table = table_of(saved(["Liège"], "cp1252"))
    assert table.numbers("age").to_list() == [60]
    with pytest.raises(ExtvalError, match="column 'site'"):
        table.as_given()
    assert table_of(saved(["Zürich"], "cp1252")).as_given()["site"].to_list() == ["Zürich"]


def test_figures_need_no_encoding(table_of):
    table = table_of("cost;band\n1\xa0234,5;18–39\n–;40–59\n".encode("cp1252"))
    assert table.numbers("cost").to_list() == [1234.5, None]
    assert table.labels("band").to_list() == ["18–39", "40–59"]


def test_a_heading_in_doubt_is_confirmed_by_typing_it(table_of):
    assert table_of("Liège,n\n1,2\n".encode("cp1252")).numbers("Liège").to_list() == [1]
    with pytest.raises(ExtvalError, match="'Ličge' with --encoding cp1250"):
        table_of("Ličge,n\n1,2\n".encode("cp1250")).numbers("Ličge")


def test_files_in_two_encodings_share_their_levels(tmp_path):
    for encoding in ("cp1252", "utf-8", "utf-16"):
        (tmp_path / f"{encoding}.csv").write_bytes(saved(["Liège"], encoding))
    table = open_table(tmp_path, ReadOptions.parse({"encoding": "cp1252"}))
    assert table.labels("site").to_list() == ["Liège"] * 3


def test_rows_added_in_utf_8_are_not_garbled(table_of):
    with pytest.raises(ExtvalError, match="--encoding utf-8"):
        table_of(saved(["Zürich"] * 5, "cp1252") + "9,Zürich,70\n".encode()).labels("site")


@pytest.mark.parametrize("chunk", range(40, 46))
def test_utf_8_cut_in_the_middle_of_a_letter(table_of, monkeypatch, chunk):
    monkeypatch.setattr(decoding, "CHUNK", chunk)
    names = ["Bern", "Basel", "東京", "Liège"]
    assert table_of(saved(names, "utf-8")).text("site").to_list() == names
