"""Registry rows from a model file, a library model or a validation's result."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from extval.errors import ExtvalError
from extval.evidence.changes import Incoming
from extval.evidence.fields import MODELS, VALIDATIONS, Record
from extval.evidence.importing import typed_fields
from extval.options.registry import AddOptions
from extval.options.times import DAYS_IN, Duration
from extval.results.folder import read_folder
from extval.results.result import ALL, MAIN, Result, matching

_METHODS = {"cox": "Cox", "fine_gray": "Fine-Gray", "weibull": "Weibull", "column": None, "equation": None}


def rows_to_add(options: AddOptions) -> list[Incoming]:
    rows: list[Incoming] = []
    for item in options.items:
        if Path(item).is_dir():
            rows += _from_result(read_folder(Path(item)), str(item), options)
        elif options.study:
            raise ExtvalError(f"--study names a validation, but '{item}' is not a result folder. Leave it out.")
        else:
            rows.append(_from_model(item, options))
    return rows


def _from_model(source: str | Path, options: AddOptions) -> Incoming:
    from extval.predictors.loading import load_model

    model = load_model(source)
    keys = model.keys
    described = {
        **{name: getattr(keys, name) for name in ("kind", "citation", "index_condition", "outcome")},
        "title": keys.name,
        "horizons": str(model.usual_time or ""),
        "inputs": [{"name": name} for name in model.all_inputs()],
        "development": keys.development.model_dump(exclude_none=True) if keys.development else {},
    }
    record = _model_record(options.model or model.id, described) | typed_fields(MODELS, options.set)
    return Incoming(MODELS, record, f"Model '{source}'")


def _model_record(model_id: str, described: Mapping[str, Any]) -> Record:
    """From a predictor's description."""
    development, citation = described.get("development", {}), described.get("citation") or ""
    published = development.get("c", {})
    by_level = "; ".join(f"{level} {c:g}" for level, c in published.items() if level != "all")
    # The year in a reference is the one before the volume, or else the first.
    year = re.search(r"\b((?:19|20)\d\d);", citation) or re.search(r"\b((?:19|20)\d\d)\b", citation)
    doi = re.search(r"\b10\.\d{4,9}/[^\s;]+", citation)
    record = {
        "model_id": model_id,
        "name": described.get("title") or described["name"],
        "condition": described.get("index_condition"),
        "outcome": described.get("outcome"),
        "method": _METHODS.get(described["kind"], described["kind"]),
        "predictors": "; ".join(each["name"] for each in described["inputs"]) if "title" in described else None,
        **{name: development.get(name) for name in ("population", "n", "events")},
        "horizon_days": _days(described.get("horizons")),
        "c": published.get("all"),
        "year": year and int(year[1]),
        "doi": doi and doi[0].rstrip(".,"),
        "citation": citation,
        "notes": " ".join(filter(None, [by_level and f"Development C: {by_level}.", development.get("note")])),
    }
    return {name: value for name, value in record.items() if value}


def _days(horizon: str | None) -> float | None:
    try:
        return Duration.parse(horizon or "").days
    except ValueError:
        return None


def _from_result(result: Result, folder: str, options: AddOptions) -> Iterator[Incoming]:
    info = result.info
    if info.get("kind") != "validate":
        raise ExtvalError(
            f"'{folder}' is a result of 'extval {info.get('kind')}'. Only those of 'extval validate' are external "
            "validations; for published ones, use 'extval registry import'."
        )
    if options.model and len(info["models"]) > 1:
        raise ExtvalError(f"'{folder}' holds {len(info['models'])} models, so --model cannot name them. Leave it out.")
    study, horizon = options.study or info["data"]["name"], _horizon(info["outcome"]["horizons"], folder, options)
    simulated = {"simulated": True} if info.get("simulated") else {}
    further = simulated | typed_fields(VALIDATIONS, options.set)
    if horizon and (unit := info["outcome"].get("time_unit")):
        further = {"horizon_days": horizon * DAYS_IN[unit]} | further
    for described in info["models"]:
        model_id = options.model or described.get("id") or described["name"]
        model = _model_record(model_id, described) | ({} if "citation" in described else simulated)
        yield Incoming(MODELS, model, f"'{folder}'", keep_stored=True)
        record = {"model_id": model_id, "study": study, **_performance(result, described["name"], horizon), **further}
        yield Incoming(VALIDATIONS, record, f"'{folder}' (validation '{study}'; --study gives another name)")


def _horizon(horizons: list[float], folder: str, options: AddOptions) -> float | None:
    """One set of patients is one validation, however many horizons it was judged at."""
    if options.horizon in horizons or (options.horizon is None and len(horizons) < 2):
        return options.horizon or next(iter(horizons), None)
    listed = ", ".join(f"{horizon:g}" for horizon in horizons)
    remedy = f"the horizons {listed}. Pick one with --horizon" if horizons else "no horizon. Leave out --horizon"
    raise ExtvalError(f"'{folder}' has {remedy}.")


def _performance(result: Result, model: str, horizon: float | None) -> Record:
    """The report's headline figures: pooled across clusters where there are any."""
    info = result.info

    def rows(table: str, by: str | None) -> dict[str, Record]:
        found = matching(result.table(table), model=model, analysis=MAIN, within=None, by=by)
        found = matching(found, horizon=horizon) if len(info["outcome"]["horizons"]) > 1 else found
        return {row["measure"]: row for row in found.drop_nulls("estimate").iter_rows(named=True)}

    whole, pooled = rows("estimates", ALL), rows("pooled", info.get("cluster"))
    figures, counts = whole | pooled, next(iter(whole.values()), {})
    record: Record = {name: counts.get(name) for name in ("n", "events")}
    for measure in ("c", "oe", "slope"):
        row = figures.get(measure, {})
        record |= {measure: row.get("estimate"), f"{measure}_se": row.get("se")}
    for limit in ("lower", "upper"):
        record[f"c_{limit}"] = figures.get("c", {}).get(limit) if info["level"] == 0.95 else None
    how = f" Pooled across {info['cluster']}." if pooled else ""
    return record | {
        "calibration_reported": any(measure in figures for measure in ("oe", "slope", "intercept")),
        "notes": f"Validated with extval in {info['data']['name']}; outcome {info['outcome']['label']}.{how}",
    }
