"""Bringing a folder's `report.html` up to date with its verdicts, from the folder's own files alone."""

from pathlib import Path

from lederr.audits import files
from lederr.audits.audit import Audit
from lederr.audits.review_state import review_state
from lederr.reports.examples import Gallery, gallery_in
from lederr.reports.html import TITLE, render
from lederr.reports.overview import Overview, least_worth_a_look
from lederr.structures import Ranked
from lederr.support.errors import InputError
from lederr.support.files import atomic
from lederr.support.progress import say


def refresh_report(folder: Path) -> None:
    """Never fails: the caller's work is done, and the earlier page stays whole."""
    try:
        _rewrite(folder / files.PAGE)
    except Exception as error:
        cause = error.cause if isinstance(error, InputError) and error.source.endswith(files.PAGE) else error
        say(f"Notice: {folder / files.PAGE} was not brought up to date: {cause}")


def _rewrite(path: Path) -> None:
    earlier = read_page(path)
    if earlier is not None and TITLE not in earlier:
        raise InputError(path, "lederr did not write it")
    audit = Audit(path.parent)
    reviewed = review_state(audit)
    least = least_worth_a_look(audit.summary.get("scores_are_chances", False))
    overview = Overview(audit.report.table, least, reviewed, audit.task)
    page = render(audit.path, audit.summary, overview, gallery_of(audit, earlier), reviewed)
    if page != earlier:
        with atomic(path) as draft:
            draft.write_text(page, encoding="utf-8", errors="backslashreplace")
            if read_page(path) != earlier:  # only a new audit's page has that audit's pictures
                raise InputError(path, "another command has written it meanwhile")


def gallery_of(audit: Audit, page: str | None) -> Gallery:
    """The pictures in the audit's `page`."""

    def find(known_by: str | int) -> tuple[int, Ranked]:
        if (position := audit.report.table.position(known_by) if isinstance(known_by, str) else known_by) is None:
            raise InputError(audit.path / files.PAGE, "it pictures the findings of another audit")
        return position, audit.ranked[position]

    return gallery_in(page or "", find)


def read_page(path: Path) -> str | None:
    return path.read_text(encoding="utf-8", errors="replace") if path.exists() else None
