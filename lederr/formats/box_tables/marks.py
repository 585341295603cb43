"""A row as a mark, and a mark as cells."""

import math
from dataclasses import dataclass

from lederr.formats.box_tables.cells import Span, Table, is_blank
from lederr.formats.geometry import four_numbers
from lederr.formats.marks.box_forms import BoxCoding
from lederr.formats.marks.mark import ONLY_CLASS, Mark, attempted, geometry_of
from lederr.formats.marks.shapes import Geometry, Polygon, Quadrilateral, Rotated, Upright, box_or_rotated
from lederr.formats.text import spelled, to_flag
from lederr.structures import ImageInfo


def numbers_in(table: Table, cells: list[str]) -> list[float]:
    places = table.columns.numbers
    if any(cells[table.columns.count :]):
        raise ValueError(f"it has {len(cells)} cells, and the header {table.columns.count}")
    return [*four_numbers(cells[places[0]])] if len(places) == 1 else [table.number(cells[at]) for at in places]


def has_no_label(table: Table, cells: list[str]) -> bool:
    """Such a row only lists its image."""
    return all(is_blank(cells[at]) for at in (*table.columns.numbers, table.columns.name) if at is not None)


@dataclass(frozen=True)
class RowCoding:
    boxes: BoxCoding
    in_radians: bool

    def marks(self, table: Table, rows: list[tuple[Span, list[str]]], image: ImageInfo) -> list[Mark]:
        columns, marks = table.columns, []
        for span, cells in rows:
            if not has_no_label(table, cells):
                name = ONLY_CLASS if columns.name is None else cells[columns.name] or None
                crowd = columns.crowd is not None and to_flag(cells[columns.crowd]) and cells[columns.crowd] != "-1"
                marks.append(
                    Mark(span.line, name, attempted(self._geometry, table, cells, image), bool(name and crowd))
                )
        return marks

    def _geometry(self, table: Table, cells: list[str], image: ImageInfo) -> Geometry:
        if len(numbers := numbers_in(table, cells)) == 8:
            return Quadrilateral(self.boxes.in_pixels(numbers, image))
        at = table.columns.angle
        angle = 0 if at is None or is_blank(cells[at]) else table.number(cells[at])
        return box_or_rotated(self.boxes.box(numbers, image), math.degrees(angle) if self.in_radians else angle)

    def cells(self, table: Table, mark: Mark, image: ImageInfo, decimals: int) -> dict[int, str]:
        """Those of its geometry."""
        geometry, columns = geometry_of(mark), table.columns
        decimals = 6 if self.boxes.in_shares else decimals
        if isinstance(geometry, Polygon):
            numbers = [round(number, decimals) for number in self.boxes.as_stored(geometry.ring, image)]
        else:
            box = geometry.unturned if isinstance(geometry, Rotated) else Upright(geometry.extent).rounded(decimals)
            numbers = self.boxes.numbers(box, image)
        texts = [spelled(number, 6) for number in numbers]
        if len(columns.numbers) == 1:
            return {columns.numbers[0]: f"[{', '.join(texts)}]"}
        cells = dict(zip(columns.numbers, texts, strict=True))
        cells |= {at: spelled(measure(*numbers), 6) for at, measure in table.measures.items()}
        if columns.angle is not None:
            degrees = geometry.degrees if isinstance(geometry, Rotated) else 0
            cells[columns.angle] = spelled(math.radians(degrees) if self.in_radians else degrees, 6)
        return {at: text.replace(".", table.decimal_mark or ".") for at, text in cells.items()}
