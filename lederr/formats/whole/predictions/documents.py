"""Predictions in plain values, from JSON or from memory: by the images' names, or in the labels' order."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from lederr.formats.names import spread
from lederr.formats.predictions.agreement import Matching
from lederr.formats.predictions.dialects import image_named
from lederr.formats.text import shown
from lederr.formats.whole.predictions.arrays import place_array
from lederr.formats.whole.predictions.claims import claims_in
from lederr.formats.whole.predictions.collector import place_values
from lederr.formats.whole.predictions.rows import ImageNames, required_order
from lederr.formats.whole.predictions.tables import place_table
from lederr.formats.whole.tables.headings import image_rank
from lederr.formats.whole.values import as_array
from lederr.structures import Predictions
from lederr.support.errors import InputError


def place_named(matching: Matching, values: Iterable[tuple[str, Any]]) -> Predictions:
    def found() -> Iterator[tuple[int, str, Any]]:
        images = ImageNames(matching)
        yield from ((at, name, value) for name, value in values if (at := images.find(name)) is not None)
        images.finish()

    return place_values(matching, found())


def has_image_key(record: Any) -> bool:
    return isinstance(record, Mapping) and any(
        image_rank(str(key), None) is not None and key not in ("name", "id") and isinstance(value, str | int)
        for key, value in record.items()
    )


def place_document(matching: Matching, value: Any) -> Predictions:
    if isinstance(value, Mapping) and not has_image_key(value):
        return place_named(matching, ((str(name), own) for name, own in value.items()))
    items = [value] if isinstance(value, Mapping) else value
    if not isinstance(items, Sequence) or isinstance(items, str | bytes) or not items:
        raise InputError(matching.source, f"holds no predictions in a known form, but {shown(value)}")
    array = None if isinstance(items[0], Mapping) else as_array(items)
    if array is not None and array.dtype.kind in "biuf" and array.size and array.ndim < 3:
        return place_array(matching, array)
    records = [item for item in spread(items, 200) if isinstance(item, Mapping)]
    if any(has_image_key(record) or "id" in record for record in records):
        if any(image_named(dict(one)) and _has_objects(one) for one in records):
            return place_named(matching, ((image_named(item) or "", item) for item in items))
        headings = list(dict.fromkeys(key for record in records for key in record))

        def rows() -> Iterator[tuple[int, list[Any]]]:
            own = (item if isinstance(item, Mapping) else {} for item in items)
            return enumerate([*map(record.get, headings)] for record in own)

        return place_table(matching, [*map(str, headings)], rows, "item")
    order = required_order(matching, len(items))
    return place_values(matching, ((at, f"row {row}", items[row]) for at, row in order.items()), is_by_order=True)


def _has_objects(record: Mapping[Any, Any]) -> bool:
    try:
        claims = claims_in(record)
    except ValueError:
        return False
    return isinstance(claims, list) and any(claim.is_object for claim in claims)
