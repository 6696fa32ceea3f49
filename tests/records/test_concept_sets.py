"""ATLAS's concept sets, and other lists in OMOP."""

import gzip
import json

import polars as pl
import pytest

import extval
from tests.records.omop_world import World
from tests.records.tables import OMOP, Case


@pytest.mark.parametrize("seed", range(4))
def test_random_lists_and_results_equal_those_worked_out_with_sets(seed, tmp_path):
    World(seed).check(tmp_path, [".csv", ".parquet"][seed % 2])


def flagged(folder, part, **tables):
    design = f"""
    source: {{kind: omop}}
    study: {{start: 2000-01-01}}
    code_lists: {{it: {part}}}
    predictors: {{it: {{history: it}}}}
    outcomes: {{death: {{all_deaths: true}}}}
    """
    result = Case(design, World(0, size=5).tables() | tables, {}).run(folder)
    return pl.read_parquet(result.path).filter("it")["person_id"].cast(int).to_list()


def test_mapped_concepts_find_records_with_no_standard_concept(tmp_path):
    (tmp_path / "set.json").write_text('{"items": [{"concept": {"CONCEPT_ID": 1}, "includeMapped": true}]}')
    tables = {
        "condition_occurrence": """
            person_id | condition_concept_id | condition_source_concept_id | condition_start_date
            1         | 1                    | 0                           | 1999-01-01
            2         | 0                    | 12                          | 1999-01-01
            3         | 0                    | 13                          | 1999-01-01
            4         | 0                    | 14                          | 1999-01-01
            """,
        "concept_relationship": """
            concept_id_1 | concept_id_2 | relationship_id | invalid_reason
            12           | 1            | Maps to         |
            13           | 1            | Maps to         | D
            14           | 1            | Is a            |
            """,
    }
    assert flagged(tmp_path, "{file: set.json}", **tables) == [1, 2]
    assert flagged(tmp_path, "{file: set.json, mapped: false}", **tables) == [1]


def test_one_set_is_picked_from_a_cohort_definition(tmp_path):
    sets = [
        {"id": n, "name": name, "expression": {"items": [{"concept": {"CONCEPT_ID": n}}]}}
        for n, name in ((2, "Entry"), (3, "Exclusion"))
    ]
    (tmp_path / "c.json").write_text(json.dumps({"ConceptSets": sets}))
    with pytest.raises(extval.ExtvalError, match=r"2 \(Entry\); 3 \(Exclusion\).*keep: {Concept Set ID: 2}"):
        flagged(tmp_path, "{file: c.json}")
    assert flagged(tmp_path, "{file: c.json, keep: {Concept Set ID: 2}}") == [2]
    assert flagged(tmp_path, "{file: c.json, keep: {Name: exclusion}}") == [3]


@pytest.mark.parametrize(
    ("content", "coding"),
    [
        ("code,description,coding_system,concept_id,concept_version_id\n70002,x,SNOMED CT codes,70003,1", "snomed"),
        ("code,description,coding_system,concept_id,concept_version_id\n2,x,OMOP,3,1", "concept"),
        ("concept_id,concept_code,vocabulary_id\n2,70002,SNOMED", "snomed"),
        ("concept_id,concept_code,vocabulary_id\n2,3,SNOMED", "concept"),
        ("Id\tCode\tName\tVocab\n2\t3\tx\tSNOMED", "concept"),
        ("conceptId,term\n70002,x", "snomed"),
    ],
)
def test_the_column_of_codes_is_the_one_that_the_format_means(content, coding, tmp_path):
    (tmp_path / "list.csv").write_text(content)
    assert flagged(tmp_path, f"{{file: list.csv, coding: {coding}}}") == [2]


@pytest.mark.parametrize(
    ("name", "content", "coding", "message"),
    [
        ("l.csv", "code,conceptId\n1,2", "snomed", "Add 'column'"),
        ("l.csv", "code,coding_system\n1,Med codes\n2,SNOMED", "snomed", "keep: {coding_system: Med codes}"),
        ("l.csv", "Concept ID,Exclude\n1,perhaps\n2,false", "concept", "row 2, column 'Exclude'"),
        ("l.csv", "Concept ID,Exclude\n1,true", "concept", "takes no code"),
        ("l.csv", "Concept ID,Mapped\n1,true", "concept", "CONCEPT_RELATIONSHIP"),
        ("l.json", '{"items": [{"concept": {}}]}', "concept", "l.json is not a concept set"),
        ("l.json", '{"items": [', "concept", "l.json is not a concept set"),
        ("l.json", '{"items": []}', "concept", "holds no concept"),
    ],
)
def test_a_list_that_is_unclear_is_refused(name, content, coding, message, tmp_path):
    (tmp_path / name).write_text(content)
    design = OMOP.design.replace("{coding: icd10, codes: [K92]}", f"{{coding: {coding}, file: {name}}}")
    with pytest.raises(extval.ExtvalError, match=message):
        Case(design, OMOP.tables, {}).run(tmp_path)


def test_real_exports_in_gibleed(shared, tmp_path):
    ohdsi, folder = shared / "data" / "ohdsi", shared / "data" / "omop" / "gibleed"
    files = {path.stem.strip("0123456789_"): path for path in [*ohdsi.glob("concept_sets/*"), *ohdsi.glob("cohorts/*")]}
    lists = {name: {"file": str(path), "coding": "concept", "mapped": False} for name, path in files.items()}
    items = {}
    for name, path in files.items():
        if path.suffix == ".json":
            found = json.loads(path.read_text())
            if "ConceptSets" in found:
                lists[name]["keep"] = {"Concept Set ID": found["ConceptSets"][0]["id"]}
                found = found["ConceptSets"][0]["expression"]
            items[name] = found["items"]
    design = {
        "source": {"kind": "omop"},
        "code_lists": lists,
        "predictors": {f"p{place}": {"history": name} for place, name in enumerate(lists)},
        "outcomes": {"death": {"all_deaths": True}},
    }
    found = Case(json.dumps(design), {}, {}).run(tmp_path, source=folder).table("code_lists")
    records = dict(found.select("code_list", "records").rows())
    assert records["acetaminophen"] == 14205
    assert found.filter(code_list="ace_inhibitors")["codes"][0] == 10

    def read(table):
        return pl.read_csv(gzip.decompress((folder / f"{table}.csv.gz").read_bytes()), infer_schema_length=None)

    ancestors, conditions = read("CONCEPT_ANCESTOR"), read("CONDITION_OCCURRENCE")["CONDITION_CONCEPT_ID"]
    for name in items.keys() - {"acetaminophen"}:
        sides = {False: set(), True: set()}
        for item in items[name]:
            concept = item["concept"]["CONCEPT_ID"]
            below = ancestors.filter(ANCESTOR_CONCEPT_ID=concept)["DESCENDANT_CONCEPT_ID"].cast(int)
            sides[item.get("isExcluded", False)] |= {concept, *(below if item.get("includeDescendants") else ())}
        assert records[name] == conditions.is_in(list(sides[False] - sides[True])).sum(), name
