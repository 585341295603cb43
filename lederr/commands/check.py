"""`lederr.check`."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from lederr.audits.files import FORMAT_VERSION
from lederr.audits.given import GivenPredictions
from lederr.commands.options import Names, PathName, data_options, optional_path
from lederr.config import load_config
from lederr.detectors.rules.repeats import repeat_notices
from lederr.formats import read_labels
from lederr.formats.checks import inspect_entries, needs_decoding
from lederr.formats.faults import group_faults, printable
from lederr.formats.whole.given import with_implied_task, with_scored_classes
from lederr.support.workers import Workers

_BATCH = 32


def check(
    labels: PathName,
    *,
    images: PathName | None = None,
    predictions: PathName | None = None,
    task: str | None = None,
    classes: PathName | None = None,
    ignore: int | None = None,
    only: Names | None = None,
    overrides: Sequence[str] = (),
) -> dict[str, Any]:
    """Read every file of a dataset, and return its counts, its `faults` grouped by cause, and `notices`.

    Raises InputError for labels that cannot be read at all, and for predictions that do not line up with them.
    """
    config = load_config(overrides)
    options = with_implied_task(data_options(config, task, classes, ignore, only), labels, predictions)
    workers = config.section("run", Workers)
    dataset = read_labels(Path(labels), options, optional_path(images))
    if predictions:
        dataset = with_scored_classes(dataset, [predictions], options)
        dataset = dataset.with_predictions(GivenPredictions(dataset).read(predictions, options))
    entries = dataset.entries
    if any(map(needs_decoding, entries)):
        inspections = list(workers.map(inspect_entries, entries, "Checking files", _BATCH))
    else:
        inspections = [inspect_entries(entries)]
    counts: Counter[int] = Counter()
    for inspection in inspections:
        counts.update(inspection.labels)
    faults = [*dataset.faults, *(fault for inspection in inspections for fault in inspection.faults)]
    model = dataset.predictions
    return {
        "format_version": FORMAT_VERSION,
        "format": dataset.format,
        "task": str(dataset.task),
        "images": len(entries),
        "images_found": sum(entry.image.path is not None for entry in entries),
        "annotations": counts.total(),
        "classes": {name: counts[category] for category, name in enumerate(dataset.classes.names)},
        "predictions": model
        and {
            "images": sum(layer is not None for layer in model.layers),
            "classes": len(model.covered),
            "outlines": model.has_outlines,
        },
        "faults": group_faults(faults),
        "notices": [printable(notice) for notice in [*dataset.notices, *repeat_notices(dataset, workers)]],
    }
