"""Simulated reviews of one case, through `lederr.Audit`."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from lederr.audits.audit import Audit
from lederr.audits.queue import FORECAST_REVIEWS
from lederr.audits.settings import AuditSettings
from lederr.audits.writing import Provenance, write_audit
from lederr.benchmarks.accuracy import covered, findings_of
from lederr.benchmarks.cases import Case, Errors
from lederr.benchmarks.scoring import Scored, matches_of
from lederr.detectors.choice import DEFAULT
from lederr.evaluation.leaderboard import Figures
from lederr.structures import Dataset
from lederr.structures.finding import by_image
from lederr.structures.verdict import Judgement, Verdict
from lederr.support.seeds import generator
from lederr.support.workers import Workers

_BUDGETS = (100, 200, 500)
_FORECAST_AFTER = 200
_AT_A_TIME = 10
_SLIPS = {"learned": 0.0, "learned, 1 verdict in 10 wrong": 0.1}
_REVIEWER = "simulated"


def review_rows(
    dataset: Dataset, errors: Errors, case: Case, settings: AuditSettings, workers: Workers, seed: int
) -> Iterator[tuple[str, Scored]]:
    dataset, errors = covered(dataset, errors)
    findings, columns = findings_of(DEFAULT, dataset, settings, workers, seed)
    provenance = Provenance("audit", DEFAULT, seed, vars(settings), columns=columns, scores_are_chances=True)
    with TemporaryDirectory() as folder:
        audit = write_audit(Path(folder), dataset, findings, provenance, 0)
        is_real = _truths(audit, dataset, errors, case)
        for name, slips in _SLIPS.items():
            yield name, _reviewed(audit, is_real, slips, seed)
        yield "fixed order", _scored(list(is_real.values()), {})


def _truths(audit: Audit, dataset: Dataset, errors: Errors, case: Case) -> dict[str, bool]:
    """In the audit's order, and without the findings that the case counts neither way."""
    ranked = list(audit.ranked)
    findings = [found for _, found in by_image([entry.image for entry in dataset.entries], ranked)]
    met = {id(match.finding): match.error is not None for match in matches_of(dataset, errors, case, findings)[1]}
    return {item.key: met[id(item.finding)] for item in ranked if id(item.finding) in met}


def _reviewed(audit: Audit, is_real: dict[str, bool], slips: float, seed: int) -> Scored:
    audit.log_path.unlink(missing_ok=True)
    audit.append([Judgement(one.key, _REVIEWER, Verdict.UNSURE) for one in audit.ranked if one.key not in is_real])
    random, figures = generator("slips", seed), Figures()
    hits: list[bool] = []
    while len(hits) < max(_BUDGETS) and (batch := audit.next(_AT_A_TIME, reviewer=_REVIEWER)):
        if len(hits) == _FORECAST_AFTER:
            forecast = audit.waiting(audit.votes(audit.log()), _REVIEWER).forecast
            left = sum(is_real.values()) - sum(hits)
            figures = {"forecast": forecast.in_reviews, "said to remain": forecast.remaining, "remain": left}
        for finding in batch:
            hits.append(is_real[finding["key"]])
            audit.judge(
                finding["key"], "accept" if hits[-1] != (random.random() < slips) else "reject", reviewer=_REVIEWER
            )
    if figures:
        figures["met then"] = sum(hits[_FORECAST_AFTER : _FORECAST_AFTER + FORECAST_REVIEWS])
    return _scored(hits, figures)


def _scored(hits: list[bool], more: Figures) -> Scored:
    row: Figures = {f"in {budget}": sum(hits[:budget]) for budget in _BUDGETS}
    return Scored(row | dict.fromkeys(("forecast", "met then", "said to remain", "remain")) | more, hits)
