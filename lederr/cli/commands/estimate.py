"""`lederr estimate`."""

from collections.abc import Iterator
from typing import Annotated, Any

import typer

from lederr.cli import options

_CONFUSIONS_LISTED = 8


def command(
    folder: options.AuditFolder,
    overrides: options.Overrides = None,
    draw: Annotated[
        int | None,
        typer.Option("--draw", min=1, metavar="N", help="Add N labels to the sample, which `review` serves first."),
    ] = None,
    agree: options.Agree = None,
    as_json: options.Json = False,
    seed: options.Seed = 0,
) -> None:
    """Estimate how many labels are wrong, with 95% intervals, and how far the reviewers agree."""
    from lederr.commands.estimate import estimate
    from lederr.support.progress import say

    figures = estimate(folder, draw=draw, agree=agree, seed=seed, overrides=overrides or ())
    if as_json:
        options.print_json(figures)
    else:
        print("\n\n".join(_paragraphs(figures)))
    for notice in figures["notices"]:
        say(f"Notice: {notice}")


def _paragraphs(figures: dict[str, Any]) -> Iterator[str]:
    from lederr.reports import wording

    sample, wrong, ahead = figures["sample"], figures["wrong_labels"], figures["next_reviews"]
    things = wording.missing_things(figures)
    if sample["drawn"]:
        labels = f"{sample['labels']:,} of {wrong['of'] or 0:,} labels"
        objects = f"{sample['drawn'] - sample['labels']:,} proposed {things}"
        yield f"Sample: {labels} and {objects}; {sample['judged']:,} judged."
    if unverified := figures["unverified"]:
        guess = f"{unverified['wrong_class']:,} of {unverified['of']:,} labels ({unverified['rate']:.1%})"
        yield f"UNVERIFIED: confident learning puts {guess} in another class. The model's own mistakes count too."
        if len(confusions := wording.confusion_table(unverified, _CONFUSIONS_LISTED)) > 1:
            yield wording.aligned(confusions)
    if any(figures["consensus"].values()):
        yield wording.aligned(wording.error_table(figures))
    if len(classes := wording.class_table(figures)) > 1:
        left_out = sum(count["estimate"] is None for count in wrong["by_class"].values())
        yield wording.aligned(classes) + f"\n{left_out} classes have too few verdicts for a rate." * bool(left_out)
    outlook = [
        f"{title}: {wording.count_text(count)}."
        for title, count in (
            ("Wrong labels not yet reviewed", wrong["unreviewed"]),
            (f"Missing {things} not yet reviewed, at least", figures["missing"]["unreviewed"]),
            (f"Errors that the next {ahead['reviews']} reviews should find", ahead),
        )
        if count["estimate"] is not None
    ]
    if outlook:
        yield "\n".join(outlook)
    yield "\n".join(wording.agreement_lines(figures))
    if len(figures["reviewers"]) > 1:
        yield wording.aligned(wording.reviewer_table(figures))
