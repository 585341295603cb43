"""An audit's folder, opened."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from functools import cached_property
from itertools import islice, zip_longest
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec

from lederr.audits import files
from lederr.audits.claims import Claim, judged_claims, past_findings, read_claims, seen_in_lines, write_claims
from lederr.audits.drawn import Drawings
from lederr.audits.errors_json import ErrorReport
from lederr.audits.evidence import Evidence, read_evidence
from lederr.audits.first_release import FirstRelease
from lederr.audits.gate_record import with_recorded
from lederr.audits.inputs import Inputs, labels_hash
from lederr.audits.records import ImageRecord, Record, Seen, is_drawn
from lederr.audits.same_claim import Repeats
from lederr.audits.sample_json import read_sample, write_sample
from lederr.audits.verdicts import VerdictLog, VerdictReader, append_verdicts
from lederr.audits.whole_images import ImageTraits
from lederr.config import Config, load_config
from lederr.estimates.strata import Design, ReviewSample
from lederr.fixes.edits import place_of
from lederr.fixes.output import log_path
from lederr.formats.options import DataOptions
from lederr.structures import Dataset, Task
from lederr.structures.dataset import image_stem
from lederr.structures.ranking import Positions, Ranking
from lederr.structures.verdict import Cause, Edit, Judgement, Verdict, Votes
from lederr.support.errors import InputError
from lederr.support.files import content_hash, read_json_object, write_json

if TYPE_CHECKING:
    from pandas import DataFrame

    from lederr.audits.queue import Queue, Waiting


class Audit:
    """The folder that `lederr audit` or `lederr inject` wrote.

    `path`, `summary`, `findings`, `to_pandas`, `to_fiftyone`, `next` and `judge` are public. The rest may change.
    """

    def __init__(self, path: str | os.PathLike[str], *, _config: Config | None = None, _may_be_new: bool = False):
        self.path, self._given_config = Path(path), _config
        self._stamp: object = None
        self._refresh()
        if not _may_be_new and not (self.path / files.ERRORS).is_file():
            raise self._not_an_audit(files.ERRORS if (self.path / files.SUMMARY).is_file() else files.SUMMARY)

    def __repr__(self) -> str:
        return f"Audit({str(self.path)!r})"

    @property
    def findings(self) -> list[dict[str, Any]]:
        """The annotations of `errors.json` by falling score, each with its `kind` and its image's `file_name`."""
        self._refresh()
        return self._findings

    def to_pandas(self, count: int | None = None) -> "DataFrame":
        """A row for each finding by falling score, or for the top `count`, with the verdict that stands."""
        from lederr.audits.notebook import top_as_frame

        self._refresh()
        return top_as_frame(self, count)

    def _repr_html_(self) -> str:
        from lederr.audits.notebook import top_as_html

        self._refresh()
        return top_as_html(self)

    def next(self, count: int = 1, *, reviewer: str) -> list[dict[str, Any]]:
        """The best findings that `reviewer` has not judged, in this audit or an earlier one, given all verdicts."""
        if count < 0:
            raise InputError("count", f"must be 0 or more, not {count}")
        self._refresh()
        waiting = self.waiting(self.votes(self.log()), reviewer)
        return [self.report.as_dict(record) for record in islice(waiting.records, count)]

    def judge(
        self,
        key: str,
        verdict: str | None,
        *,
        reviewer: str,
        edit: Mapping[str, Any] | None = None,
        cause: str | None = None,
    ) -> None:
        """Store a verdict, with what it is about. It is on disk when this returns. None withdraws the earlier one.

        `edit` changes an accepted fix: another `class` by name, and a `bbox` or a `segmentation` as in COCO.
        """
        if self.record(key) is None:
            self._refresh()
        if self.record(key) is None and key not in self.log().lines:
            raise InputError(self.path, f"has no finding with the key {key!r}")
        if not isinstance(reviewer, str) or not reviewer.strip():
            raise InputError("reviewer", f"must be a name, not {reviewer!r}")
        said, change = _parsed("verdict", verdict, Verdict), _parsed("edit", edit or None, Edit)
        if change and said is not Verdict.ACCEPT:
            raise InputError("edit", "only `accept` takes one")
        if change and change.category not in (None, *self.class_names):
            raise InputError("edit", f"the labels have no class {change.category!r}")
        if change and not self.task.has_places and (change.bbox or change.segmentation is not None):
            raise InputError("edit", "labels of whole images take only a `class`")
        if change and change.segmentation is not None:
            self._check_outline(key, change)
        self.append([Judgement(key, reviewer, said, edit=change, cause=_parsed("cause", cause, Cause))])

    def _check_outline(self, key: str, edit: Edit) -> None:
        if self.task is Task.BOXES:
            raise InputError("edit", "labels that are boxes take no `segmentation`")
        try:
            if seen := self.seen(key):
                place_of(edit, seen.image.info)
        except ValueError as error:
            raise InputError("edit", str(error)) from error

    def to_fiftyone(
        self, name: str | None = None, *, top: int | None = None, images: str | os.PathLike[str] | None = None
    ) -> Any:
        """A `fiftyone.Dataset` of the images of the `top` findings, best first; by default those worth a look."""
        from lederr.audits.fiftyone_dataset import fiftyone_dataset

        self._refresh()
        return fiftyone_dataset(self, name, top, None if images is None else Path(images))

    def _refresh(self) -> None:
        """Forget what was read, if a later audit has been written here. A review keeps the one that it began with."""
        paths = (self.path / name for name in (files.SUMMARY, files.ERRORS, files.SAMPLE))
        stamp = [(status.st_ino, status.st_mtime_ns) for status in map(Path.stat, filter(Path.exists, paths))]
        if stamp != self._stamp:
            self.__dict__ = {"path": self.path, "_given_config": self._given_config, "_stamp": stamp}
            has_summary = (self.path / files.SUMMARY).is_file()
            self.summary: dict[str, Any] = read_json_object(self.path / files.SUMMARY) if has_summary else {}
            if has_summary:
                files.check_version(self.path / files.SUMMARY, self.summary.get("format_version"))

    def _not_an_audit(self, absent: str) -> InputError:
        return InputError(self.path, f"is not an audit's folder: it has no {absent}")

    @cached_property
    def _findings(self) -> list[dict[str, Any]]:
        return self.report.as_dicts()

    @cached_property
    def config(self) -> Config:
        return self._given_config or load_config()

    @property
    def task(self) -> Task:
        if "task" not in self.summary:
            raise self._not_an_audit(files.SUMMARY)
        return Task(self.summary["task"])

    @property
    def class_names(self) -> list[str]:
        return self.summary.get("classes", [])

    @property
    def inputs(self) -> Inputs:
        return Inputs(self.path, self.summary)

    @cached_property
    def options(self) -> DataOptions:
        return self.inputs.options(self.config, self.task)

    def read_labels(self, images: Path | None = None) -> Dataset:
        """The labels as they are now, which may not be as they were audited."""
        return self.inputs.read_labels(self.options, self.report.infos, images)

    def has_audited(self, dataset: Dataset) -> bool:
        names = list(dataset.classes.names)[: len(self.class_names)]
        return dataset.path is not None and (labels_hash(dataset), names) == (
            self.inputs.labels_sha256,
            self.class_names,
        )

    def audited_labels(self, images: Path | None = None) -> Dataset:
        """The labels as they were audited, so that the classes and the images of `ranked` index theirs."""
        dataset = self.read_labels(images)
        if not self.has_audited(dataset) or len(dataset.entries) != len(self.report.images):
            cause = f"has changed since the audit in {self.path}. Audit again into that folder; its verdicts are kept."
            raise InputError(str(dataset.path), cause)
        return dataset

    @cached_property
    def report(self) -> ErrorReport:
        return ErrorReport.of_audit(self.path) if (self.path / files.ERRORS).exists() else ErrorReport()

    @cached_property
    def ranked(self) -> Ranking:
        return self.report.ranked(self.class_names)

    def record(self, key: str) -> Record | None:
        """A finding, a label of the sample, or an object that was drawn in a review of this audit."""
        if not is_drawn(key):
            return self.report.record(key) or self._sample[0].record(key)
        if not self._drawings.knows(key):
            self._drawings.take_up(self.log(), [key])
        return self._drawings.record(key)

    @cached_property
    def _drawings(self) -> Drawings:
        return Drawings(self.report)

    def add_drawing(self, record: Record) -> None:
        """Make it known, so that it can be judged. The verdict is what stores it."""
        seen, listed = self._seen(record, self.report.ranking_hash), self.report.images[record.image_number]
        # It is found again by these two, and a first release's image has been described anew, with the labels' own.
        image = msgspec.structs.replace(seen.image, id=listed.id, file_name=listed.file_name)
        self._drawings.add(record.key, msgspec.structs.replace(seen, image=image))

    def waiting(self, votes: Mapping[str, Votes], reviewer: str) -> "Waiting":
        return self._queue.waiting(votes, reviewer, self.sampled)

    @cached_property
    def _queue(self) -> "Queue":
        from lederr.audits.queue import Queue  # loading scipy would hold up a review's first picture

        return Queue(self.report, self.evidence, past_findings(self._stored_claims, self.report))

    def evidence(self, wanted: Positions) -> Evidence:
        return read_evidence(self.path / files.EVIDENCE, self.report.table, wanted)

    @property
    def sample_path(self) -> Path:
        return self.path / files.SAMPLE

    @cached_property
    def _sample(self) -> tuple[ErrorReport, Design | None]:
        """None where it was drawn from labels or images that have changed since."""
        if self.sample_path.exists():
            report, design = read_sample(self.sample_path)
            pairs = zip_longest(*((image.file_name for image in one.images) for one in (report, self.report)))
            is_same = all(one == other or image_stem(str(one)) == image_stem(str(other)) for one, other in pairs)
            if design.labels_sha256 == self.inputs.labels_sha256 and is_same:
                return report, design
        return ErrorReport(), None

    @cached_property
    def sampled(self) -> dict[str, Record]:
        """By their present keys, in the order to review."""
        return {self.present_key(record.key): record for record in self._sample[0].records}

    def reread_sample(self) -> None:
        """Take up a sample that was drawn since, and keep the findings as they were read."""
        stamp = self.sample_path.stat().st_mtime_ns if self.sample_path.exists() else None
        if stamp != self.__dict__.get("_sample_stamp"):
            self._sample_stamp = stamp
            for name in ("_sample", "sampled"):
                self.__dict__.pop(name, None)

    def sample(self) -> ReviewSample | None:
        report, design = self._sample
        if design is None:
            return None
        same_label = {self.present_key(one): self.present_key(best) for one, best in design.same_label.items()}
        drawn = [one.replace(key=self.present_key(one.key)) for one in report.ranked(self.class_names)]
        return ReviewSample(replace(design, same_label=same_label), drawn)

    def write_sample(self, sample: ReviewSample) -> None:
        write_sample(self.sample_path, self.report.images, sample, self.class_names, self.task)
        self._refresh()

    @property
    def log_path(self) -> Path:
        return self.path / files.VERDICTS

    def log(self) -> VerdictLog:
        return self._log_reader.read()

    @cached_property
    def _log_reader(self) -> VerdictReader:
        return VerdictReader(self.log_path)

    @cached_property
    def _stored_claims(self) -> list[Claim]:
        return read_claims(self.path / files.CLAIMS)

    @cached_property
    def _claim_of(self) -> dict[str, Claim]:
        return {key: claim for claim in self._stored_claims for key in claim.keys}

    def keys_of(self, key: str) -> list[str]:
        """Every key that audits have given the same claim."""
        return self._claim_of[key].keys if key in self._claim_of else [key]

    def present_key(self, key: str) -> str:
        """The one of them that the findings have, or else the sample."""
        if len(keys := self.keys_of(key)[::-1]) == 1:
            return keys[0]
        return next((one for report in (self.report, self._sample[0]) for one in keys if one in report), keys[0])

    def votes(self, log: VerdictLog) -> dict[str, Votes]:
        """The verdicts that stand, by the present keys of their claims."""
        self._drawings.take_up(log, log.lines)
        claims: dict[str, set[str]] = {}
        for key in log.lines:
            claims.setdefault(self._heir(self.present_key(key), log), set()).add(key)
        return {key: votes for key, keys in claims.items() if (votes := log.votes(keys))}

    def _heir(self, key: str, log: VerdictLog) -> str:
        """No audit has tied a verdict to its finding if it came later, as from a review that was left open."""
        if is_drawn(key) or self.has_followed(key) or (seen := seen_in_lines(log, key)) is None:
            return key
        return self._repeats.key_for(seen) or key

    def key_of_claim(self, key: str, seen: Seen) -> str:
        """The key in `votes` that a new verdict on `key` will come under."""
        key = self.present_key(key)
        return key if is_drawn(key) or self.has_followed(key) else self._repeats.key_for(seen) or key

    @cached_property
    def _repeats(self) -> Repeats:
        return Repeats(self.report, self.class_names)

    def stored(self, key: str) -> Seen | None:
        """What was judged under `key` before the latest audit."""
        return self._claim_of[key].seen.get(key) if key in self._claim_of else None

    def seen(self, key: str) -> Seen | None:
        """What someone who judges `key` now has before them."""
        if (record := self.record(key)) is None:
            return self.stored(key)
        design = None if key in self.report else self._sample[1]
        ranking = design.ranking_sha256 if design else self.report.ranking_hash
        return self._drawings.seen(key) or self._seen(record, ranking)

    def _seen(self, record: Record, ranking: str) -> Seen:
        image = self.image_as_seen(record.image_number)
        if record.context is None and image.classes is None:
            image, record = self._first_release.completed(image, record)
        return Seen(image, record.without_report(), ranking[:12])

    def image_as_seen(self, number: int) -> ImageRecord:
        return self._traits.completed(number)

    @cached_property
    def _traits(self) -> ImageTraits:
        ids = dict(zip(self.class_names, self.summary.get("class_ids", ()), strict=False))
        return ImageTraits(self.report.images, self.summary.get("format", ""), ids)

    @cached_property
    def _first_release(self) -> FirstRelease:
        return FirstRelease(self)

    def claims(self, log: VerdictLog) -> list[Claim]:
        if log.lines:  # else the report need not be opened
            self._drawings.take_up(log, log.lines)
        return judged_claims(with_recorded(self._stored_claims, self.path / files.GATE_RECORD, log), log, self.seen)

    def has_followed(self, key: str) -> bool:
        """False for a verdict that came after the latest audit, from another folder or from an earlier review."""
        return bool(self.stored(key) or key in self.report or self.record(key))

    def keep_claims(self, claims: Sequence[Claim]) -> None:
        if claims:
            write_claims(self.path / files.CLAIMS, claims)

    def append(self, judgements: Sequence[Judgement]) -> list[Judgement]:
        """Store all or none, each with the time and with what was seen. Returns them once they are on disk."""
        now = datetime.now(UTC).isoformat(timespec="microseconds")
        # A withdrawal says it too, or a clone with only this file could not tie it to a verdict under an earlier key.
        lines = [msgspec.structs.replace(one, time=now, seen=self.seen(one.finding)) for one in judgements]
        append_verdicts(self.log_path, lines)
        return lines

    @property
    def card_path(self) -> Path:
        return self.path / files.CARD

    @property
    def predictions_path(self) -> Path:
        return self.path / files.PREDICTIONS

    @property
    def shards_path(self) -> Path:
        return self.path / files.SHARDS

    @property
    def noisy_labels_path(self) -> Path:
        return self.path / files.NOISY_LABELS

    @property
    def own_paths(self) -> list[Path]:
        """What no other output may replace."""
        return [self.path / name for name in (*files.WRITTEN_TOGETHER, *files.KEPT)]

    def saved_predictions(self) -> list[Path]:
        """What each --reference of the last audit predicted. An older summary does not say, so then all count."""
        names = self.summary.get("saved_predictions")
        return [path for path in self._all_saved() if names is None or path.name in names]

    def _all_saved(self) -> list[Path]:
        return sorted(path for path in self.predictions_path.glob("*") if not path.name.startswith("."))

    def reference_hashes(self) -> set[str]:
        return {*self.inputs.prediction_hashes, *map(content_hash, self._all_saved())}

    def latest_changes(self) -> dict[str, Any] | None:
        """The change log of the last `fix`."""
        if not (path := self.path / files.CHANGES).exists():
            return None
        changes = read_json_object(path)
        files.check_version(path, changes.get("format_version"))
        return changes

    def keep_changes(self, changes: dict[str, Any]) -> None:
        write_json(self.path / files.CHANGES, changes, indent=1)


def is_audit(path: Path) -> bool:
    return (path / files.SUMMARY).is_file() and (path / files.ERRORS).is_file()


def audit_around(predictions: Path) -> list[Path]:
    """The audit that saved these predictions, if one did."""
    folder = predictions.absolute().parent
    return [folder.parent] if folder.name == files.PREDICTIONS and is_audit(folder.parent) else []


def audits_behind(labels: Path) -> list[Path]:
    """Those whose `fix` wrote these labels, or a folder around them."""
    logs = (log_path(out) for out in (labels.absolute(), *labels.absolute().parents) if out.name)
    sources = (read_json_object(log).get("audit") for log in logs if log.is_file())
    return [Path(str(source)) for source in sources if source and is_audit(Path(str(source)))]


def _parsed(name: str, value: Any, form: Any) -> Any:
    try:
        return msgspec.convert(msgspec.to_builtins(value, enc_hook=lambda array: array.tolist()), form | None)
    except (msgspec.ValidationError, TypeError, AttributeError) as error:
        choices = f"; choose from {', '.join(form)}" if form is not Edit else ""
        raise InputError(name, f"{error}{choices}") from error
