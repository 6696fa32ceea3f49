"""A name belongs to the model typed just before it."""

import numpy as np
import polars as pl
import pytest

import extval
from extval import ExtvalError
from extval.options.names import Typed, names_in_model_order

MODEL_OPTIONS = ("risk", "prediction", "score", "model")
POINTS = "format: 1\nname: Points\nkind: logistic\nintercept: -2\ninputs: {x: {type: number}}\nterms: {x: 1}\n"


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    columns = {"x": [2.0, 2.0], "p": [0.1, 0.1], "q": [0.2, 0.2], "s": [7, 7], "risk, 10y": [0.3, 0.3]}
    pl.DataFrame(columns).write_csv("patients.csv")
    (tmp_path / "points.yaml").write_text(POINTS)


def predicted(cli, line):
    ran = cli("predict", "patients.csv", *line.split(), "--out", "out.csv")
    return ran.stderr if ran.exit_code else pl.read_csv("out.csv")[:, 5:].row(0, named=True)


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("--model points.yaml --name Points --risk p --name Regression", {"Points": 0.5, "Regression": 0.1}),
        (
            "--score s --name A --risk p,q --name B,C --model points.yaml --name D",
            {"A": 7, "B": 0.1, "C": 0.2, "D": 0.5},
        ),
        ("--model points.yaml --name A --risk p", {"A": 0.5, "p_risk": 0.1}),
        ("--risk p --risk q --name A", {"p_risk": 0.1, "A": 0.2}),
        ("--risk p --model points.yaml --name A --name B", {"A": 0.1, "B": 0.5}),
        ("--risk p --risk q --name A,B", {"A": 0.1, "B": 0.2}),
        ("--name A --risk p --name B --risk q", {"A": 0.1, "B": 0.2}),
        ("--model points.yaml --name Smith,2010 --risk p --name B", {"Smith,2010": 0.5, "B": 0.1}),
    ],
)
def test_each_name_goes_to_its_model(cli, line, expected):
    assert predicted(cli, line) == expected


@pytest.mark.parametrize(
    "line",
    [
        "--model points.yaml --risk p --name A --name B",
        "--model points.yaml --risk p --name A,B",
        "--name A --model points.yaml --name B --risk p",
    ],
)
def test_names_that_could_be_read_in_two_orders_stop_the_run(cli, line):
    assert "two orders" in (said := predicted(cli, line)) and "straight after its model" in said


def test_too_many_names_for_one_model_stop_the_run(cli):
    assert "--name gives 2 for the 1" in predicted(cli, "--risk p --name A --name B --risk q")


def test_a_column_with_a_comma_is_one_model(cli):
    ran = cli(
        "predict", "patients.csv", "--score", "s", "--name", "A", "--risk", "risk, 10y", "--name", "B", "--out", "o.csv"
    )
    assert ran.exit_code == 0 and pl.read_csv("o.csv").select("A", "B").row(0) == (7, 0.3)


def test_in_python_names_follow_the_order_of_the_result():
    scored = extval.predict("patients.csv", model="points.yaml", risk="p", name=["Regression", "Points"])
    assert scored.select("Regression", "Points").row(0) == (0.1, 0.5)


@pytest.mark.parametrize("seed", range(200))
def test_any_command_line_pairs_as_by_hand_or_stops(seed):
    random = np.random.default_rng(seed)
    models = [Typed(str(random.choice(MODEL_OPTIONS)), f"m{at}") for at in range(random.integers(2, 6))]
    names = {model: f"name of {model.value}" if random.random() < 0.7 else "" for model in models}
    by_hand = tuple(names[model] for option in MODEL_OPTIONS for model in models if model.option == option)
    typed = [
        each for model in models for each in (model, Typed("name", names[model]), Typed("map", "a=b")) if each.value
    ]
    assert names_in_model_order(typed) == by_hand
    together = [*models, *(Typed("name", model.value) for model in models)]
    in_result = tuple(model.value for option in MODEL_OPTIONS for model in models if model.option == option)
    if in_result == tuple(model.value for model in models):
        assert names_in_model_order(together) == in_result
    else:
        with pytest.raises(ExtvalError, match="two orders"):
            names_in_model_order(together)


def test_a_risk_for_each_horizon_is_one_model():
    typed = [("model", "m"), ("name", "M"), ("risk_at", "1=a"), ("risk_at", "5=b"), ("name", "A"), ("risk", "p")]
    assert names_in_model_order([Typed(*each) for each in typed]) == ("", "A", "M")
