"""Writes a table again. Only the cells that a change touches differ, and a new row follows its image's last."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lederr.formats.editing import Output, TreeWriter
from lederr.formats.faults import Notes, counted, some
from lederr.formats.marks.class_fields import ClassFields
from lederr.formats.marks.mark import ClassName
from lederr.formats.marks.naming import Naming
from lederr.formats.reading import Changes
from lederr.formats.whole.labels import Relabelling, stored_in
from lederr.formats.whole.tables.columns import flag_in
from lederr.formats.whole.tables.stores import Row, Versions
from lederr.formats.whole.tables.table import LabelTable
from lederr.structures import Dataset
from lederr.support.errors import InputError
from lederr.support.progress import say


@dataclass(frozen=True)
class ClassTableWriter:
    tables: Sequence[LabelTable]
    owners: Mapping[str, tuple[LabelTable, str]]  # an image's table, and its name there
    naming: Naming
    tree: TreeWriter | None  # where a folder was named

    def __call__(self, dataset: Dataset, changes: Changes, out: Path, disguise: bool) -> Path:
        own: dict[LabelTable, dict[str, Relabelling]] = defaultdict(dict)
        for entry, labels in changes:
            table, key = self.owners[entry.image.name]
            own[table][key] = Relabelling.of(entry, labels)
        if self.tree:
            self.tree(dataset, (), out, disguise)
        for table in self.tables:
            path = table.store.path
            target = Output(self.tree.root, out, dataset.classes, disguise).target(path) if self.tree else out
            _Editor(table, self.naming, dataset.classes.names, disguise).write(own[table], target)
        return Path()

    def keeps_rows(self, changes: Changes) -> bool:
        return all(
            self.owners[entry.image.name][0].holds_several or len(labels.regions) == len(stored_in(entry).rows)
            for entry, labels in changes
        )


class _Editor:
    def __init__(self, table: LabelTable, naming: Naming, names: Sequence[str], disguise: bool) -> None:
        self.table, self.naming, self.names, self.disguise = table, naming, names, disguise
        self.headings = [*table.store.headings]
        self.flags = {naming.categories.get(self.headings[at]): at for at in table.columns.flags}
        self.twins = ClassFields((), (self.headings[at] for at in table.columns.twins))
        self.spellings: dict[bool | None, Counter[Any]] = defaultdict(Counter)  # of the flags
        self.replaced: dict[int, Versions] = {}

    def write(self, changes: Mapping[str, Relabelling], target: Path) -> None:
        table, rows = self.table, defaultdict(list)
        for key, row in table.rows(Notes()):
            if key in changes:
                rows[key].append(row)
            self._meet(row[1])
        try:
            lost = [key for key, change in changes.items() if not self._change(rows[key], change)]
        except ValueError as error:
            raise InputError(table.store.path, str(error)) from error
        if lost:
            say(f"{table.store.path.name} no longer lists {counted(len(lost), 'image')} without a label: {some(lost)}.")
        new = dict.fromkeys(range(len(table.store.headings), len(self.headings)), self._flag(False))

        def edit(number: int) -> Versions | None:
            versions: Versions | None = self.replaced.get(number, [{}] if new else None)
            return versions and [new | values for values in versions]

        table.store.write(edit, self.headings, target)

    def _meet(self, values: list[Any]) -> None:
        columns = self.table.columns
        if columns.twins and columns.label is not None:
            with suppress(ValueError):
                said = "\n".join(map(str, self.table.labels(values)))
                self.twins.meet(said, dict(zip(self.headings, values, strict=False)))
        for value in (values[at] for at in columns.flags if self.spellings[True].total() < 1000):
            if value not in ("", None) and (flag := flag_in(value)) is not None:
                self.spellings[flag][value] += 1

    def _flag(self, is_on: bool) -> Any:
        """As the table spells it. Where it has both 0 and −1, the latter means unsure."""
        spellings = sorted(self.spellings[is_on], key=lambda own: (str(own)[0] != "0", -self.spellings[is_on][own]))
        return spellings[0] if spellings else 1 if is_on else None if self.spellings[True] else 0

    def _change(self, rows: list[Row], change: Relabelling) -> bool:
        """Whether the image still has a row."""
        table, places = self.table, iter(change.places)
        former: dict[int, list[ClassName]] = {}
        for number, values in rows:
            with suppress(ValueError):  # a faulty row stays as it is
                former[number] = table.labels(values)
        labels = {number: self._relabelled(own, places) for number, own in former.items()}
        added = [self.naming.spelled(self.names[category]) for category in change.added]
        for number in reversed(labels):
            room = len(added) if table.holds_several else int(not labels[number])
            labels[number], added = labels[number] + added[:room], added[room:]
        # An empty cell would stop most trainers, but `inject` must find each image again.
        keeps_empty = table.holds_several or (self.disguise and not any(labels.values()))
        for number in (number for number in labels if labels[number] != former[number]):
            is_kept = labels[number] or keeps_empty
            self.replaced[number] = [self._cells(former[number], labels[number])] if is_kept else []
        if added:
            number, values = next((row for row in reversed(rows) if row[0] in former), rows[-1])
            blank = dict.fromkeys([*range(len(table.store.headings), len(values))], None)
            blank |= dict.fromkeys(table.columns.flags, self._flag(False))
            self.replaced.setdefault(number, [{}]).extend(blank | self._cells([], [name]) for name in added)
        return any(self.replaced.get(number) != [] for number, _ in rows)

    def _relabelled(self, labels: list[ClassName], places: Iterator[int | None]) -> list[ClassName]:
        """A label of no known class has no place, and stays."""
        new = []
        for name in labels:
            if (before := self.naming.categories.get(name)) is None or (now := next(places)) == before:
                new.append(name)
            elif now is not None:
                new.append(self.naming.spelled(self.names[now]))
        return new

    def _cells(self, former: list[ClassName], labels: list[ClassName]) -> dict[int, Any]:
        if (at := self.table.columns.label) is None:
            touched = [name for name in (*former, *labels) if (name in former) != (name in labels)]
            return {self._column(name): self._flag(name in labels) for name in touched}
        twins = self.twins.of("\n".join(map(str, labels))) if labels else {}
        places = {self.headings[twin]: twin for twin in self.table.columns.twins}
        cells = {places[key]: value for key, value in twins.items()} if labels else dict.fromkeys(places.values())
        return cells | {at: self.table.coding.value(labels)}

    def _column(self, name: ClassName) -> int:
        """A split's table may lack a class that another has."""
        if (category := self.naming.categories.get(name)) is not None and category in self.flags:
            return self.flags[category]
        self.headings += [str(name)] * (str(name) not in self.headings)
        return self.headings.index(str(name))
