"""What `lederr.audit` and `lederr.inject` return."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from lederr.audits.audit import Audit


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
        return Report, (self.findings, self.summary, self.folder, self.labels)


def report_of(audit: Audit, is_kept: bool = True) -> Report:
    if not is_kept:
        return Report(audit.findings, audit.summary, None, audit.inputs.labels)
    report = Report([], audit.summary, audit.path, audit.inputs.labels)
    del vars(report)["findings"]
    vars(report)["_decode"] = audit.report.as_dicts
    return report
