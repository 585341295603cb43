"""A folder of such files, read and written. A dialect says what a row's words mean."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from lederr.formats.charsets import Text
from lederr.formats.marks.collector import Collector, Source
from lederr.formats.marks.locating import by_folder, image_named, look_near, stems_of
from lederr.formats.marks.mark import Mark, geometry_of
from lederr.formats.marks.shapes import Geometry
from lederr.formats.marks.writer import Change
from lederr.formats.named_rows.signs import NUMBER
from lederr.formats.names import spread
from lederr.formats.reading import Format, Reading, Sign, Signs
from lederr.formats.text import LINE_END, plain, read_exactly
from lederr.formats.yolo.layout import label_files
from lederr.formats.yolo.settings import SETTINGS_SUFFIXES
from lederr.structures import Dataset
from lederr.support.errors import InputError
from lederr.support.progress import track

_WORD = re.compile(r'[^\s;"\ufeff\x1a]*[^\s;,"\ufeff\x1a]')  # may hold a decimal comma
_CELL = re.compile(r'[^\s;,"\ufeff\x1a]+')
_SHORTEST_ROW = 9


def is_number(word: str) -> bool:
    return bool(re.fullmatch(NUMBER, word.replace("−", "-")))


@dataclass(frozen=True)
class RowDialect:
    title: str
    holds_rows: Callable[[Path], bool]
    fields: Callable[[Sequence[str]], tuple[slice, slice]]  # which of a row's words are its class, and its geometry
    mark: Callable[[int, Sequence[str]], Mark | None]  # None for a line that is no label
    numbers: Callable[[Geometry, int], list[str]]  # with that many decimals, where the dialect leaves it open
    new_row: Callable[[str, list[str], Sequence[str]], list[str]]  # from a class, its numbers and another row
    joiner: str  # in place of a space in a class's name

    def label_files(self, reading: Reading) -> list[Path]:
        folders = by_folder(label_files(reading.files)).values()
        return [file for files in folders if any(map(self.holds_rows, spread(files, 100))) for file in files]

    def read(self, reading: Reading) -> Dataset:
        collector, stems = Collector(reading, self.title), stems_of(reading, reading.once(self.label_files))
        for folder, files in by_folder(stems).items():
            look_near(reading, folder, [file.stem for file in files], [folder.name], beside=True)
            for file in track(files, "Reading label files", len(files)):
                try:
                    marks = self._marks(_lines(read_exactly(file)))
                except InputError as error:
                    reading.unreadable(error)
                    continue
                image = collector.image(*image_named(reading, stems[file], ".png"), None)
                collector.add(Source(file), image, marks)
        if reading.path.is_dir():
            collector.note_unlabelled("a label file")
        classes = partial(reading.class_list, *by_folder(stems), reading.home)
        return collector.dataset(classes, self._rewrite, as_folder=True)

    def _marks(self, lines: Sequence[str]) -> list[Mark]:
        rows = ((place, [plain(word[0]) for word in _words(line)]) for place, line in enumerate(lines))
        return [mark for place, words in rows if words and words[0][0] != "#" and (mark := self.mark(place, words))]

    def _rewrite(self, file: Path, changes: Mapping[int | str, Change], target: Path) -> None:
        text, change = read_exactly(file), changes[0]
        lines = _lines(text)
        marks = self._marks(lines)
        model = next((lines[mark.place] for mark in marks if isinstance(mark.geometry, Geometry)), "")
        others = _words(model)
        gap = model[others[2].end() : others[3].start()].strip('"') if others else " "

        def spell(former: Mark | None, mark: Mark) -> str:
            if former == mark:
                return lines[mark.place]
            name, numbers = str(mark.name), self.numbers(geometry_of(mark), change.decimals)
            name = name if name in text.content else name.replace(" ", self.joiner)
            if any("," in word[0] for word in others):
                numbers = [number.replace(".", ",") for number in numbers]
            if former is None:
                return gap.join(self.new_row(name, numbers, [word[0] for word in others]))
            line, words = lines[mark.place], _words(lines[mark.place])
            named, placed = (words[part] for part in self.fields([word[0] for word in words]))
            splices = [(named[0].start(), named[-1].end(), name)] if former.name != mark.name else []
            if former.geometry is not mark.geometry:
                splices += [(*word.span(), number) for word, number in zip(placed, numbers, strict=True)]
            for start, end, new in sorted(splices, reverse=True):
                line = line[:start] + new + line[end:]
            return line

        kept, added = change.applied(marks, spell)
        gone, ends = {mark.place for mark in marks} - kept.keys(), [*LINE_END.findall(text.content), ""]
        body = "".join(kept.get(at, line) + ends[at] for at, line in enumerate(lines) if at not in gone)
        body += text.line_end * bool(added and body and body[-1] not in "\r\n")
        mark = "\ufeff" * text.content.startswith("\ufeff")
        target.write_bytes(text.encoded(mark + body + "".join(row + text.line_end for row in added)))

    def format(self, name: str) -> Format:
        def has_files(reading: Reading) -> bool | list[Path]:
            if reading.path.suffix.lower() in SETTINGS_SUFFIXES and reading.path.is_file():
                return _beside_settings(reading, self)
            return bool(reading.once(self.label_files))

        signs: Signs = dict.fromkeys((Sign.FILE, Sign.RECORDS), has_files)
        return Format(name, self.title, signs, self.read, numbers_classes=False)


def _beside_settings(reading: Reading, dialect: RowDialect) -> list[Path]:
    """Roboflow's "YOLOv5 Oriented Bounding Boxes" are DOTA's files under a data.yaml."""
    has_rows = any(dialect.holds_rows(file) for file in spread(sorted(reading.home.glob("*/labelTxt/*.txt")), 100))
    return [reading.home] if has_rows and not any(reading.home.glob("*/labels")) else []


def _lines(text: Text) -> list[str]:
    return LINE_END.split(text.content.removeprefix("\ufeff").removesuffix("\x1a"))[::2]


def _words(line: str) -> list[re.Match[str]]:
    words = list(_WORD.finditer(line))
    return words if len(words) >= _SHORTEST_ROW else list(_CELL.finditer(line))
