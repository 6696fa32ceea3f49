import pytest

from extval.analyses.matrix.matching import match
from extval.analyses.matrix.study import read_study
from extval.errors import ExtvalError
from extval.yaml_files import read_yaml, write_yaml
from tests.analyses.matrix.support import data_set, model, write_study

FOLLOWED = {"outcome": "dead", "time": "days", "time_unit": "weeks"}


@pytest.fixture
def matched(tmp_path):
    def one_pair(keys=None, entry=None, data=None, pair=None, **top):
        write_yaml(model("m", **(keys or {})), tmp_path / "m.yaml")
        top |= {"pairs": [{"model": "m", "data": "d", **pair}]} if pair else {}
        models, sets = [{"model": "m.yaml", **(entry or {})}], {"d": data_set("north.csv", **(data or {}))}
        study = read_study(read_yaml(write_study(tmp_path, models=models, data=sets, **top)), tmp_path, None)
        return match(study, study.candidates[0], "d", study.open("d"))

    return one_pair


@pytest.mark.parametrize(
    ("changes", "obstacle", "words"),
    [
        ({"keys": {"index_condition": "Sepsis"}}, "condition", "'Sepsis'. The data have 'stroke'"),
        ({"keys": {"index_condition": None}}, "condition", "states no index condition"),
        ({"keys": {"outcome": "Death or disability"}}, "outcome", "'Death or disability'. The data have 'death'"),
        ({"keys": {"horizon": "1 year"}}, "horizon", "at 1 year, and the data record the outcome at 30 days"),
        ({"data": {"outcomes": {"death": "dead"}}}, "horizon", "at no stated time"),
        ({"keys": {"horizon": None}, "data": {"outcomes": {"death": FOLLOWED}}}, "horizon", "Give the 'horizon'"),
        ({"entry": {"horizon": "5 years"}}, "horizon", "asks for 5 years"),
        ({"keys": {"inputs": {"age": {}, "sbp": {}, "gcs": {}}}}, "inputs", "no column or mapping for gcs"),
        ({"pair": {"refuse": "Another scale."}}, "judgement", "Another scale."),
    ],
)
def test_a_refusal_says_why(matched, changes, obstacle, words):
    pair = matched(**changes)
    assert (pair.facts["obstacle"], pair.options) == (obstacle, {})
    assert words in pair.facts["reason"]


def test_the_study_can_say_that_two_wordings_agree(matched):
    pair = matched({"outcome": "Mortality"}, {"outcome": " DEATH"})
    assert (pair.options["outcome"], pair.options["horizon"], pair.options["time_unit"]) == ("dead", 30, "days")


def test_the_definition_with_the_models_horizon_is_chosen(matched):
    late, early = {"outcome": "dead", "horizon": "1 year"}, {"outcome": "days < 31", "horizon": "30 days"}
    assert matched(data={"outcomes": {"death": [late, early]}}).options["outcome"] == "days < 31"


def test_the_horizon_is_put_in_the_unit_of_follow_up(matched):
    assert matched(data={"outcomes": {"death": FOLLOWED}}).options["horizon"] == pytest.approx(30 / 7)


def test_conditions_and_departures_add_up_and_later_options_win(matched):
    data = {"where": "age > 40", "condition": {"stroke": "sbp > 90 or age > 80"}, "departure": "A", "missing": "clinic"}
    options = matched(data=data, pair={"where": "age < 90", "departure": "B"}, missing="complete-case").options
    assert options["where"] == ["age > 40", "sbp > 90 or age > 80", "age < 90"]
    assert (options["departure"], options["missing"]) == (["A", "B"], "clinic")


def test_a_model_takes_only_its_own_part_of_a_mapping(matched, tmp_path):
    inputs = {"age": {"from": "days", "unit": "days"}, "sbp": {"unit": "kPa"}, "gcs": "site"}
    write_yaml({"format": 1, "inputs": inputs}, tmp_path / "mapping.yaml")
    options = matched(data={"mapping": "mapping.yaml"}, pair={"map": {"AGE": "60"}}).options
    assert (options["map"], options["unit"]) == ({"age": "60"}, {"sbp": "kPa"})
    assert "mapping" not in options


ALIKE = {"setting": "hospital", "criteria": "any stroke", "intervention": "none", "era": 2000}


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({"entry": ALIKE, "data": ALIKE | {"setting": "inpatient", "era": 2009}}, "related"),
        ({"entry": ALIKE, "data": ALIKE | {"era": 2015}}, "distantly related"),
        ({"entry": ALIKE, "data": ALIKE | {"criteria": "bleeds"}}, "unclear"),
        ({"entry": ALIKE, "data": ALIKE | {"criteria": "bleeds"}, "pair": {"alike": {"criteria": "yes"}}}, "related"),
        ({"entry": ALIKE, "data": ALIKE, "pair": {"alike": {"era": "no"}}}, "distantly related"),
        ({"pair": {"relatedness": "closely related"}}, "closely related"),
        ({"entry": {"developed_on": "d"}}, "development data"),
    ],
)
def test_relatedness(matched, changes, expected):
    assert matched(**changes).facts["relatedness"] == expected


def test_a_conditions_own_rubric_is_used(matched, tmp_path):
    write_yaml({"format": 1, "name": "Ours", "condition": "Stroke", "era": {"within_years": 20}}, tmp_path / "r.yaml")
    assert matched(entry=ALIKE, data=ALIKE | {"era": 2015}, rubric="r.yaml").facts["relatedness"] == "related"


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"data": {"clustr": "site"}}, r"study.yaml, line \d+: there is no key 'clustr' here. Did you mean 'cluster'"),
        ({"entry": {"developed_on": "e"}}, r"line \d+: the study has no data set 'e'"),
        ({"entry": {"horizon": "5"}}, r"line \d+: .*needs its unit"),
        ({"entry": {"sheet": "2"}}, "says how a file is read"),
        ({"entry": {"model": "absent.yaml"}}, r"line \d+: There is no file"),
        ({"data": {"data": "absent.csv"}}, r"line \d+: There is no file"),
        ({"data": {"missing": "guess"}}, r"line \d+: --missing cannot be"),
        ({"data": {"outcomes": {"death": {"outcome": "dead", "time": "days"}}}}, "needs its 'time_unit'"),
        ({"threshold": 0.1}, "'threshold' cannot be set here"),
        ({"update": {"fold": 3}}, "Did you mean 'folds'"),
        ({"out": "."}, "would be lost"),
    ],
)
def test_a_slip_in_the_study_is_named(matched, changes, words):
    with pytest.raises(ExtvalError, match=words):
        matched(**changes)
