"""The whole `lederr audit` command against cleanlab's two calls, on data repeated to size; and on unusual shapes."""

import json
from collections.abc import Iterator, Sequence
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, BinaryIO

import msgspec

from lederr.audits.audit import Audit
from lederr.benchmarks.cases import SpeedCase
from lederr.benchmarks.measuring import Cost, first_finding, measured
from lederr.benchmarks.peers import cleanlab_maps, cleanlab_objects
from lederr.benchmarks.shapes import SHAPES
from lederr.evaluation.leaderboard import Figures
from lederr.formats import read_labels, read_predictions
from lederr.formats.options import DataOptions
from lederr.structures import Dataset, Task
from lederr.structures.verdict import Judgement, Verdict
from lederr.support.files import visible_files

_ACCEPTED = 1000
_ADDRESS_SPACE = 6 << 30


def speed_rows(case: SpeedCase, root: Path, options: DataOptions, overrides: Sequence[str]) -> Iterator[Figures]:
    """`overrides` give the audit the same `options`. Reading and converting the data is not in cleanlab's time."""
    dataset = read_labels(root / case.labels, options)
    dataset = dataset.with_predictions(read_predictions(root / case.predictions, dataset, options))
    peer = _cleanlab_seconds(dataset, case.peer_repeats, options) if case.peer_repeats else None

    def row(tool: str, repeats: int, seconds: float, memory: float | None, is_compared: bool = True) -> Figures:
        images, each = len(dataset.entries) * repeats, seconds / repeats
        figures = {"images": images, "seconds": seconds, "ms an image": 1000 * seconds / images}
        faster = peer / case.peer_repeats / each if peer and is_compared else None
        return {"tool": tool} | figures | {"times faster": faster, "peak MiB": memory}

    if peer:
        yield row("cleanlab", case.peer_repeats, peer, None)
    for repeats in case.repeats:
        with TemporaryDirectory() as name:
            labels, predictions = repeated(root / case.labels, root / case.predictions, repeats, Path(name))
            audit = ["audit", labels, "--predictions", predictions, "--out", Path(name, "audit"), *overrides]
            yield row("lederr audit", repeats, *measured(audit))
            for tool, cost in _follow_up(Path(name, "audit"), Path(name, "fixed")) if case.follow_up else ():
                yield row(tool, repeats, *cost, is_compared=False)


def _cleanlab_seconds(dataset: Dataset, repeats: int, options: DataOptions) -> float:
    samples = [entry.load() for entry in dataset.entries] * repeats
    if dataset.task is Task.SEMANTIC:
        return cleanlab_maps(samples, dataset.classes, options.min_area)[0].seconds
    return cleanlab_objects(samples, dataset.classes, with_boxes=False).seconds


def _follow_up(folder: Path, fixed: Path) -> Iterator[tuple[str, Cost]]:
    yield "lederr review, to its first finding", first_finding(folder)
    audit = Audit(folder)
    audit.append([Judgement(one.key, "benchmark", Verdict.ACCEPT) for one in audit.report.records[:_ACCEPTED]])
    del audit
    yield "lederr estimate --draw 300", measured(["estimate", folder, "--draw", 300])
    yield f"lederr fix, of {_ACCEPTED:,} findings", measured(["fix", folder, "--out", fixed])


def shape_rows(scales: Sequence[float]) -> Iterator[Figures]:
    """An audit of each unusual shape, within a laptop's address space."""
    for shape, scale in product(SHAPES, scales):
        with TemporaryDirectory() as name:
            labels, predictions = SHAPES[shape](Path(name), scale)
            cost = measured(
                ["audit", labels, "--predictions", predictions, "--out", Path(name, "audit")], _ADDRESS_SPACE
            )
        yield {"shape": shape, "scale": scale, "seconds": cost.seconds, "peak MiB": cost.mebibytes}


def repeated(labels: Path, predictions: Path, repeats: int, folder: Path) -> tuple[Path, Path]:
    """Folders of label maps are linked again and again; a COCO file gets new ids and names."""
    copies = folder / f"labels{labels.suffix}", folder / f"predictions{predictions.suffix}"
    if labels.is_dir():
        for source, copy in zip((labels, predictions), copies, strict=True):
            copy.mkdir()
            for file in visible_files(source):
                for repeat in range(repeats):
                    (copy / f"{repeat}_{file.name}").symlink_to(file.resolve())
        return copies
    coco, results = json.loads(labels.read_bytes()), json.loads(predictions.read_bytes())
    stride = 1 + max(record["id"] for record in coco["images"] + coco["annotations"])

    def write_again(stream: BinaryIO, records: list[dict[str, Any]], *ids: str) -> None:
        for turn in range(repeats):
            again = [one | {key: one[key] + turn * stride for key in ids} for one in records]
            named = [one | {"file_name": f"{one['id']}_{one['file_name']}"} if "width" in one else one for one in again]
            stream.write((b"," if turn else b"[") + msgspec.json.encode(named)[1:-1])
        stream.write(b"]")

    with copies[0].open("wb") as stream:
        stream.write(b'{"categories":%b,"images":' % msgspec.json.encode(coco["categories"]))
        write_again(stream, coco["images"], "id")
        stream.write(b',"annotations":')
        write_again(stream, coco["annotations"], "id", "image_id")
        stream.write(b"}")
    with copies[1].open("wb") as stream:
        write_again(stream, results, "image_id")
    return copies
