"""`lederr.estimate`."""

from collections.abc import Sequence
from typing import Any

from lederr.audits.audit import Audit
from lederr.audits.files import FORMAT_VERSION
from lederr.audits.given import GivenPredictions
from lederr.audits.recognition import readable_labels
from lederr.audits.records import is_drawn
from lederr.audits.verdicts import VerdictLog
from lederr.commands.options import PathName, refuse_under_one
from lederr.config import load_config
from lederr.estimates.figures import Figures, estimate_errors
from lederr.estimates.sampling import Population, draw_sample
from lederr.estimates.settings import EstimateSettings
from lederr.estimates.strata import ReviewSample
from lederr.estimates.unverified import confident_estimate
from lederr.fixes.standing import with_context
from lederr.formats import read_predictions
from lederr.structures import Task
from lederr.structures.verdict import with_a_look
from lederr.support.errors import InputError
from lederr.support.workers import Workers

_ENOUGH_FOR_KAPPA = 30


def estimate(
    folder: PathName, *, draw: int | None = None, agree: int | None = None, seed: int = 0, overrides: Sequence[str] = ()
) -> dict[str, Any]:
    """Estimate from an audit's verdicts how many labels are wrong. Returns what `--json` prints.

    `draw` first adds that many labels to the folder's sample, which `review` serves first. A finding is settled when
    `agree` reviewers give one verdict; by default, a majority. What the verdicts cannot carry is None.
    """
    refuse_under_one("--draw", draw)
    refuse_under_one("--agree", agree)
    config = load_config(overrides)
    settings, workers = config.section("estimate", EstimateSettings), config.section("run", Workers)
    audit = Audit(folder, _config=config)
    if draw is not None:
        _draw(audit, draw, settings, seed, workers)
    figures = verified_figures(audit, audit.log(), agree)
    figures["unverified"] = None
    if figures["wrong_labels"]["estimate"] is None:
        try:
            figures["unverified"] = _unverified(audit, settings, seed, workers)
        except InputError as error:
            figures["notices"].append(f"There is no unverified estimate. {error}")
    return figures


def verified_figures(audit: Audit, log: VerdictLog, agree: int | None) -> Figures:
    sample, settings = audit.sample(), audit.config.section("estimate", EstimateSettings)
    votes = {key: said for key, said in audit.votes(log).items() if not is_drawn(key)}
    figures = estimate_errors(audit.ranked, audit.class_names, sample, looked := with_a_look(votes), agree, settings)
    notices = log.notices + _notices(audit, sample, figures)
    if unseen := len(votes) - len(looked):
        notices.append(f"{unseen} findings were judged only in bulk, and count as not reviewed.")
    told = {"task": Task.CLASSES.value} if audit.summary.get("task") == Task.CLASSES else {}
    return {"format_version": FORMAT_VERSION, **told, **figures, "notices": notices}


def _draw(audit: Audit, count: int, settings: EstimateSettings, seed: int, workers: Workers) -> None:
    sample, ranking, dataset = audit.sample(), audit.report.ranking_hash, audit.audited_labels()
    if sample and sample.design.ranking_sha256 != ranking:
        cause = "was drawn from an earlier audit's ranking, so no draw can add to it. Move it away to draw anew."
        raise InputError(audit.sample_path, cause)
    population = Population.of(dataset, audit.ranked, audit.options.min_area, workers)
    sample = sample or population.empty_sample(settings.bands, audit.inputs.labels_sha256, ranking)
    sample = draw_sample(population, sample, count, settings, seed)
    for position, item in enumerate(sample.drawn):
        if item.unflagged:
            [finding] = with_context([item.finding], readable_labels(dataset.entries[item.index]), item.image.shape)
            sample.drawn[position] = item.replace(finding=finding)
    audit.write_sample(sample)


def _unverified(audit: Audit, settings: EstimateSettings, seed: int, workers: Workers) -> Figures | None:
    given, saved = audit.inputs.predictions, audit.saved_predictions()
    if not given and not saved:
        return None
    dataset, options = audit.audited_labels(), audit.options
    reader = GivenPredictions(dataset, audit.path)
    references = [
        read_predictions(path, dataset, options, strict=False, trusted=True)
        if path in saved
        else reader.read(path, options, strict=False)
        for path in given + saved
    ]
    most = settings.confident_images if dataset.task.has_places else settings.confident_whole_images
    return confident_estimate(dataset, references, options.min_area, most, seed, workers)


def _notices(audit: Audit, sample: ReviewSample | None, figures: Figures) -> list[str]:
    notices = []
    waiting = figures["sample"]["drawn"] - figures["sample"]["judged"]
    if sample is None and audit.sample_path.exists():
        notices.append(
            f"The labels have changed since {audit.sample_path.name} was drawn, so it is not used. Draw again."
        )
    elif sample is None:
        notices.append("The top of a ranking cannot tell how many errors there are. Draw a sample with --draw 300.")
    elif figures["wrong_labels"]["estimate"] is None:
        advice = f"{waiting} wait for `lederr review`" if waiting else "draw more"
        notices.append(f"The sample has too few verdicts for an estimate: {advice}.")
    elif waiting:
        notices.append(
            f"{waiting} of the sample are unjudged. That is no bias, unless they were skipped for being hard."
        )
    if sample is not None and sample.design.ranking_sha256 != audit.report.ranking_hash:
        notices.append(
            f"{audit.sample_path.name} is from an earlier audit of these labels: `missing` is about what that proposed."
        )
    if figures["kappa"]["shared"] and figures["kappa"]["cohen"] is None and figures["kappa"]["fleiss"] is None:
        notices.append("There is no kappa: the reviewers share too few findings, or gave one verdict throughout.")
    elif 0 < figures["kappa"]["shared"] < _ENOUGH_FOR_KAPPA:
        notices.append(f"Kappa is rough: it rests on {figures['kappa']['shared']} findings.")
    if figures["orphans"]:
        notices.append(f"{len(figures['orphans'])} judged findings are no longer in the report, and are not counted.")
    return notices
