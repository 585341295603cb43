"""`lederr.import_`."""

from pathlib import Path
from typing import Any

from lederr.audits.audit import Audit
from lederr.audits.exchange.receiving import Receiver
from lederr.audits.exchange.recording import Recorder
from lederr.audits.files import FORMAT_VERSION
from lederr.audits.report_page import refresh_report
from lederr.commands.options import PathName
from lederr.formats.handover.tools import opened_export
from lederr.review.settings import ReviewSettings
from lederr.support.errors import InputError
from lederr.support.locks import sole_writer


def import_(
    folder: PathName, export: PathName, *, reviewer: str | None = None, reject_rest: bool = False
) -> dict[str, Any]:
    """Record what people changed and judged in an `export` of CVAT or Label Studio as verdicts: all of it, or none.

    The `reviewer` is by default the tool's name. With `reject_rest`, a finding that was left alone is rejected even
    where the file does not show that anybody looked at its image.
    """
    if reviewer is not None and not reviewer.strip():
        raise InputError("--reviewer", f"must be a name, not {reviewer!r}")
    Audit(folder).task.require_places(Path(folder), "`lederr import`")
    with sole_writer(Audit(folder).path), opened_export(Path(export)) as (tool, file):
        audit, reviewer = Audit(folder), (reviewer or tool.name).strip()
        recorder = Recorder(audit, log := audit.log(), reviewer)
        same_object_iou = audit.config.section("review", ReviewSettings).same_object_iou
        receiver = Receiver(audit, Path(export), recorder, reject_rest, same_object_iou)
        tool.read(file, receiver.take)
        notices = receiver.finish()
        recorder.write()
    refresh_report(audit.path)
    return {
        "format_version": FORMAT_VERSION,
        "tool": tool.name,
        "reviewer": reviewer,
        "counts": {"images": receiver.images, **recorder.counts, "left_open": receiver.left_open},
        "remarks": receiver.remarks,
        "notices": [*log.notices, *notices],
    }
