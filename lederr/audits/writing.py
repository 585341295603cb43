"""Writing an audit's folder. Verdicts, the sample and predictions in it stay."""

import platform
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

import msgspec

from lederr.audits import files
from lederr.audits.audit import Audit
from lederr.audits.carrying import carry_over
from lederr.audits.claims import past_findings
from lederr.audits.draft import Draft
from lederr.audits.evidence import Evidence, add_past_evidence
from lederr.audits.gate import Gate, hold_to_gate, remove_gate_page
from lederr.audits.gate_record import gate_record_text
from lederr.audits.inputs import describe_inputs
from lederr.audits.ranked_files import write_ranked_files
from lederr.audits.recognition import readable_labels
from lederr.audits.report_page import refresh_report
from lederr.audits.sheets import Scribe, listing
from lederr.formats.faults import group_faults
from lederr.reports.gate import gate_page
from lederr.reports.html import write_html
from lederr.reports.overview import LIKELY_SCORE, least_worth_a_look
from lederr.reports.tables import write_images_csv
from lederr.structures import Dataset, Finding, Kind
from lederr.structures.ranking import FindingTable, Ranking
from lederr.support.errors import InputError
from lederr.support.files import atomic, read_json_object
from lederr.support.progress import track


@dataclass(frozen=True)
class Provenance:
    """How a folder came about, for its summary. `settings` has the data options under "data"."""

    command: str
    detector: str
    seed: int
    settings: dict[str, Any]
    images: Path | None = None
    predictions: Sequence[Path] = ()
    references: Sequence[dict[str, Any]] = ()
    columns: Sequence[str] = ()  # the names of each finding's evidence
    labels_alone: bool = False  # no reference was used, so every image counts as audited
    agreement: dict[str, Any] | None = None  # of the reference with the labels
    scores_are_chances: bool = False  # of being real; otherwise they only rank
    saved_predictions: Sequence[str] = ()  # by name; those of earlier audits' references lie beside them


def open_for_writing(out: Path, command: str) -> Audit:
    """What `out` holds so far, which may be nothing. Refuses to overwrite files that `command` did not write."""
    if out.exists() and not out.is_dir():
        raise InputError(out, "is a file; --out needs a folder")
    ours = (*files.WRITTEN_TOGETHER, files.NOISY_LABELS) if command == "inject" else files.WRITTEN_TOGETHER
    if taken := [name for name in ours if (out / name).exists()]:
        summary = read_json_object(out / files.SUMMARY) if files.SUMMARY in taken else {}
        if summary.get("command") != command and not (out / files.BEGUN.format(command)).exists():
            raise InputError(out / taken[0], f"was not written by `lederr {command}`; choose another --out")
    earlier = Audit(out, _may_be_new=True)
    earlier.claims(earlier.log())  # a damaged file is named now, and not after hours of work
    return earlier


def begin_writing(out: Path, command: str) -> Path:
    """Until the summary says whose the folder is, a mark does, so that a killed run does not refuse its own files."""
    with atomic(mark := out / files.BEGUN.format(command)) as draft:
        draft.touch()
    return mark


def write_audit(
    out: Path,
    dataset: Dataset,
    findings: Sequence[Sequence[Finding]],
    provenance: Provenance,
    top: int,
) -> Audit:
    """`findings` has a list for each entry."""
    scribe, listed = scribe_of(dataset, provenance), listing(dataset)
    described = ((listed[at], readable_labels(entry), findings[at]) for at, entry in enumerate(dataset.entries))
    sheets = (scribe.sheet([one]) for one in track(described, "Describing the findings", len(listed)))
    return write_draft(out, dataset, Draft(scribe, listed, sheets), provenance, top)


def scribe_of(dataset: Dataset, provenance: Provenance) -> Scribe:
    return Scribe(dataset.classes.names, dataset.task, provenance.settings["data"].min_area, len(provenance.columns))


def write_draft(
    out: Path,
    dataset: Dataset,
    draft: Draft,
    provenance: Provenance,
    top: int,
    gate: Gate | None = None,
    is_kept: bool = True,
) -> Audit:
    """The verdicts in the folder are carried over to its findings."""
    draft.rank()
    earlier = Audit(out, _may_be_new=True)
    carried = carry_over(earlier, dataset, draft, provenance.settings["data"].min_area)
    table = draft.table
    summary = _summary(out, dataset, table, provenance, carried.summary)
    of_the_gate = {}
    if gate:
        result, record = hold_to_gate(gate, earlier, dataset, draft, carried.claims)
        summary["gate"] = result.for_summary()
        page = gate_page(out, summary, result).encode(errors="backslashreplace")
        of_the_gate = {files.GATE_RECORD: gate_record_text(record), files.GATE_PAGE: page}

    with ExitStack() as stack:  # all are drafted before any replaces its predecessor
        drafts = {name: stack.enter_context(atomic(out / name)) for name in (*of_the_gate, *files.WRITTEN_TOGETHER)}
        for name, content in of_the_gate.items():
            drafts[name].write_bytes(content)
        drafts[files.SUMMARY].write_bytes(msgspec.json.format(msgspec.json.encode(summary)) + b"\n")
        write_images_csv(drafts[files.IMAGES_CSV], [entry.image for entry in dataset.entries], table)
        write_html(drafts[files.PAGE], out, dataset, Ranking(table, draft.__getitem__), summary, top, is_kept)
        write_ranked_files(drafts, draft, provenance.columns)
        known = {key for claim in carried.claims for key in claim.keys}
        given_meanwhile = [claim for claim in earlier.claims(earlier.log()) if known.isdisjoint(claim.keys)]
        claims = carried.claims + given_meanwhile
        past = past_findings(claims, table)
        were_at = earlier.report.table.positions(key for one in past for key in one.keys) if past else None
        known_before = Evidence() if were_at is None else earlier.evidence(were_at)
        add_past_evidence(drafts[files.EVIDENCE], provenance.columns, past, known_before)
        earlier.keep_claims(claims)
        mark = begin_writing(out, provenance.command)
        del earlier  # Windows does not replace a file that is mapped
    if not gate:
        remove_gate_page(out)
    mark.unlink(missing_ok=True)
    if (out / files.VERDICTS).exists() or (out / files.CHANGES).exists():
        refresh_report(out)
    return Audit(out)


def _summary(
    out: Path, dataset: Dataset, table: FindingTable, provenance: Provenance, verdicts: dict[str, Any]
) -> dict[str, Any]:
    kinds, classes = table.kinds, dataset.classes
    class_list = provenance.settings["data"].classes
    worth_a_look = least_worth_a_look(provenance.scores_are_chances)
    return {
        "format_version": files.FORMAT_VERSION,
        "command": provenance.command,
        "task": dataset.task.value,
        "format": dataset.format,
        "detector": provenance.detector,
        "scores_are_chances": provenance.scores_are_chances,
        "seed": provenance.seed,
        "counts": {
            "images": len(dataset.entries),
            "audited_images": sum(provenance.labels_alone or one.prediction is not None for one in dataset.entries),
            "findings": len(table),
            "worth_a_look": int((table.scores >= worth_a_look).sum()),
            "likely": int((table.scores >= LIKELY_SCORE).sum()),
            "kinds": {kind.value: kinds[kind] for kind in Kind},
        },
        "verdicts": verdicts,
        "notices": list(dataset.notices),
        "faults": group_faults(dataset.faults),
        "references": list(provenance.references),
        "saved_predictions": list(provenance.saved_predictions),
        "agreement": provenance.agreement,
        "classes": list(classes.names),
        "class_ids": list(classes.ids or classes.names),
        "things": [classes.names[index] for index in sorted(classes.things)],
        "inputs": describe_inputs(out, dataset, provenance.images, provenance.predictions, class_list),
        "settings": msgspec.to_builtins(provenance.settings, enc_hook=lambda path: str(path.absolute())),
        "versions": {"python": platform.python_version()}
        | {name: version(name) for name in ("lederr", "numpy", "scikit-learn")},
    }
