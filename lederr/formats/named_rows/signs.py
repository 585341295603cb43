"""Tells KITTI's and DOTA's text files from each other, and from YOLO's."""

import re
from pathlib import Path

from lederr.formats.text import read_start

NUMBER = r"[+-]?(?:\d+[.,]?\d*|\.\d+)(?:[eE][+-]?\d+)?"
_GAP = r'(?:"?[ \t\xa0;,]++"?)'
_NAME = r"[^\W\d][^\s:]*(?: [^\W\d]\S*){0,4}"
_FIELD = r"(?>[+-]?[\d.]++(?:,\d++(?=[\s;]|$))?(?:[eE][+-]?\d++)?)"
_KITTI = re.compile(rf'"?{_NAME}(?:{_GAP}{_FIELD}){{14,15}}[",;]*')
# ICDAR's rows also have eight numbers, but commas, and a transcription with no flag after it.
_DOTA = re.compile(rf'"?(?:{_FIELD}{_GAP}){{8}}{_NAME}{_GAP}[012][",;]*|(?:{_FIELD}[ \t]++){{8}}{_NAME}')
DOTA_HEADING = re.compile(r"""['"]?(imagesource|gsd|acquisition dates)['"]?\s*:""", re.IGNORECASE)


def _first_rows(file: Path) -> list[str]:
    return [row for line in read_start(file)[:2000].splitlines()[:8] if (row := line.strip())]


def holds_kitti(file: Path) -> bool:
    return any(_KITTI.fullmatch(row) for row in _first_rows(file))


def holds_dota(file: Path) -> bool:
    rows = _first_rows(file)
    return any(map(DOTA_HEADING.match, rows)) or 2 * sum(bool(_DOTA.fullmatch(row)) for row in rows) >= max(
        len(rows), 1
    )


def holds_named_rows(file: Path) -> bool:
    return holds_kitti(file) or holds_dota(file)
