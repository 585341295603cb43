"""`lederr.inject`."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from lederr.audits.audit import Audit
from lederr.audits.settings import ReportSettings
from lederr.audits.writing import Provenance, begin_writing, open_for_writing, write_audit
from lederr.commands.options import Names, PathName, data_options, optional_path
from lederr.commands.report import Report, report_of
from lederr.config import load_config
from lederr.formats import is_exclusive, names_after, output_in, read_labels, write_labels
from lederr.formats.faults import counted
from lederr.formats.options import DataOptions
from lederr.formats.reading import Changes
from lederr.noise import NoiseSettings, learn_priors
from lederr.noise import inject as inject_errors
from lederr.noise.apart import kept_apart
from lederr.noise.whole import with_flips_only
from lederr.structures import Classes, Dataset, Entry, Finding, Layer, Predictions, Region, Sample, Task
from lederr.structures.boxes import box_array
from lederr.structures.dataset import load_readable
from lederr.structures.whole import class_scores, has_one_label_each
from lederr.support.files import refuse_overlap
from lederr.support.progress import track
from lederr.support.seeds import stable_hash

_IMAGES_FOR_PRIORS = 500


def inject(
    labels: PathName,
    *,
    out: PathName,
    rate: float | None = None,
    copy: int = 0,
    images: PathName | None = None,
    task: str | None = None,
    classes: PathName | None = None,
    ignore: int | None = None,
    only: Names | None = None,
    seed: int = 0,
    overrides: Sequence[str] = (),
) -> Report:
    """Write `labels` with injected errors to `out/labels`, and the errors to `out/errors.json`.

    Each `copy` has errors of its own.
    """
    config = load_config(overrides)
    options = data_options(config, task, classes, ignore, only)
    noise = config.section("noise", NoiseSettings, rate=rate)
    labels, out, image_folder = Path(labels), Path(out), optional_path(images)
    refuse_overlap(out, labels, image_folder)
    earlier = open_for_writing(out, "inject")
    refuse_overlap(labels, earlier.noisy_labels_path)
    dataset = read_labels(labels, options, image_folder)
    if not dataset.task.has_places and _has_one_label_each(dataset):
        noise = with_flips_only(noise)
    provenance = Provenance("inject", "none", seed, {"data": options, "noise": noise, "copy": copy}, image_folder)
    top = config.section("report", ReportSettings).top
    return report_of(_run(dataset, earlier, noise, options, provenance, copy, top))


def _some_samples(dataset: Dataset) -> Iterable[Sample]:
    return load_readable(sorted(dataset.entries, key=lambda entry: stable_hash(entry.image.stem))[:_IMAGES_FOR_PRIORS])


def _has_one_label_each(dataset: Dataset) -> bool:
    return has_one_label_each(class_scores([one.labels for one in _some_samples(dataset)], len(dataset.classes)))


def _run(
    dataset: Dataset,
    earlier: Audit,
    noise: NoiseSettings,
    options: DataOptions,
    provenance: Provenance,
    copy: int,
    top: int,
) -> Audit:
    priors = learn_priors(_some_samples(dataset), dataset.classes) if noise.realistic else None
    errors: dict[int, list[Finding]] = {}
    faults, notices = list(dataset.faults), list(dataset.notices)
    exclusive, taken_back = dataset.task is Task.INSTANCES and is_exclusive(dataset), 0

    def corrupted() -> Iterator[tuple[Entry, Layer]]:
        nonlocal taken_back
        for index, entry in enumerate(track(dataset.entries, "Injecting errors", len(dataset.entries))):
            for sample in load_readable([entry], faults):
                noisy, found = inject_errors(
                    sample, dataset.task, dataset.classes, noise, provenance.seed, copy, priors
                )
                labels, kept = kept_apart(sample, noisy.labels, found) if exclusive and found else (noisy.labels, found)
                taken_back += len(found) - len(kept)
                if kept:
                    errors[index] = kept
                    yield entry, labels

    begin_writing(earlier.path, provenance.command)
    changes: Changes = corrupted()
    renamed = {} if dataset.task.has_places else names_after(dataset, changes := list(changes))
    written = write_labels(dataset, changes, output_in(dataset, earlier.noisy_labels_path), disguise=True)
    if taken_back:
        notices.append(
            f"Left out {counted(taken_back, 'error')} that would have covered other labels: "
            "in this format, a pixel belongs to one object only."
        )

    # The report speaks of the noisy labels as they are on disk, so that `fix` finds each one again.
    noisy = read_labels(
        written, replace(options, task=dataset.task), provenance.images, [one.image for one in dataset.entries]
    )
    classes = noisy.classes.extended(dataset.classes.names)
    pairs = _paired(dataset, noisy, renamed)
    findings = [_as_written(errors[at], entry, dataset, classes) if at in errors else [] for at, entry in pairs]
    noisy = replace(noisy, entries=[entry for _, entry in pairs], classes=classes, faults=faults, notices=notices)
    # The report pictures the clean labels where an audit pictures the prediction.
    layers = [dataset.entries[at].labels for at, _ in pairs]
    noisy = noisy.with_predictions(Predictions("the clean labels", layers, dataset.classes.things, True))
    return write_audit(earlier.path, noisy, findings, provenance, top)


def _paired(clean: Dataset, noisy: Dataset, renamed: Mapping[str, str | None]) -> list[tuple[int, Entry]]:
    """Each clean entry's position, with its noisy one. Whole images come in the order that they are read in now."""
    if clean.task.has_places:
        entries = {(entry.image.stem, entry.image.id): entry for entry in noisy.entries}
        return [(at, entries[entry.image.stem, entry.image.id]) for at, entry in enumerate(clean.entries)]
    positions = {renamed.get(entry.image.name, entry.image.name): at for at, entry in enumerate(clean.entries)}
    return [(positions[entry.image.name], entry) for entry in noisy.entries if entry.image.name in positions]


def _as_written(findings: Sequence[Finding], entry: Entry, clean: Dataset, classes: Classes) -> list[Finding]:
    """The findings with the class indices, ids, places and rounding that the written labels have."""
    indices = {index: classes.names.index(name) for index, name in enumerate(clean.classes.names)}

    def renumbered(region: Region) -> Region:
        return region.replace(category=indices.get(region.category, region.category))

    unclaimed = [] if clean.task is Task.SEMANTIC else list(entry.labels.load().regions)
    written = []
    for finding in findings:
        region = renumbered(finding.region)
        if finding.label and clean.task is not Task.SEMANTIC:
            alike = [label for label in unclaimed if label.category == region.category]
            if not alike:
                continue  # its format could not hold it: a sliver of a polygon, say
            region = alike[np.abs(box_array(alike) - region.box).sum(1).argmin()]
            unclaimed.remove(region)
        suggested = finding.suggested if finding.suggested is None else indices.get(finding.suggested)
        added, paint = tuple(map(renumbered, finding.added)), tuple(map(renumbered, finding.paint))
        written.append(finding.replace(region=region, suggested=suggested, added=added, paint=paint))
    return written
