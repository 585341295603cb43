"""What `lederr.audit` and `lederr.inject` return."""

from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from lederr.audits.audit import Audit
from lederr.audits.notebook import top_as_html
from lederr.reports.notebook import data_frame
from lederr.support.errors import InputError

if TYPE_CHECKING:
    from pandas import DataFrame


@dataclass(frozen=True)
class Report:
    """`findings` are the annotations of `errors.json` by falling score, each with `kind` and `file_name`.

    They are decoded on first use, as those of a million images would not fit in memory.
    """

    findings: list[dict[str, Any]] = field(repr=False)
    summary: dict[str, Any] = field(repr=False)
    folder: Path | None
    labels: Path | None  # the labels that the findings speak of; for `inject`, the noisy ones

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any:
            if name != "findings" or "_decode" not in vars(self):
                raise AttributeError(f"'Report' object has no attribute {name!r}")
            vars(self)["findings"] = vars(self)["_decode"]()
            del vars(self)["_decode"]
            return self.findings

    def __reduce__(self) -> tuple[Any, ...]:
        shown = {name: value for name, value in vars(self).items() if name in ("_html", "_ranking_hash")}
        return Report, (self.findings, self.summary, self.folder, self.labels), shown

    def to_pandas(self, count: int | None = None) -> "DataFrame":
        """As `Audit.to_pandas`. It has verdicts while the folder holds this audit."""
        audit = self._in_its_folder()
        return audit.to_pandas(count) if audit else data_frame(self.findings, count, {})

    def _repr_html_(self) -> str | None:
        """With None, a notebook shows the plain text."""
        audit = self._in_its_folder()
        return top_as_html(audit) if audit else vars(self).get("_html")

    def _in_its_folder(self) -> Audit | None:
        with suppress(InputError):  # the folder has gone
            if self.folder and (audit := Audit(self.folder)).report.ranking_hash == vars(self).get("_ranking_hash"):
                return audit
        return None


def report_of(audit: Audit, is_kept: bool = True) -> Report:
    if not is_kept:
        report = Report(audit.findings, audit.summary, None, audit.inputs.labels)
        vars(report)["_html"] = top_as_html(audit, is_kept=False)
        return report
    report = Report([], audit.summary, audit.path, audit.inputs.labels)
    del vars(report)["findings"]
    vars(report).update(_decode=audit.report.as_dicts, _ranking_hash=audit.report.ranking_hash)
    return report
