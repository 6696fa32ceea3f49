"""A random OMOP database with concept sets and test results, and the cohort worked out from them with plain sets."""

import json
import operator
import random

import polars as pl

from tests.records.tables import Case

OPERATORS = {None: operator.eq, 0: operator.eq, 4172703: operator.eq}
OPERATORS |= {4171756: operator.lt, 4171754: operator.le, 4171755: operator.ge, 4172704: operator.gt}
TEST, SOURCE, SNOMED = 555, 1000, 70000
HEADINGS = ["Concept Set ID", "Name", "Concept ID", "Concept Code", "Vocabulary", "Exclude", "Descendants", "Mapped"]


class World:
    """Person n has one record of concept n, whose source concept has an ICD-10 code, and one test result."""

    def __init__(self, seed, size=60):
        self.random = draw = random.Random(seed)
        self.ids = range(1, size + 1)
        self.above = {}
        for concept in self.ids:
            parents = draw.sample(range(1, concept), min(concept - 1, draw.choice([1, 1, 2])))
            self.above[concept] = {concept}.union(*(self.above[parent] for parent in parents))
        self.icd = {
            n: (draw.choice("HIJ"), draw.choice([0, 1, 9, 10, 59, 60, 99]), draw.randrange(10)) for n in self.ids
        }
        self.results = {n: (draw.choice(list(OPERATORS)), draw.choice([14, 15, 16])) for n in self.ids}
        self.items = [(draw.randint(1, 3), False, True, False)]
        self.items += [(draw.randint(2, 20), *(draw.random() < 0.5 for _ in range(3))) for _ in range(6)]
        self.range = sorted(draw.sample(list(self.icd.values()), 2))

    def below(self, concept):
        return {other for other in self.ids if concept in self.above[other]}

    def resolved(self):
        sides = {False: set(), True: set()}
        for concept, excluded, descendants, _ in self.items:
            sides[excluded] |= self.below(concept) if descendants else {concept}
        return sides[False] - sides[True]

    def expected(self, person):
        concept, number = self.results[person]
        possible = [value / 2 for value in range(80) if OPERATORS[concept](value / 2, number)]
        roots = [[item[0] for item in self.items if item[1] == side] for side in (False, True)]
        included, excluded = (bool(self.above[person].intersection(side)) for side in roots)
        return {
            **dict.fromkeys(("csv", "json", "csv_snomed"), person in self.resolved()),
            **dict.fromkeys(("concept", "snomed"), included and not excluded),
            "icd": self.range[0] <= self.icd[person] <= self.range[1],
            "low": max(possible) < 15,
            "high": min(possible) > 15,
            "between": min(possible) > 14 and max(possible) < 16,
            "exact": number if len(possible) == 1 else None,
            "at_limit": number,
        }

    def check(self, folder, suffix=".csv", **options):
        rows = [(1, "set", n, SNOMED + n, "SNOMED", *flags) for n, *flags in self.items]
        pl.DataFrame(rows, HEADINGS, orient="row").write_csv(folder / "atlas.csv")
        keys = ("isExcluded", "includeDescendants", "includeMapped")
        items = [{"concept": {"CONCEPT_ID": n}, **dict(zip(keys, flags, strict=True))} for n, *flags in self.items]
        (folder / "atlas.json").write_text(json.dumps({"items": items}))
        result = Case(self.design(), self.tables(), {}).run(folder, suffix, **options)
        for row in pl.read_parquet(result.path).to_dicts():
            expected = self.expected(int(row["person_id"]))
            assert {name: row[name] for name in expected} == expected, row["person_id"]
        assert result.table("cohorts")["patients"][0] == len(self.ids)

    def design(self):
        def inline(offset):
            kept, lost = ([offset + item[0] for item in self.items if item[1] == side] for side in (False, True))
            return {"codes": kept, "without": lost, "descendants": True}

        lists = {
            "csv": {"file": "atlas.csv", "coding": "concept"},
            "json": {"file": "atlas.json"},
            "csv_snomed": {"file": "atlas.csv", "coding": "snomed"},
            "concept": {"coding": "concept", **inline(0)},
            "snomed": {"coding": "snomed", **inline(SNOMED)},
            "icd": {"coding": "icd10", "codes": ["-".join(map(written, self.range))]},
            "low": {"coding": "concept", "codes": [TEST], "below": 15},
            "high": {"coding": "concept", "codes": [TEST], "above": 15},
            "between": {"coding": "concept", "codes": [TEST], "above": 14, "below": 16},
        }
        predictors = {name: {"history": name} for name in lists}
        predictors |= {"exact": {"measurement": "test"}, "at_limit": {"measurement": "test", "censored": "limit"}}
        lists["test"] = {"coding": "concept", "codes": [TEST]}
        rest = {"source": {"kind": "omop"}, "outcomes": {"death": {"all_deaths": True}}}
        return json.dumps({"code_lists": lists, "predictors": predictors, **rest})

    def tables(self):
        def frame(names, rows):
            return pl.DataFrame(rows, names.split(), orient="row")

        ids, day = self.ids, "1999-01-01"
        return {
            "person": frame("person_id gender_concept_id year_of_birth", [(n, 8532, 1950) for n in ids]),
            "observation_period": frame(
                "person_id observation_period_start_date observation_period_end_date",
                [(n, "2000-01-01", "2010-01-01") for n in ids],
            ),
            "condition_occurrence": frame(
                "person_id condition_concept_id condition_source_concept_id condition_start_date",
                [(n, n, SOURCE + n, day) for n in ids],
            ),
            "measurement": frame(
                "person_id measurement_concept_id measurement_date operator_concept_id value_as_number",
                [(n, TEST, day, *self.results[n]) for n in ids],
            ),
            "concept": frame(
                "concept_id vocabulary_id concept_code",
                [(n, "SNOMED", str(SNOMED + n)) for n in ids]
                + [(SOURCE + n, "ICD10", written(self.icd[n])) for n in ids],
            ),
            "concept_ancestor": frame(
                "ancestor_concept_id descendant_concept_id", [(up, n) for n in ids for up in self.above[n]]
            ),
            "concept_relationship": frame(
                "concept_id_1 concept_id_2 relationship_id", [(k + n, n, "Maps to") for n in ids for k in (0, SOURCE)]
            ),
        }


def written(code):
    letter, category, subdivision = code
    return f"{letter}{category:02}.{subdivision}"
