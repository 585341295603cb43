"""The names and the version of the files in an audit's folder."""

from pathlib import Path

from lederr.support.errors import InputError

FORMAT_VERSION = 1

SUMMARY = "summary.json"
ERRORS = "errors.json"
FINDINGS_CSV = "findings.csv"
IMAGES_CSV = "images.csv"
PAGE = "report.html"
EVIDENCE = "evidence.npz"
INDEX = "errors.index"
VERDICTS = "verdicts.jsonl"
CLAIMS = "judged.json"
SAMPLE = "sample.json"
CHANGES = "changes.json"
GATE_PAGE = "gate.md"
GATE_RECORD = "gate.jsonl"
CARD = "README.md"
PREDICTIONS = "predictions"
MADE_FOR = ".made-for"  # among the predictions
EXPORTS = "exports"
SHARDS = ".shards"
CASCADE_RUNS = ".cascade"
MODELS = ".models"
BEGUN = ".{}-begun"  # with the command's name
NOISY_LABELS = "labels"  # in the folder of `inject`

WRITTEN_TOGETHER = (SUMMARY, ERRORS, FINDINGS_CSV, IMAGES_CSV, PAGE, EVIDENCE, INDEX)
KEPT = (VERDICTS, CLAIMS, SAMPLE, CHANGES, PREDICTIONS, EXPORTS, GATE_PAGE, GATE_RECORD)


def check_version(path: Path, version: object) -> None:
    if not isinstance(version, int) or version > FORMAT_VERSION:
        raise InputError(path, f"has format_version {version}; this lederr reads up to {FORMAT_VERSION}. Upgrade it.")
