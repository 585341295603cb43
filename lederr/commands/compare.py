"""`lederr.compare`."""

from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

from lederr.audits.audit import Audit, audit_around, audits_behind
from lederr.audits.files import FORMAT_VERSION
from lederr.audits.given import GivenPredictions
from lederr.commands.options import Names, PathName, data_options, optional_path
from lederr.config import load_config
from lederr.evaluation.comparison import CompareSettings, run_compare, with_classes_of
from lederr.formats import read_labels
from lederr.formats.whole.given import with_implied_task, with_scored_classes
from lederr.support.errors import InputError
from lederr.support.files import content_hash, refuse_overlap
from lederr.support.workers import Workers

_PLOT_SUFFIXES = (".png", ".svg", ".pdf")


def compare(
    original: PathName,
    corrected: PathName,
    predictions: PathName | Sequence[PathName],
    *,
    plot: PathName | None = None,
    audit: PathName | None = None,
    task: str | None = None,
    classes: PathName | None = None,
    ignore: int | None = None,
    only: Names | None = None,
    seed: int = 0,
    overrides: Sequence[str] = (),
) -> dict[str, Any]:
    """Score each model's `predictions` on both sets of labels. Returns what `--json` prints.

    `plot` names a picture to write. `audit` is the folder that the corrections came from, where `fix` did not make
    them: a model that served as its reference gets a warning.
    """
    paths = [Path(path) for path in ([predictions] if isinstance(predictions, str | PathLike) else predictions)]
    if not paths:
        raise InputError("compare", "needs the predictions of one model or more")
    if plot is not None:
        refuse_overlap(Path(plot), Path(original), Path(corrected), *paths)
        if Path(plot).suffix.lower() not in _PLOT_SUFFIXES:
            raise InputError(Path(plot), f"a plot's name ends in one of {', '.join(_PLOT_SUFFIXES)}")
    config = load_config(overrides)
    options, settings = data_options(config, task, classes, ignore, only), config.section("compare", CompareSettings)
    options = with_implied_task(options, original, paths[0])
    after = read_labels(Path(corrected), options)
    before = with_scored_classes(with_classes_of(read_labels(Path(original), options), after), paths, options)
    references = _served_as_reference(paths, Path(corrected), optional_path(audit))

    # As pycocotools has it: boxes stay as they are, and a model that skipped an image has missed its objects.
    as_given = replace(options, unpredicted="skip")
    given = GivenPredictions(before)
    models = [given.read(path, as_given, strict=False, clip=False) for path in paths]
    stems = [model.name for model in models]
    models = [
        replace(model, name=str(path)) if stems.count(model.name) > 1 else model
        for model, path in zip(models, paths, strict=True)
    ]
    figures = {"format_version": FORMAT_VERSION} | run_compare(
        before, after, models, references, settings, seed, config.section("run", Workers)
    )
    if plot is not None:
        from lederr.reports.compare_plot import write_plot

        write_plot(Path(plot), figures)
    return figures


def _served_as_reference(predictions: Sequence[Path], corrected: Path, audit: Path | None) -> list[bool]:
    """Whether each one's content served `audit`, the audit behind `corrected`, or an audit that it lies in."""
    folders = [*filter(None, [audit]), *(folder for path in predictions for folder in audit_around(path))]
    folders += audits_behind(corrected)
    hashes = {sha256 for folder in folders for sha256 in Audit(folder).reference_hashes()}
    return [bool(hashes) and content_hash(path) in hashes for path in predictions]
