"""Writes a table again. Only the cells that a change touches differ, and a new row follows its image's last."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from functools import cached_property
from itertools import count
from pathlib import Path

from lederr.formats.box_tables.cells import Table
from lederr.formats.box_tables.marks import RowCoding, has_no_label
from lederr.formats.delimited import Span, spliced
from lederr.formats.faults import counted, some
from lederr.formats.marks.class_fields import ClassFields
from lederr.formats.marks.mark import Mark
from lederr.formats.marks.writer import Change, MarkedLayer
from lederr.structures import ImageInfo
from lederr.support.progress import say

_FLAGS = {"0", "1", "-1"}


class _OtherColumns:
    """What a new row gets in the columns that lederr does not read."""

    def __init__(self, table: Table) -> None:
        places = [at for at in table.columns.others if at not in table.measures]
        values: dict[int, Counter[str]] = {at: Counter() for at in places}
        pairs: dict[int, set[tuple[str, str]]] = defaultdict(set)
        self.model, self.lists_empty_images = "", not table.columns.headings
        for span, cells in table.rows():
            is_empty = has_no_label(table, cells)
            self.lists_empty_images |= is_empty
            self.model = self.model or ("" if is_empty or any(cells[table.columns.count :]) else table.source(span))
            for at in () if is_empty else places:
                values[at][cells[at]] += 1
                pairs[at].add((cells[table.columns.file], cells[at]))
        self.serials = [
            at for at, own in values.items() if 2 < len(own) == own.total() and all(map(str.isdecimal, own))
        ]
        self.last = {at: max(int(value[:18]) for value in values[at]) for at in self.serials}
        self.usual = {at: _usual(own) for at, own in values.items()}
        images = len({name for own in pairs.values() for name, _ in own})
        self.of_image = [at for at in places if len(pairs[at]) == images and not values[at].keys() <= _FLAGS]

    def cells(self, sibling: list[str] | None) -> dict[int, str]:
        self.last = {at: last + 1 for at, last in self.last.items()}
        own = {at: sibling[at] for at in self.of_image} if sibling else {}
        return self.usual | own | {at: str(last) for at, last in self.last.items()}


def _usual(values: Counter[str]) -> str:
    """A flag is off, unless it is always on, as Open Images' `Confidence` is."""
    if len(values) > 1 and values.keys() <= _FLAGS:
        return "0"
    return next((value for value, uses in values.most_common(1) if 2 * uses > values.total()), "")


class _Editor:
    def __init__(self, table: Table, coding: RowCoding) -> None:
        self.table, self.coding = table, coding
        self.replaced: dict[Span, list[str]] = {}
        self.appended: list[str] = []
        self.emptied: list[str] = []

    @cached_property
    def others(self) -> _OtherColumns:
        return _OtherColumns(self.table)

    @cached_property
    def _class_fields(self) -> ClassFields:
        columns = self.table.columns
        fields = ClassFields(columns.headings[at] for at in columns.others)
        for _, cells in self.table.rows() if columns.others else ():
            fields.meet(cells[columns.name or 0], dict(zip(columns.headings, cells, strict=False)))
        return fields

    def _about_class(self, name: str) -> dict[int, str]:
        headings = self.table.columns.headings
        return {headings.index(key): value or "" for key, value in self._class_fields.of(name).items()}

    def change(self, key: str, change: Change) -> None:
        table, image = self.table, change.image
        rows = [(span, table.cells(span)) for span in table.images.get(key, [])]
        spans, sibling = {span.line: span for span, _ in rows}, rows[0][1] if rows else None

        def spell(former: Mark | None, mark: Mark) -> str:
            cells = {} if former else self._about_image(key, image, sibling)
            if table.columns.name is not None and (former is None or former.name != mark.name):
                cells |= self._about_class(str(mark.name)) | {table.columns.name: str(mark.name)}
            if former is None or former.geometry is not mark.geometry:
                new = self.coding.cells(table, mark, image, change.decimals)
                old = self.coding.cells(table, former, image, change.decimals) if former else {}
                cells |= {at: text for at, text in new.items() if text != old.get(at)}
            if former is None and table.columns.crowd is not None:
                cells[table.columns.crowd] = str(int(mark.crowd))
            return table.with_cells(table.source(spans[mark.place]) if former else self.others.model, cells)

        kept, added = change.applied(self.coding.marks(table, rows, image), spell)
        if not kept and not added:
            # An empty row would stop most trainers, but `inject` must find each image again.
            if change.disguise or self.others.lists_empty_images:
                added = [self.empty_row(key, image, sibling)]
            else:
                self.emptied.append(key)
        self.replaced |= {span: [kept[line]] if line in kept else [] for line, span in spans.items()}
        (self.replaced[rows[-1][0]] if rows else self.appended).extend(added)

    def _about_image(self, key: str, image: ImageInfo, sibling: list[str] | None) -> dict[int, str]:
        columns = self.table.columns
        is_declared = sibling is None or any(sibling[at] for at in columns.size)
        size = [str(image.width), str(image.height)] if is_declared else []
        cells = dict.fromkeys(range(columns.count), "") | self.others.cells(sibling)
        return cells | dict(zip(columns.size, size, strict=False)) | {columns.file: key}

    def empty_row(self, key: str, image: ImageInfo, sibling: list[str] | None) -> str:
        return self.table.with_cells("", self._about_image(key, image, sibling))

    def text(self, renumber: bool) -> str:
        table, serials, numbers = self.table, self.others.serials if renumber else [], count()

        def numbered(row: str) -> str:
            return table.with_cells(row, dict.fromkeys(serials, str(next(numbers)))) if serials else row

        spans = (span for span, _ in table.rows()) if serials else sorted(self.replaced)
        replaced = [(span, [*map(numbered, self.replaced.get(span, [table.source(span)]))]) for span in spans]
        return spliced(table.text, replaced, [*map(numbered, self.appended)])


def rewrite(codings: Mapping[Path, RowCoding], file: Path, changes: Mapping[int | str, Change], target: Path) -> None:
    editor = _Editor(Table(file), codings[file])
    for key, change in changes.items():
        editor.change(str(key), change)
    for entry in change.dataset.entries if change.disguise else ():
        stored = entry.labels
        assert isinstance(stored, MarkedLayer)
        if stored.file == file and stored.key not in changes and stored.key not in editor.table.images:
            editor.appended.append(editor.empty_row(str(stored.key), entry.image, None))
    if editor.emptied:
        lost = f"{counted(len(editor.emptied), 'image')} without boxes: {some(editor.emptied)}"
        say(f"{file.name} no longer lists {lost}.")
    target.write_bytes(editor.table.text.encoded(editor.text(change.disguise)))
