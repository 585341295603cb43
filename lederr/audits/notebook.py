"""What a notebook shows of an audit's folder. It needs no images, and decodes only what is shown."""

from contextlib import suppress
from typing import TYPE_CHECKING

from lederr.audits.audit import Audit
from lederr.audits.files import PAGE
from lederr.audits.report_page import gallery_of, read_page
from lederr.reports.examples import Example, Gallery
from lederr.reports.notebook import FINDINGS_SHOWN, data_frame, notebook_html
from lederr.reports.reviewed import Said

if TYPE_CHECKING:
    from pandas import DataFrame


def top_as_html(audit: Audit, is_kept: bool = True) -> str:
    pictured = Gallery()
    with suppress(OSError, ValueError, IndexError):  # then the findings stand without their pictures
        pictured = gallery_of(audit, read_page(audit.path / PAGE))
    pictures = {one.position: one.pictures for one in pictured.examples}
    top = [Example(at, item, pictures.get(at, ())) for at, item in enumerate(audit.ranked[:FINDINGS_SHOWN])]
    folder = audit.path if is_kept else None
    return notebook_html(folder, audit.summary, Gallery(top, pictured.has_pixels), _said(audit))


def top_as_frame(audit: Audit, count: int | None) -> "DataFrame":
    return data_frame(map(audit.report.as_dict, audit.report.records), count, _said(audit))


def _said(audit: Audit) -> dict[str, Said]:
    return {key: Said.of(votes) for key, votes in audit.votes(audit.log()).items() if key in audit.report}
