"""`estimate`: join an audit's findings, its sample and its verdicts into counts and agreement."""

from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from lederr.estimates.agreement import detector_scores, kappas, reviewer_records
from lederr.estimates.intervals import Interval
from lederr.estimates.sampling import unit_class
from lederr.estimates.settings import EstimateSettings
from lederr.estimates.strata import UNFLAGGED_SCORE, ReviewSample, Stratum, band_of
from lederr.estimates.survey import ERROR, WRONG_LABEL, Answer, Survey, Unit
from lederr.formats.text import collector_paused
from lederr.structures import Kind, Ranked
from lederr.structures.ranking import NO_PLACE, FindingTable, Positions, Ranking
from lederr.structures.verdict import Outcome, Verdict, Votes, settle

Figures = dict[str, Any]


@dataclass(frozen=True)
class Review:
    """The judged and the drawn labels and objects, and the top of each stratum, with what the verdicts say."""

    units: list[Unit]  # by falling score
    drawn: list[Unit]  # in the sample's order
    labels: Survey
    missing: Survey

    @classmethod
    @collector_paused()
    def of(
        cls,
        ranking: Ranking,
        names: Sequence[str],
        sample: ReviewSample | None,
        answers: Mapping[str, Answer],
        min_verdicts: int,
        ahead: int = 0,
    ) -> "Review":
        """`ahead` is how many unjudged ones from the top must be among its units."""
        same_label, table = sample.design.same_label if sample else {}, ranking.table

        def identity(item: Ranked) -> Hashable:
            place = item.finding.label and item.finding.label.place
            return same_label.get(item.key, item.key) if place is None else (item.index, place)

        strata = {
            side: sample.design.strata_of(side) if sample else _unsampled(table, names, side) for side in (False, True)
        }
        ranked = [ranking[at] for at in _relevant(table, sample, answers, ahead).tolist()]
        drawn = {identity(one): one for one in sample.drawn} if sample else {}
        groups: dict[Hashable, list[Ranked]] = defaultdict(list)
        for item in [*ranked, *drawn.values()]:
            groups[identity(item)].append(item)

        is_current = sample is None or sample.design.ranking_sha256 == table.hash
        flagged = {item.key for item in ranked}
        scores = np.array(
            [best.finding.score if best.key in flagged else UNFLAGGED_SCORE for best, *_ in groups.values()]
        )
        bands = {side: band_of(scores, [stratum.min_score for stratum in strata[side]]).tolist() for side in strata}
        units = {}
        for number, (label, items) in enumerate(groups.items()):
            missing, stratum = not items[0].finding.label, None
            if label in drawn:
                stratum = drawn[label].stratum
            elif is_current and strata[missing]:
                stratum = strata[missing][bands[missing][number]].name
            given = {answers[item.key] for item in items if item.key in answers}
            answer = next(answer for answer in Answer if answer in given) if given else None
            category = unit_class(items[0].finding.region.category, names)
            units[label] = Unit(missing, category, float(scores[number]), stratum, label in drawn, answer)
        labels, objects = (
            Survey.of(strata[side], [unit for unit in units.values() if unit.missing == side], min_verdicts)
            for side in (False, True)
        )
        return cls(list(units.values()), [units[label] for label in drawn], labels, objects)


def _relevant(table: FindingTable, sample: ReviewSample | None, answered: Collection[str], ahead: int) -> Positions:
    """By falling score: the findings of judged and drawn labels, and more of each stratum than a review has reached.

    The rest only count towards their stratum's size.
    """
    drawn, same_label = (sample.drawn, sample.design.same_label) if sample else ([], {})
    keys = {*answered, *(one.key for one in drawn)}
    chosen = np.zeros(len(table), bool)
    chosen[table.positions(keys | {same_label[key] for key in keys & same_label.keys()})] = True
    labels = np.where(table.places == NO_PLACE, -1, (table.images.astype(np.int64) << 32) + table.places)
    places = [(one.index << 32) + place for one in drawn if (place := one.finding.region.place) is not None]
    chosen |= np.isin(labels, np.append(labels[chosen & (labels >= 0)], np.array(places, np.int64)))

    order = table.by_score()
    is_best, placed = np.ones(len(table), bool), order[labels[order] >= 0]
    is_best[placed] = is_best[table.positions(same_label)] = False
    is_best[placed[np.unique(labels[placed], return_index=True)[1]]] = True
    is_missing = table.of_kind(Kind.MISSING)
    for side in (False, True):
        best = order[(is_best & (is_missing == side))[order]]
        floors = [stratum.min_score for stratum in sample.design.strata_of(side)] if sample else []
        for start in [0, *np.searchsorted(-table.scores[best], np.negative(floors), "right").tolist()]:
            chosen[best[start : start + 2 * len(keys) + ahead + 1]] = True
    return order[chosen[order]]


def _unsampled(table: FindingTable, names: Sequence[str], missing: bool) -> list[Stratum]:
    """Without a sample the labels are unknown, but the report lists every proposed object: all can be reviewed."""
    classes, known = Counter[str](), set(names)
    for variety, count in table.counts.items():
        if missing and variety.kind == Kind.MISSING:
            classes[variety.suggested if variety.suggested in known else "void"] += count
    return [Stratum("missing", True, -np.inf, classes)] if classes else []


def answer_of(outcome: Outcome, kind: Kind | None) -> Answer:
    """`kind` is the finding's, or None for a label that nothing flagged."""
    if outcome.verdict in (None, Verdict.UNSURE):
        return Answer.UNSETTLED
    if outcome.verdict in (Verdict.REJECT, Verdict.BOTH):
        return Answer.RIGHT if outcome.verdict is Verdict.REJECT else Answer.BOTH
    if kind in (Kind.MISSING, Kind.WRONG_CLASS) or (kind and outcome.verdict is Verdict.ACCEPT):
        return Answer(kind.value)
    if outcome.edit is None:
        return Answer.UNSPECIFIED
    return Answer.WRONG_CLASS if outcome.edit.category is not None else Answer.MISPLACED


def estimate_errors(
    ranked: Ranking,
    names: Sequence[str],
    sample: ReviewSample | None,
    verdicts: Mapping[str, Votes],
    agree: int | None,
    settings: EstimateSettings,
) -> Figures:
    """All that `estimate --json` prints but `unverified` and the notices. docs/estimates.md explains each field."""
    kinds: dict[str, Kind | None] = {
        ranked[at].key: ranked[at].finding.kind for at in ranked.table.positions(verdicts).tolist()
    }
    kinds |= {one.key: None if one.unflagged else one.finding.kind for one in sample.drawn} if sample else {}
    outcomes = {key: settle(votes.values(), agree) for key, votes in verdicts.items() if key in kinds}
    votes = [{name: str(line.verdict) for name, line in verdicts[key].items()} for key in outcomes]
    # One that still waits for its reviewers is unjudged. To count it as right would pull the estimate down.
    answers = {
        key: answer_of(outcome, kinds[key]) for key, outcome in outcomes.items() if len(verdicts[key]) >= (agree or 1)
    }
    review = Review.of(ranked, names, sample, answers, settings.min_verdicts, settings.next_reviews)
    consensus = Counter(outcome.verdict for outcome in outcomes.values())
    queue = [unit for unit in review.drawn + [unit for unit in review.units if not unit.drawn] if not unit.answer]
    return {
        "agree": agree,
        "sample": {
            "drawn": len(review.drawn),
            "labels": sum(not unit.missing for unit in review.drawn),
            "judged": sum(unit.answer is not None for unit in review.drawn),
        },
        "wrong_labels": _errors(review.labels, WRONG_LABEL)
        | {"by_kind": {kind.value: _count(review.labels, [kind]) for kind in WRONG_LABEL}},
        "missing": _errors(review.missing, [Answer.MISSING]) | {"lower_bound": True},
        "next_reviews": _look_ahead(review, queue[: settings.next_reviews]),
        "consensus": {verdict.value: consensus[verdict] for verdict in Verdict} | {"no_agreement": consensus[None]},
        "kappa": kappas(votes),
        "reviewers": reviewer_records(votes),
        "detector": _detector(review, settings),
        "orphans": sorted(set(verdicts) - set(kinds)),
    }


def _fields(interval: Interval | None) -> Figures:
    return interval._asdict() if interval else dict.fromkeys(Interval._fields)


def _count(survey: Survey, answers: Collection[Answer], category: str | None = None) -> Figures:
    total, size = survey.total(answers, category), survey.size(category)
    rate = total and Interval(*(value / size for value in total))
    return _fields(total) | {
        "rate": _fields(rate),
        "of": size or None,
        "confirmed": survey.confirmed(answers, category),
    }


def _errors(survey: Survey, answers: Collection[Answer]) -> Figures:
    total, confirmed = survey.total(answers), survey.confirmed(answers)
    return _count(survey, answers) | {
        "unreviewed": _fields(total and Interval(*(value - confirmed for value in total))),
        "both": _count(survey, [Answer.BOTH]),
        "unsettled": _count(survey, [Answer.UNSETTLED]),
        "by_class": {name: _count(survey, answers, name) for name in survey.classes()},
    }


def _look_ahead(review: Review, queue: Sequence[Unit]) -> Figures:
    """The errors among the next findings that `review` serves."""
    return {"reviews": len(queue)} | _fields(review.labels.joined(review.missing).expected(queue, ERROR))


def _detector(review: Review, settings: EstimateSettings) -> Figures:
    def scores(weighted: Sequence[tuple[Unit, float]]) -> Figures:
        weighted = [(unit, weight) for unit, weight in weighted if unit.answer is not Answer.UNSETTLED]
        wrong = [unit.answer in ERROR for unit, _ in weighted]
        flagged = [unit.score >= settings.threshold for unit, _ in weighted]
        return detector_scores(wrong, flagged, settings.min_verdicts, [weight for _, weight in weighted])

    return {
        "threshold": settings.threshold,
        "among_judged": scores([(unit, 1) for unit in review.units if unit.answer]),
        "all_labels": scores(review.labels.weighted() if review.labels.total(WRONG_LABEL) else []),
    }
