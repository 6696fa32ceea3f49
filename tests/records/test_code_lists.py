import polars as pl
import pytest

import extval
from extval.records import codings
from tests.records.tables import Case


def matched(entry, coding, recorded, prefix=None):
    found = [(pattern.code, pattern.prefix) for pattern in codings.patterns(entry, coding, prefix)]
    entries = pl.DataFrame(found, {"code": pl.String, "prefix": pl.Boolean}, orient="row")
    positions = codings.matches(codings.normalised(pl.Series(recorded.split()), coding), entries)["position"]
    return " ".join(recorded.split()[position] for position in sorted(set(positions)))


@pytest.mark.parametrize(
    ("coding", "entry", "yes", "no"),
    [
        ("read", "G30..", "G30.. G30..00 G30..14 G30", "g30.. G301. G3..."),
        ("read", "G30..00", "G30..00 G30..", "G30..14 G301.00"),
        ("read", "G30%", "G30.. G301.00 G30z.", "G31.. g301."),
        ("read", "G30..%", "G30.. G301.", "G31.."),
        ("read", "1377", "1377. 1377.00", "13771 137.."),
        ("ctv3", "137l.", "137l.", "137L. 1371."),
        ("icd10", "I21", "I21 I21.4 i214 I21X I21.A1", "I2 I22 I121"),
        ("icd10", "I63.0", "I630 I63.0 I63.01", "I63 I63.1"),
        ("icd10", "I10X", "I10 I10X", "I11"),
        ("icd10", "G01*", "G01 G01X G01*", "G02"),
        ("icd10", "A98-B01", "A98 A99 B00.1 B019", "A97 B02"),
        ("icd10", "I60-69", "I60 I63.9 I699", "I59 I70"),
        ("icd10", "i60.x — I69.x", "I60 I63.9 I699", "I59 I70"),
        ("icd10", "(I60 to I69)", "I60 I699", "I59 I70"),
        ("icd10", "I42.5-I42.9", "I425 I42.91", "I42 I42.4 I43"),
        ("icd10", "I21.0-4", "I210 I21.4", "I21.9 I22"),
        ("icd10", "I21.2-I23", "I212 I21.A1 I22 I239", "I21.1 I24"),
        ("icd10", "C00-C97", "C00 C4A.1 C97", "C98 D00"),
        ("icd10", "I21.-", "I21 I214", "I22"),
        ("opcs4", "K40-K46", "K40.1 K469", "K39 K47"),
        ("opcs4", "K40.1-.4", "K401 K40.4", "K408"),
        ("atc", "C10AA01-C10AA05", "C10AA01 C10AA05", "C10AA07 C10AB01"),
        ("loinc", "8480-6", "8480-6", "8481"),
        ("icd10", "I", "", "I21 I A00"),
        ("icd10", "I2%", "I20 I259", "I30"),
        ("medcode", "569.0", "569 569.0", "5690 56"),
        ("snomed", "9007199254740993", "9007199254740993", "9007199254740992"),
        ("local", "250.10", "250.10", "250.1"),
        ("bnf", "0212*", "0212 02120000", "212 0213"),
    ],
)
def test_what_an_entry_matches(coding, entry, yes, no):
    assert matched(entry, coding, f"{no} {yes}") == yes


def test_prefixes_can_be_turned_on_and_off():
    assert matched("I21", "icd10", "I21 I21X I214", prefix=False) == "I21 I21X"
    assert matched("G3...", "read", "G3... G30.. G4...", prefix=True) == "G3... G30.."


@pytest.mark.parametrize(
    ("coding", "entry", "message"),
    [
        ("snomed", "1.02561E+15", "rounded by a spreadsheet"),
        ("ctv3", "2.50E+01", "rounded by a spreadsheet"),
        ("medcode", "G30..", "whole number"),
        ("ctv3", "X20%", "cannot be a prefix"),
        ("read", "Heart attack", "five characters"),
        ("icd10", "410.1", "no ICD-10 code"),
        ("icd10", "I25-I20", "backwards"),
        ("icd10", "I60-9", "both ends in full"),
        ("icd10", "I21, I22", "each code by itself"),
        ("opcs4", "K40 K41", "each code by itself"),
        ("opcs4", "K40-K42-K44", "each code by itself"),
        ("local", "%", "every code"),
    ],
)
def test_what_is_no_code(coding, entry, message):
    with pytest.raises(ValueError, match=message):
        codings.patterns(entry, coding, None)


def with_list(folder, coding, lists, recorded, predictor="{history: it}", more=""):
    """One patient for each recorded code."""
    people = [str(number) for number in range(len(recorded))]
    design = f"""
source:
  kind: plain
  patients: {{files: patients.csv, birth: birth}}
  events: {{gp: {{files: gp.csv, coding: {coding}}}}}
study: {{start: 2001-01-01, end: 2002-01-01}}
code_lists: {{it: {lists}}}
predictors: {{it: {predictor}}}
outcomes: {{death: {{all_deaths: true}}}}
{more}"""
    tables = {
        "patients": pl.DataFrame({"person_id": people, "birth": "1950-01-01"}),
        "gp": pl.DataFrame({"person_id": people, "date": "2000-01-01", "code": recorded}),
    }
    result = Case(design, tables, {}).run(folder)
    return result, pl.read_parquet(result.path)["it"].to_list()


@pytest.mark.parametrize(
    ("file", "coding", "codes", "yes", "no"),
    [
        ("CPRD_AF", "read", 23, "14AN.00", "14an.00"),
        ("CPRD_Isch_stroke", "medcode", 27, "569", "5690"),
        ("CPRD_diabetes", "medcode", 135, "17858", "1785"),
        ("CPRD_myocardial_infarction", "read", 70, "14A3.", "14A5."),
        ("ICD_Isch_stroke", "icd10", 9, "I630", "I636"),
        ("ICD_myocardial_infarction", "icd10", 5, "I21.9", "I25.1"),
        ("opensafely-smoking-clear", "ctv3", 101, "1377.", "137a."),
        ("opensafely-icd-10-chapter-i", "icd10", 941, "A41.9", "I21.9"),
        ("nhsd-primary-care-domain-refsets-palcare_cod", "snomed", 72, "1025611000000105", "1025611000000104"),
        ("edh_sbp_medcodeid", "medcodeid", 18, "6046311000006118", "6046311000006117"),
    ],
)
def test_published_lists_are_read_as_they_are(file, coding, codes, yes, no, shared, tmp_path):
    path = shared / "data" / "codelists" / f"{file}.csv"
    result, found = with_list(tmp_path, coding, f"{{file: '{path}', coding: {coding}}}", [yes, no])
    assert found == [True, False]
    assert result.table("code_lists").select("codes", "records").row(0) == (codes, 1)


LIST = "Read code,Medcode,Kind\n137L.,1,History of it\n137l.,2,E\n137R.,3,S\n"


def test_rows_of_a_list_are_picked_and_give_levels(tmp_path):
    (tmp_path / "list.csv").write_text(LIST)
    lists = "{file: list.csv, coding: read, drop: {Kind: history*}}"
    predictor = "{category: it, by: Kind, lookup: {E: former, S: current}}"
    _, found = with_list(tmp_path, "read", lists, ["137L.", "137l.", "137R."], predictor)
    assert found == [None, "former", "current"]


def test_a_mapping_carries_a_list_with_its_levels(tmp_path):
    (tmp_path / "list.csv").write_text(LIST)
    (tmp_path / "map.csv").write_text("v2,sct\n137l.00,8517006\n137R.00,77176002\n137R.00,65568007\n137S.00,1\n")
    mapping = "mappings: {file: map.csv, from: {read: v2}, to: {snomed: sct}}"
    recorded = ["8517006", "65568007", "1"]
    _, found = with_list(
        tmp_path, "snomed", "{file: list.csv, coding: read}", recorded, "{category: it, by: Kind}", mapping
    )
    assert found == ["E", "S", None]


def test_a_list_that_matches_nothing_is_reported(tmp_path):
    result, found = with_list(tmp_path, "read", "{coding: read, codes: [g30..]}", ["G30.."])
    assert found == [False]
    for text in (result.summary(), (tmp_path / "out" / "report.html").read_text()):
        assert "matches no record" in text


def test_each_code_or_range_that_matches_nothing_is_reported(tmp_path):
    lists = "{coding: icd10, codes: [I21, I60-69, I99], without: [I21.0, I21.7]}"
    result, found = with_list(tmp_path, "icd10", lists, ["I21.4", "I21.0"] * 10)
    assert sorted(found) == [False] * 10 + [True] * 10
    unmatched = pl.read_csv(tmp_path / "out" / "unmatched_codes.csv").select("code", "excluded").rows()
    assert sorted(unmatched) == [("I21.7", True), ("I60-69", False), ("I99", False)]
    for text in (result.summary(), (tmp_path / "out" / "report.html").read_text()):
        assert "no record matches I60-69, I99, I21.7 (excluded)." in " ".join(text.split())


def test_a_mapping_carries_exclusions(tmp_path):
    (tmp_path / "map.csv").write_text("v2,sct\nG301.,1\nG302.,1\nG303.,2\n")
    mapping = "mappings: {file: map.csv, from: {read: v2}, to: {snomed: sct}}"
    lists = "{coding: read, codes: [G30%], without: [G302., G303.]}"
    result, found = with_list(tmp_path, "snomed", lists, ["1", "2"], more=mapping)
    assert found == [True, False]
    assert result.table("unmatched_codes").is_empty()


@pytest.mark.parametrize(
    ("content", "lists", "message"),
    [
        (LIST, "{file: list.csv, coding: read, keep: {Kind: X}}", "no row of list.csv has in column 'Kind'"),
        (LIST, "{file: list.csv, coding: medcode}", "no codes in the coding of the source 'gp': read"),
        (LIST, "{file: list.csv, coding: read, column: Kind}", "list.csv, row 2, column 'Kind': 'History of it' is no"),
        ("a,b\n137L.,x\n", "{file: list.csv, coding: read}", "Add 'column' with one of: a, b"),
        ("code\n" + "".join(f"102561100000{n}100\n" for n in range(5)), "{file: list.csv, coding: snomed}", "rounded"),
        (LIST, "{file: 'https://example.invalid/list.csv', coding: read}", "fetches nothing"),
    ],
)
def test_a_wrong_list_is_explained(content, lists, message, tmp_path):
    (tmp_path / "list.csv").write_text(content)
    with pytest.raises(extval.ExtvalError, match=message):
        with_list(tmp_path, "read", lists, ["137L."])
