"""What updating the model would gain, and how far to go."""

from collections.abc import Iterator

from extval.report import references, wording
from extval.report.blocks import Block, Details, Heading, Method, Note, Paragraph, Section
from extval.report.findings import SHORT_NAMES, Verdict, counts, thresholds_by_verdict, warnings
from extval.report.updating import figures, tables
from extval.report.updating.steps import Steps, step_label
from extval.report.view import Target, View
from extval.results.catalogue.verdicts import LEVEL, SPREAD
from extval.results.result import MAIN

ORDER = 12
ADVICE = {
    "main": "Leave the model as it is: these data do not show that it needs updating.",
    "intercept": "Give the model a new baseline, and keep its coefficients.",
    "slope": "Give the model a new baseline, and scale all its coefficients by one factor.",
    "refit": "Refit the model's coefficients.",
    "extend": "Extend the model with the added predictors.",
    "cluster_intercept": "Give each cluster its own baseline, and keep the model's coefficients.",
    "cluster_slope": "Give each cluster its own baseline, and rescale the model's coefficients.",
    "cluster_refit": "Refit the model's coefficients, and let them and the baseline differ by cluster.",
    "cluster_extend": "Extend the model with the added predictors, and let it differ by cluster.",
}


def opening(view: View) -> Iterator[Block]:
    for steps in _each(view):
        main, after = steps.main, steps.changed
        yield from warnings(main)
        if len(view.targets) > 1:
            yield Heading(main.label)
        yield Paragraph(_advice(steps), "Recommendation")
        told = {"Performance": _performance(steps, after), f"Across {view.units}": _spread(steps, after)}
        told["Decisions"] = _harm(main, after)
        yield from (Paragraph(text, lead) for lead, text in told.items() if text)
    if view.kind == "update" and len(view.targets) > 1:
        yield Heading("Also of note")


def _each(view: View) -> list[Steps]:
    return [Steps(target) for target in view.targets] if view.kind == "update" else []


def _advice(steps: Steps) -> str:
    if steps.recommended is None:
        return "None: no step that a closed test could choose was fitted to this model."
    n, events = counts(steps.main)
    text = ADVICE[steps.recommended.analysis]
    if steps.changed is not None:
        text += " No simpler step is supported." if steps.main.whole.get("predicted") else " It gives no risk as it is."
    text += f" This rests on {wording.plural(n, 'patient')}"
    text += "." if events is None else f" with {wording.plural(events, 'event')}."
    path = steps.file(steps.recommended)
    return text + f" The updated model is {path}." * bool(path) + _left_unmended(steps, steps.recommended)


def _left_unmended(steps: Steps, chosen: Target) -> str:
    """Against a fullest step with many terms, the closed test can miss one plain fault."""
    topics = [LEVEL] if chosen.analysis == MAIN else []
    topics += [SPREAD] if chosen.analysis in (MAIN, "intercept", "cluster_intercept") else []
    off = [found.measure for found in Verdict.each(chosen, topics) if found.is_adverse]
    names = wording.listing([SHORT_NAMES.get(name, name) for name in off])
    return f" Taken alone, though, its {names} would still be off, so weigh the next step too." * bool(off)


def _performance(steps: Steps, after: Target | None) -> str:
    view, parts = steps.main.view, []
    for measure in (steps.mean, "slope", *(("c", "brier") if view.is_risk else ("r2", "rmse"))):
        old, new = (target.whole.get(measure) if target else None for target in (steps.main, after))
        row, digits = new if after else old, view.style(measure)[0]
        if row is None or row["estimate"] is None:
            continue
        lower, upper = (row["lower"], row["upper"]) if measure in (steps.mean, "slope") else (None, None)
        text = wording.interval(row["estimate"], lower, upper, digits, view.ci)
        text += f", was {wording.number(old['estimate'], digits)}" if after and old and old["estimate"] else ""
        parts.append(f"{(SHORT_NAMES | {'brier': 'Brier score', 'rmse': 'RMSE'}).get(measure, measure)} {text}")
    text = f"{'In fresh patients, expect' if after else 'As it stands:'} {'; '.join(parts)}." if parts else ""
    if text and after is not None and after.analysis in ("cluster_intercept", "cluster_slope") and view.is_risk:
        text += f" Any gain in C comes from telling {view.units} apart: within one, patients keep their order."
    return text


def _spread(steps: Steps, after: Target | None) -> str:
    view, name = steps.main.view, SHORT_NAMES[steps.mean]

    def span(target: Target | None) -> str | None:
        row = target.pooled.get(steps.mean) if target else None
        known = row is not None and row["pi_lower"] is not None and row["sound"] is not False
        return wording.span(row["pi_lower"], row["pi_upper"], view.style(steps.mean)[0]) if row and known else None

    old, new = span(steps.main), span(after)
    text = f"Unchanged, a {view.unit}'s {name} ranges from {old} ({view.level} prediction interval). " * bool(old)
    if after is not None and new and after.analysis.startswith("cluster_"):
        text += f"Updated, expect {name} from {new} in these {view.units}' next patients: the update's own error. "
        text += f"A new {view.unit} gains nothing from the others' baselines."
    elif new:
        text += f"Updated, {name} ranges from {new}."
    return text.strip()


def _harm(main: Target, after: Target | None) -> str:
    sentences = []
    for word, target in (("Unchanged", main), ("Updated", after)):
        if target is not None and (verdicts := thresholds_by_verdict(target)):
            found = [
                f"{kind} at {wording.listing(verdicts[kind])}" for kind in ("harmful", "beneficial") if kind in verdicts
            ]
            sentences.append(f"{word}, it is {', and '.join(found) or 'not shown to help or harm at any threshold'}.")
    return " ".join(sentences)


def section(view: View) -> Section | None:
    every = _each(view)
    if not every:
        return None
    about = every[0].about
    blocks: list[Block | None] = [
        Paragraph(
            f"Each step was fitted {about['folds']} times, leaving out a fold of patients, and is measured on those "
            "left out. That is fair to discrimination, overall error and net benefit. But over all folds an updated "
            "model still predicts the events that these patients had, so its calibration and calibration errors look "
            "better than they will be. And no split of these data shows how an update will fare elsewhere, or later."
        )
    ]
    for steps in every:
        blocks += [Heading(steps.main.label)] * (len(every) > 1)
        blocks += _blocks(steps)
    blocks.append(Note("The rest of this report describes the model unchanged."))
    return Section("updating", "Updating", blocks)


def _blocks(steps: Steps) -> Iterator[Block | None]:
    yield tables.performance(steps, in_sample=False)
    skipped = [item for item in steps.about["skipped"] if item["model"] == steps.main.model]
    for reason in dict.fromkeys(item["reason"] for item in skipped):
        names = "; ".join(step_label(item["step"]).lower() for item in skipped if item["reason"] == reason)
        yield Paragraph(f"Left out, as {reason}: {names}.")
    yield tables.across_clusters(steps)
    yield from figures.before_and_after(steps)
    yield tables.decisions(steps)
    yield figures.decision_curves(steps)
    yield tables.tests(steps)
    yield tables.files(steps)
    yield Details("Coefficients", [tables.coefficients(steps, step) for step in steps.every[1:]])
    yield Details("Apparent performance, which flatters", [tables.performance(steps, in_sample=True)])


def methods(view: View) -> Iterator[Method]:
    every = _each(view)
    if not every:
        return
    about, names = every[0].about, dict.fromkeys(step.analysis for steps in every for step in steps.every[1:])
    tried = "; ".join(step_label(name).lower() for name in names) or "none"
    yield Method(f"We updated the model by these steps: {tried}.", [references.STEYERBERG_2004])
    if about["shrinkage"] == "auto" and any(name.endswith(("refit", "extend")) for name in names):
        yield Method(
            "Refitted and added coefficients were shrunk toward the recalibrated model by a ridge penalty, chosen by "
            "restricted maximum likelihood."
        )
    if any(name.startswith("cluster_") for name in names):
        yield Method(
            f"Each {view.unit}'s own values were shrunk toward everyone's as normal random effects, and their "
            "posterior SD was taken as the error to expect in fresh patients.",
            [references.RILEY_2016],
        )
    if "stack" in names:
        yield Method("The models were stacked by regression on their linear predictors, with no negative weight.")
    imputer = " The imputation model was refitted without each fold." * (
        view.info.get("missing", {}).get("method") == "impute"
    )
    yield Method(
        f"Performance after each step was estimated by {about['folds']}-fold cross-fitting, with changes in "
        f"discrimination taken within folds.{imputer}"
    )
    if about["recommended"]:
        yield Method(
            f"A step was chosen by closed testing at the {100 * about['alpha']:g}% level.", [references.VERGOUWE_2017]
        )
