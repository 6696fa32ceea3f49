"""The counts in the record of a run.

How many rows were left out, or lacked a value, describes the file and stays. What is said of those rows does not.
"""

from collections.abc import Mapping, Sequence
from typing import Any

from extval.errors import without_passwords

Item = Mapping[str, Any]


def safe_record(info: dict[str, Any], least: int) -> dict[str, Any]:
    found: dict[str, Any] = {}
    if info.get("flow"):
        found["flow"] = _flow(info["flow"], least)
    if (development := info.get("development_data")) and "flow" in development:
        found["development_data"] = {**development, "flow": _flow(development["flow"], least)}
    if info.get("noted"):
        found["noted"] = [_without_few(item, least, "count") for item in info["noted"]]
    if info.get("follow_up"):
        found["follow_up"] = [_without_few(item, least, "at_risk", "censored_before") for item in info["follow_up"]]
    return info | found


def safe_study(study: dict[str, Any]) -> dict[str, Any]:
    return study | {key: without_passwords(study[key]) for key in ("scheduler",) if study.get(key)}


def _flow(steps: Sequence[Item], least: int) -> list[Item]:
    def hides(step: Item) -> bool:
        return bool(step["removed"] < least or 0 < (step.get("outcome_known") or 0) < least)

    return [
        {**step, **{key: None for key in ("outcome_known", "events") if key in step and hides(step)}} for step in steps
    ]


def _without_few(item: Item, least: int, *keys: str) -> Item:
    """Counts that are parts of one known total go together."""
    is_few = any(0 < (item[key] or 0) < least for key in keys)
    return {**item, **dict.fromkeys(keys)} if is_few else item
