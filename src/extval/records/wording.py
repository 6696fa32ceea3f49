"""A design in words, for the report."""

from extval.records.design.study import Design, Outcome, Predictor
from extval.records.design.values import EVER, Span


def described(design: Design) -> dict[str, dict[str, str]]:
    return {
        "outcomes": {name: _outcome(design, outcome) for name, outcome in design.outcomes.items()},
        "predictors": {name: _predictor(predictor) for name, predictor in design.predictors.items()},
    }


def _outcome(design: Design, outcome: Outcome) -> str:
    timeline, entry = design.timeline(outcome), design.entry
    starts = [
        f"age {timeline.age}" if timeline.age else "birth",
        "registration" + _plus(entry.after_registration),
        "the practice's start" + _plus(entry.after_practice_start) if _has_practices(design) else None,
        timeline.start,
    ]
    ends = ["the outcome", "death", "leaving", "last collection" if _has_practices(design) else None, timeline.end]
    what = "Death from any cause" if outcome.all_deaths else f"The first record of {' or '.join(outcome.codes)}"
    return (
        f"{what}{_within(outcome.sources)}. Entry is the latest of: {', '.join(map(str, filter(None, starts)))}. "
        f"Exit is the earliest of: {', '.join(map(str, filter(None, ends)))}."
        + (" Death is a competing event." if outcome.death == "compete" else "")
    )


def _has_practices(design: Design) -> bool:
    return design.source.practices is not None or design.source.kind in ("gold", "aurum")


def _plus(span: Span) -> str:
    return f" plus {span}" if span else ""


def _within(sources: tuple[str, ...]) -> str:
    return f" in the source {' or '.join(sources)}" if sources else ""


def _predictor(predictor: Predictor) -> str:
    default = "" if predictor.default is None else f"; {predictor.default} if there is none"
    if tests := predictor.all + predictor.any:
        return (" and " if predictor.all else " or ").join(map(str, tests))
    if predictor.column:
        return f"Column {predictor.column}{', through a look-up' if predictor.lookup else ''}{default}"
    window = "on or before entry" if predictor.within == EVER else f"in the {predictor.within} up to entry"
    if predictor.gap:
        window += f", and at least {predictor.gap} before it"
    if predictor.after:
        window += f", or {'at any time' if predictor.after == EVER else f'up to {predictor.after}'} after it"
    codes = " or ".join(predictor.lists) + _within(predictor.sources)
    if predictor.is_flag:
        days, recent = predictor.days_needed, predictor.recency
        latest = "" if recent == predictor.within else f", the last within {recent} of entry"
        return f"{'A record' if days == 1 else f'Records on at least {days} days'} of {codes} {window}{latest}"
    limits = f", from {predictor.range[0]:g} to {predictor.range[1]:g}" if predictor.range else ""
    if predictor.censored == "limit":
        limits += ", with a result such as '> 60' taken as its limit"
    return f"The closest record of {codes} {window}{limits}{default}"
