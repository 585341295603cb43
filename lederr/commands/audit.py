"""`lederr.audit`."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from lederr.audits.audit import Audit
from lederr.audits.carrying import settled_findings
from lederr.audits.draft import Draft
from lederr.audits.files import CASCADE_RUNS, MODELS
from lederr.audits.gate import Gate, checked_gate, refuse_foreign_files
from lederr.audits.given import GivenPredictions
from lederr.audits.settings import AuditSettings
from lederr.audits.writing import Provenance, open_for_writing, scribe_of, write_draft
from lederr.commands.drafting import Auditor, make_draft, revise
from lederr.commands.options import Model, Names, PathName, data_options, optional_path, references_in
from lederr.commands.report import Report, report_of
from lederr.config import load_config
from lederr.detectors.agreement import measure_agreement
from lederr.detectors.candidates import Scope
from lederr.detectors.choice import (
    CASCADE,
    DEFAULT,
    Maker,
    is_trained_run,
    named_detector,
    trained_run,
    whole_image_detector,
)
from lederr.detectors.rules.detector import Rules
from lederr.detectors.run import Finder, refuse_if_unaudited, sampling_order
from lederr.formats import read_labels
from lederr.formats.faults import some
from lederr.formats.memory import labels_from_memory
from lederr.formats.whole.given import each_model, with_implied_task, with_scored_classes
from lederr.references.gathering import NONE, SECOND_OPINIONS, JointReference, Reference, gather_predictions
from lederr.references.outlining import wants_outlines, with_outlines
from lederr.references.voting.opinion import TRIAL_IMAGES
from lederr.reports.notebook import FINDINGS_SHOWN
from lederr.structures import Dataset, Predictions, Task
from lederr.support.errors import InputError
from lederr.support.files import refuse_overlap
from lederr.support.locks import sole_writer
from lederr.support.shards import Shards, fingerprint
from lederr.support.workers import Workers

_FINDINGS_FOR_AN_OUTLINE = 20  # not every fix draws a shape
_MANY_IMAGES = {Task.BOXES: 2000, Task.INSTANCES: 1000, Task.SEMANTIC: 100, Task.CLASSES: 50_000}


def audit(
    labels: Any,
    *,
    out: PathName | None = None,
    images: PathName | None = None,
    predictions: Any = None,
    reference: Model | Sequence[Model] = (),
    detector: PathName = "regions",
    cluster: str | None = None,
    task: str | None = None,
    classes: PathName | None = None,
    ignore: int | None = None,
    only: Names | None = None,
    seed: int = 0,
    fail_on: float | None = None,
    overrides: Sequence[str] = (),
) -> Report:
    """Rank the suspected errors in `labels`. Without `out`, nothing is left on disk.

    `labels` is a path, a COCO dataset as a dict, or label maps as arrays (a list, or a dict by name). `predictions`
    is a path, a COCO results list, or class or probability maps in the same way; or a list of paths or of results
    lists, which then vote. `reference` is a model's name or file, or a function from an (H, W, 3) RGB array to its
    detections or its class map; "none" finds only what the labels give away. Bad input raises `InputError`.

    With `fail_on`, `summary["gate"]["passed"]` is false while a finding of that score or more has no settled `reject`
    or `both`.
    """
    config = load_config(overrides)
    options = with_implied_task(data_options(config, task, classes, ignore, only), labels, predictions)
    settings = replace(config.section("", AuditSettings), data=options)
    gate = None if fail_on is None else checked_gate(fail_on, settings.report)
    workers = config.section("run", Workers, cluster=cluster)
    image_folder, sources, references = optional_path(images), _each_reference(predictions), references_in(reference)
    paths = [Path(source) for source in sources if _is_path(source)]
    if out is not None:
        refuse_overlap(Path(out), image_folder, Path(labels) if _is_path(labels) else None, *paths)
        open_for_writing(Path(out), "audit")
        if gate:
            refuse_foreign_files(Path(out))
    workers.check()

    if _is_path(labels):
        dataset = read_labels(Path(labels), options, image_folder)
    else:
        dataset = labels_from_memory(labels, options, image_folder)
    if dataset.task is Task.CLASSES:
        sources = each_model(predictions, dataset)
        dataset = with_scored_classes(dataset, sources, options)
    if len(dataset.entries) >= _MANY_IMAGES[dataset.task]:
        workers = workers.eager(__name__, *["lederr.detectors.regions.detector"] * (detector == DEFAULT))
    strict = len(sources) + len(references) == 1
    reader = GivenPredictions(dataset, optional_path(out))
    given = [reader.read(source, options, strict) for source in sources]
    with ExitStack() as stack:
        if out is None:
            settings = replace(settings, report=replace(settings.report, top=min(settings.report.top, FINDINGS_SHOWN)))
        folder = Path(stack.enter_context(TemporaryDirectory()) if out is None else out)
        stack.enter_context(sole_writer(folder))
        provenance = Provenance("audit", str(detector), seed, vars(settings), image_folder, paths)
        is_kept = out is not None
        written = _run(
            dataset, given, references, open_for_writing(folder, "audit"), settings, provenance, workers, is_kept, gate
        )
        if is_kept:
            reader.keep(written)
        return report_of(written, is_kept)


def _is_path(value: Any) -> bool:
    return isinstance(value, str | PathLike)


def _each_reference(predictions: Any) -> list[Any]:
    if isinstance(predictions, list | tuple) and predictions:
        first = predictions[0]
        if any(map(_is_path, predictions)) or (isinstance(first, list) and first and isinstance(first[0], dict)):
            return list(predictions)
    return [] if predictions is None else [predictions]


def _run(
    dataset: Dataset,
    given: Sequence[Predictions],
    references: Sequence[Reference],
    earlier: Audit,
    settings: AuditSettings,
    provenance: Provenance,
    workers: Workers,
    is_kept: bool,
    gate: Gate | None,
) -> Audit:
    source, has_images = dataset.path or "labels", any(entry.image.path for entry in dataset.entries)
    name, seed, least = provenance.detector, provenance.seed, settings.report.min_score
    is_whole = dataset.task is Task.CLASSES
    make: Maker = whole_image_detector(name, settings, least) if is_whole else Rules
    trained = trained_run(name) if is_trained_run(name) else None
    is_alone = NONE in references
    if is_alone and (name != DEFAULT or not settings.rules.enabled):
        raise InputError(f"--reference {NONE}", "leaves only the rules: omit --detector and rules.enabled=false")
    if not has_images and not given and not is_alone:
        remedy = f"pass --predictions, or --images; or --reference {NONE} for what the labels alone give away"
        raise InputError(source, f"there is nothing to compare these labels with: {remedy}")
    if not has_images and (trained.needs_images if trained else name == CASCADE):
        raise InputError(source, f"the detector {'in ' * bool(trained)}{name} needs the images: pass --images")
    if is_alone:
        make = Rules
    elif not trained and not is_whole:
        make = named_detector(
            name, settings, earlier.path / CASCADE_RUNS, least, seed, earlier.path / MODELS if is_kept else None
        )

    # The default `self` may be joined by a pretrained model.
    may_vote = len(given) + len(references) > 1 or not (given or any(one not in SECOND_OPINIONS for one in references))
    verdicts = settled_findings(earlier, dataset, settings.data.min_area) if may_vote else None
    joint = gather_predictions(
        dataset, given, provenance.predictions, references, earlier.predictions_path, settings.reference,
        settings.voting, settings.data, workers, seed, verdicts,
    )  # fmt: skip
    dataset = dataset.with_predictions(joint.predictions)
    scope = Scope.of(dataset, settings.data.min_area)
    detector = trained or make(scope)
    shards = None if is_alone else _shards(earlier, dataset, given, joint, provenance)
    order = sampling_order(dataset, seed, workers)
    finder = Finder.fit(dataset, detector, least, order, workers)
    provenance = replace(
        provenance,
        references=joint.weights,
        saved_predictions=joint.saved,
        columns=detector.columns,
        labels_alone=is_alone,
        scores_are_chances=getattr(detector, "scores_are_chances", False),
    )
    auditor = Auditor(finder, scribe_of(dataset, provenance), joint.has_soft_labels and not is_whole)
    draft, faults, withheld = make_draft(dataset, auditor, workers, shards)
    refuse_if_unaudited(dataset, order, faults)
    if is_alone:
        agreement, limits = None, [_limits_alone(dataset.task, has_images)]
    else:
        agreement, advice = measure_agreement(dataset, joint.from_elsewhere, scope.min_area, order, workers)
        limits = [*_limits(dataset, scope), *advice]
    notices = [*dataset.notices, *limits, *detector.notices, *withheld]
    _ask_about_the_top(draft, dataset, joint, name in (DEFAULT, CASCADE) and not is_alone and not trained, notices)
    all_faults = [*dataset.faults, *dict.fromkeys(faults.values())]
    dataset = replace(dataset, faults=all_faults, notices=list(dict.fromkeys(notices)))
    gate = gate and replace(gate, unread=faults, needs_predictions=not is_alone)
    provenance = replace(provenance, agreement=agreement)
    written = write_draft(earlier.path, dataset, draft, provenance, settings.report.top, gate, is_kept)
    if shards:
        shards.clear()
    return written


def _ask_about_the_top(
    draft: Draft, dataset: Dataset, joint: JointReference, is_ours: bool, notices: list[str]
) -> None:
    """SigLIP and a chat model vote on the top findings, and SAM outlines the top fixes."""
    for voter in joint.crop_voters(dataset, notices):
        images = draft.leading_images(2 * voter.top).union(joint.order[:TRIAL_IMAGES])
        revise(draft, dataset, images, partial(joint.with_opinion, voter, dataset))
    if wants_outlines(dataset, joint.settings, is_ours) and any(entry.image.path for entry in dataset.entries):
        images = draft.leading_images(_FINDINGS_FOR_AN_OUTLINE * joint.settings.sam.top)
        revise(
            draft, dataset, images, lambda findings: with_outlines(dataset, findings, joint.settings, is_ours, notices)
        )


def _shards(
    audit: Audit, dataset: Dataset, given: Sequence[Predictions], joint: JointReference, how: Provenance
) -> Shards | None:
    """Where finished batches are kept. What came from memory has no fingerprint, so it starts afresh."""
    if dataset.path is None or len(given) > len(how.predictions):
        return None
    pixels = [entry.image.path for entry in dataset.entries]
    inputs = [*dataset.files, *how.predictions, audit.predictions_path, Path(how.detector), *pixels]
    return Shards(audit.shards_path, fingerprint([how.settings, how.seed, joint.weights], inputs))


def _limits(dataset: Dataset, scope: Scope) -> list[str]:
    """What the reference could not judge."""
    notices = []
    if dataset.task is Task.INSTANCES and not scope.by_mask:
        notices.append("The predictions are boxes, so the labels were compared with them by box.")
    if unknown := [name for index, name in enumerate(dataset.classes.names) if index not in scope.covered]:
        notices.append(f"The reference does not predict {some(unknown, 8)}, so labels of these were not judged by it.")
    return notices


def _limits_alone(task: Task, has_images: bool) -> str:
    unseen = "Missing labels, wrong classes and wrong places need --predictions, or --images without --reference none."
    if task is Task.CLASSES:
        sought = "copies of a picture were compared" if has_images else "repeated labels were sought"
        return f"No model was used, so only {sought}. Other errors need --predictions, or --images and a reference."
    if task is not Task.SEMANTIC:
        copies = "" if has_images else " With --images, copies of one image are compared too."
        return f"No model was used, so only repeated labels and odd shapes were sought.{copies} {unseen}"
    if has_images:
        return f"No model was used, so label maps were only compared where two images are the same file. {unseen}"
    return f"Nothing was judged: without a model, label maps are only compared between copies of an image. {unseen}"
