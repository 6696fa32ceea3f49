"""Why a measure may be undefined."""

import numpy as np

from extval.arrays import Flags, Floats
from extval.outcomes.sample import Sample
from extval.outcomes.shared import Reasons, same_prediction
from extval.stats.timeline import CENSORED, COMPETING, Timeline

Reason = tuple[Flags, str]

# With fewer patients than this on either side, a sandwich interval for a slope is far too narrow.
FEWEST = 10


def none_of(reasons: Reasons) -> Flags:
    """The groups to which no reason applies."""
    clear: Flags = ~np.logical_or.reduce([mask for mask, _ in reasons])
    return clear


def short(timeline: Timeline) -> Reason:
    return timeline.short, "follow-up ends before the horizon"


def no_events(timeline: Timeline) -> Reason:
    return timeline.events == 0, "no events"


def one_class(timeline: Timeline) -> Reasons:
    """Where the risk at the horizon is unknown, 0 or 1."""
    counts = timeline.counts
    spared = timeline.slots.sum(counts[COMPETING]) + counts[CENSORED, timeline.last]
    return [short(timeline), no_events(timeline), (spared == 0, "everyone followed to the end had the event")]


def too_few(timeline: Timeline) -> Reasons:
    """Where a slope at the horizon cannot be judged."""
    counts = timeline.patients
    spared = timeline.slots.sum(counts[COMPETING]) + counts[CENSORED, timeline.last]
    return [
        few_events(timeline),
        (spared < FEWEST, f"fewer than {FEWEST} patients are known to be free of the event at the horizon"),
    ]


def few_events(timeline: Timeline) -> Reason:
    return timeline.slots.sum(timeline.tied_events) < FEWEST, f"fewer than {FEWEST} events"


def no_slope(sample: Sample, timeline: Timeline, slope: Floats) -> Reasons:
    unbounded = np.isnan(slope), "too few events, or they fall in exact order of risk, so the slope has no finite value"
    return [no_events(timeline), same_prediction(sample), unbounded]
