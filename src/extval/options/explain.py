"""Options that ask why performance differs."""

import re
from math import inf, isfinite
from typing import Annotated, Any, NamedTuple, Self

from pydantic import PrivateAttr, model_validator

from extval.options.base import Flag, Listed, Options, Pairs, Repeated, Text

PUBLISHED_RANGES = {"c": (0.5, 1.0), "d": (0.0, inf), "r2_d": (0.0, 1.0), "r2": (0.0, 1.0)}
_PUBLISHED = re.compile(r"(?:(.+):)?\s*(c|d|r2_d|r2)(?:\.(.+))?", re.IGNORECASE)
_NUMBER = r"-?(?:\d+\.?\d*|\.\d+)"
_STANDARD = re.compile(rf"(?:({_NUMBER})<=?)?(c|r2|slope)(?:<=?({_NUMBER})|>=?({_NUMBER}))?")


class Published(NamedTuple):
    model: str | None
    measure: str
    level: str | None
    value: float


class ExplainOptions(Options):
    """Explaining performance and comparing models."""

    moderator: Annotated[
        tuple[Text, ...],
        Listed,
        Flag("Regress clusters' results on 'mean(age)', 'sd(age)', 'share(smoker)' or a cluster's own column.", "X"),
    ] = ()
    published: Annotated[
        Pairs, Flag("How the model did in development: c=0.78, c.F=0.79 or MODEL:d=1.6; also r2_d, r2.", "MEASURE=V")
    ]
    published_by: Annotated[Text | None, Flag("The column whose levels --published names, such as sex.", "COL")] = None
    development_data: Annotated[
        tuple[Any, ...],
        Repeated,
        Flag("The patients that the model was built on, in the same columns.", "FILE", path=True),
    ] = ()
    development_where: Annotated[
        tuple[Text, ...], Repeated, Flag("Keep only these rows of the development data. Repeat for more.", "EXPR")
    ] = ()
    pooled_curves: Annotated[bool, Flag("Pool the calibration and decision curves, and predict a new cluster's.")] = (
        False
    )
    standard: Annotated[
        tuple[Text, ...],
        Listed,
        Flag("Give the chance that a new cluster meets 'c >= 0.7, 0.8 <= slope <= 1.2', say.", "RULE"),
    ] = ()
    added_predictor: Annotated[tuple[Text, ...], Listed, Flag("Measure what this would add to the model.", "EXPR")] = ()
    describe: Annotated[bool, Flag("Describe the patients and clusters, and check the data's quality.")] = False
    characteristic: Annotated[
        tuple[Text, ...], Listed, Flag("Describe these too, beside the models' inputs. Implies --describe.", "COL")
    ] = ()

    # What every imputation and horizon of one run shares, such as the development data.
    _kept: dict[str, Any] = PrivateAttr(default_factory=dict)

    @model_validator(mode="after")
    def _explanations_apply(self) -> Self:
        for name in ("moderator", "pooled_curves", "standard"):
            if getattr(self, name) and not getattr(self, "cluster", None):
                raise ValueError(f"--{name.replace('_', '-')} needs --cluster, the hospital, practice or study.")
        if self.development_where and not self.development_data:
            raise ValueError("--development-where needs --development-data, the file whose rows it keeps.")
        if any(item.level for item in self.published_values()) != bool(self.published_by):
            raise ValueError("Values by level need both --published, as in c.F=0.79, and --published-by, as in sex.")
        self.standards()
        return self

    @property
    def kept(self) -> dict[str, Any]:
        return self._kept

    def published_values(self) -> list[Published]:
        return [_published(key, text) for key, text in self.published.items()]

    def standards(self) -> dict[str, tuple[float, float]]:
        """The least and the most that each measure may be."""
        limits: dict[str, tuple[float, float]] = {}
        for rule in self.standard:
            match = _STANDARD.fullmatch("".join(rule.lower().split()))
            if match is None or not any(match.group(1, 3, 4)):
                raise ValueError(
                    f"--standard cannot be '{rule}'. Write it as 'c >= 0.7' or '0.8 <= slope <= 1.2'; "
                    "for a continuous outcome, 'r2 >= 0.3'."
                )
            low, high = limits.get(match[2], (-inf, inf))
            low, high = max(low, float(match[1] or match[4] or -inf)), min(high, float(match[3] or inf))
            if low >= high or (match[2] != "slope" and (low >= 1 or high <= 0)):
                raise ValueError(f"No value meets --standard '{rule}'. Check its limits: C and R² are shares of 1.")
            limits[match[2]] = low, high
        return limits


def _published(key: str, text: str) -> Published:
    match = _PUBLISHED.fullmatch(key.strip())
    if match is None:
        raise ValueError(f"--published cannot give '{key}'. Name c, d, r2_d or r2, as in c=0.78 or c.female=0.79.")
    measure = match[2].lower()
    low, high = PUBLISHED_RANGES[measure]
    if not re.fullmatch(_NUMBER, text.strip()) or not low < float(text) < high:
        span = f"between {low:g} and {high:g}" if isfinite(high) else f"above {low:g}"
        raise ValueError(f"--published {key} cannot be '{text}'. Give a number {span}.")
    return Published(match[1] and match[1].strip(), measure, match[3], float(text))
