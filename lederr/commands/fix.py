"""`lederr.fix`."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from lederr.audits.audit import Audit
from lederr.audits.files import FORMAT_VERSION
from lederr.audits.fixing import Fixer, Unreviewed
from lederr.audits.given import given_by_order
from lederr.audits.inputs import labels_hash
from lederr.audits.report_page import refresh_report
from lederr.commands.options import Names, PathName, names_in, refuse_under_one
from lederr.config import load_config
from lederr.fixes.output import FixOutput, log_path
from lederr.formats import keeps_order, output_in, write_labels
from lederr.formats.classes import classes_named
from lederr.formats.faults import some
from lederr.formats.reading import Changes
from lederr.review.settings import ReviewSettings
from lederr.structures import Dataset, Kind
from lederr.support.errors import InputError
from lederr.support.files import write_json
from lederr.support.progress import say


def fix(
    folder: PathName,
    *,
    out: PathName,
    agree: int | None = None,
    min_score: float | None = None,
    kinds: Names | None = None,
    only: Names | None = None,
    overrides: Sequence[str] = (),
) -> dict[str, Any]:
    """Write the labels of an audit's `folder` to `out`, in their own format, with the accepted fixes made.

    A finding is accepted when `agree` reviewers accept it; by default, a majority of those who judged it. Findings
    that nobody judged are applied too if they reach `min_score`, are of one of the `kinds`, and have a class of
    `only` as given or as suggested. Returns the change log, also written beside `out`.
    """
    refuse_under_one("--agree", agree)
    if min_score is not None and not 0 <= min_score <= 1:
        raise InputError("--min-score", f"must lie between 0 and 1, not {min_score}")
    config = load_config(overrides)
    audit = Audit(folder, _config=config)
    unreviewed = _unreviewed(audit, min_score, names_in(kinds), names_in(only))
    dataset, verdicts = audit.read_labels(), audit.log()
    output = _checked_output(audit, dataset, Path(out))
    for notice in verdicts.notices:
        say(notice)
    if not audit.has_audited(dataset):
        say(f"Notice: {dataset.path} has changed since the audit. Each fix is made where its own label has not.")
    # Before the next log replaces the last, which may be all that tells a removed label from its twin.
    claims = audit.claims(verdicts)
    for claim in claims:
        claim.seen = {key: seen for key, seen in claim.seen.items() if audit.has_followed(key)}
    audit.keep_claims([claim for claim in claims if claim.seen])
    fixer = Fixer(audit, dataset, config.section("review", ReviewSettings).same_object_iou)
    changed: Changes = fixer.changed(verdicts, agree, unreviewed)
    nameless = [] if dataset.task.has_places else given_by_order(audit)
    is_shifted = nameless and not keeps_order(dataset, changed := list(changed))
    with output.drafted() as draft:
        entrance = write_labels(dataset, changed, draft).relative_to(draft)
    if is_shifted:
        say(
            f"Notice: the predictions {some(map(repr, nameless))} name no images, and their rows no longer fit the "
            f"corrected labels' order. An audit into {audit.path} follows the images; for any other use, predict anew."
        )
    applied = Counter(change["kind"] for change in fixer.changes)
    log = {
        "format_version": FORMAT_VERSION,
        "labels": {"path": str(dataset.path), "sha256": labels_hash(dataset)},
        "corrected": {"path": str(output.path.absolute() / entrance), "sha256": output.sha256},
        "log": str(log_path(output.path).absolute()),
        "audit": str(audit.path.absolute()),
        "agree": agree,
        **asdict(unreviewed),
        "skipped_lines": verdicts.notices,
        "counts": {
            "applied": len(fixer.changes),
            "unreviewed": sum(not change["reviewed"] for change in fixer.changes),
            "not_applied": len(fixer.not_applied),
            "kinds": {kind.value: applied[kind.value] for kind in Kind},
        },
        "changes": fixer.changes,
        "not_applied": fixer.not_applied,
    }
    write_json(log_path(output.path), log, indent=1)
    output.logged()
    audit.keep_changes(log)
    del audit, dataset, fixer, changed  # the refresh reads the findings anew, in case of a later audit
    refresh_report(Path(folder))
    return log


def _unreviewed(
    audit: Audit, min_score: float | None, kinds: Sequence[str] | None, only: Sequence[str] | None
) -> Unreviewed:
    for option, names in (("--kinds", kinds), ("--only", only)):
        if names is not None and min_score is None:
            raise InputError(option, "narrows what --min-score applies without review, so it needs that option")
        if names is not None and not names:
            raise InputError(option, "names nothing")
    if unknown := [name for name in kinds or () if name not in list(Kind)]:
        raise InputError("--kinds", f"has {unknown[0]!r}, which is none of {', '.join(Kind)}")
    classes = classes_named(only, audit.class_names, "--only")
    named = [audit.class_names[index] for index in sorted(classes)] if classes else None
    return Unreviewed(min_score, list(kinds) if kinds else None, named)


def _checked_output(audit: Audit, dataset: Dataset, out: Path) -> FixOutput:
    out = output_in(dataset, out) if out.is_dir() else out
    output = FixOutput(out.resolve() if out.is_symlink() or out.name in ("", "..") else out)
    inputs = [dataset.path, audit.inputs.images, audit.options.classes, *audit.inputs.predictions, *audit.own_paths]
    images = [entry.image.path for entry in dataset.entries if entry.image.path]
    output.refuse_unsafe(list(filter(None, inputs)), [*dataset.files, *images])
    return output
