"""Writes an export again. The export lacks the project's configuration, so a new result follows an old one."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from lederr.formats.json_edits import Items, JsonText, Member
from lederr.formats.label_studio.results import (
    GEOMETRY_KEYS,
    Result,
    annotation_of,
    class_of,
    geometry_values,
    kind_of,
    label_key,
    marks_of,
    regions_in,
)
from lederr.formats.marks.mark import ClassName, Mark, geometry_of
from lederr.formats.marks.shapes import Geometry, Rotated, Upright
from lederr.formats.marks.writer import Change
from lederr.structures import ImageInfo
from lederr.support.errors import InputError
from lederr.support.seeds import digest

_Placed = list[tuple[int | None, Result]]  # a region's results, each with the position that it had
_COPIED = (
    "original_width",
    "original_height",
    "image_rotation",
    "value",
    "id",
    "from_name",
    "to_name",
    "type",
    "origin",
)


class _Models:
    """For each kind of shape, and each class: the results that draw and name one such region."""

    def __init__(self, text: JsonText, file: Path) -> None:
        self._file = file
        self._found: dict[tuple[type[Geometry], ClassName | None], list[Result]] = {}
        for member in text.records():
            annotation = annotation_of(member.value) if isinstance(member.value, dict) else None
            for place, members in regions_in(annotation.results if annotation else []).items():
                has_area = members[place]["value"].keys() & {"height", "points", "radiusX", "rle"}
                if has_area and (name := class_of(members)) is not None:
                    own = [members[at] for at in _drawing_and_naming(place, members)]
                    self._found.setdefault((kind_of(members[place]), name), own)
                    self._found.setdefault((kind_of(members[place]), None), own)

    def of(self, mark: Mark) -> list[Result]:
        kind = _kind(mark)
        if not (found := self._found.get((kind, mark.name)) or self._found.get((kind, None))):
            raise InputError(self._file, "has no region whose control a new one could be given")
        return found


def _kind(mark: Mark) -> type[Geometry]:
    return Rotated if isinstance(mark.geometry, Upright) else type(geometry_of(mark))


def _drawing_and_naming(place: int, members: dict[int, Result]) -> list[int]:
    named = next((at for at, one in members.items() if (key := label_key(one)) and one["value"][key]), place)
    return list(dict.fromkeys([place, named]))


def rewrite(file: Path, changes: Mapping[int | str, Change], target: Path) -> None:
    text = JsonText(file)
    models = _Models(text, file)

    def changed() -> Iterator[tuple[Member, Any]]:
        for key, member in enumerate(text.records()):
            if (change := changes.get(key)) and (annotation := annotation_of(task := member.value)):
                own, at = list(task[annotation.key]), annotation.position
                results = _results(annotation.results, change, models)
                own[at] = own[at] | {"result": results}
                if "result_count" in own[at]:
                    own[at]["result_count"] = len({str(one.get("id")) for one in results if isinstance(one, dict)})
                yield member, task | {annotation.key: own}

    text.write(changed(), target)


def _results(results: list[Any], change: Change, models: _Models) -> Items:
    regions, image, marks = regions_in(results), change.image, marks_of(results, change.image)

    def spell(former: Mark | None, mark: Mark) -> _Placed:
        if former is None:
            own = digest([image.name, mark.name, geometry_of(mark).extent, mark.place])[:10]
            return [(None, _new(model, mark, own, image)) for model in models.of(mark)]
        return _changed(regions[mark.place], former, mark, image, models)

    placed, following = change.applied(marks, spell)
    pairs = [pair for own in placed.values() for pair in own]
    kept = {at: result for at, result in pairs if at is not None}
    added = [*(result for at, result in pairs if at is None), *(result for own in following for _, result in own)]
    taken = [at for members in regions.values() for at in members]
    present = [result.get("id") for result in (*kept.values(), *added)]
    lost = [mark.id for mark in marks if mark.id is not None and mark.id not in present]
    # What pointed at a removed region would stop the task from opening.
    for at, result in enumerate(results):
        if isinstance(result, dict) and any(result.get(end) in lost for end in ("from_id", "to_id")):
            taken.append(at)

    def freed(result: Result) -> Result:
        return {key: value for key, value in result.items() if key != "parentID" or value not in lost}

    return Items(results, {at: freed(result) for at, result in kept.items()}, map(freed, added), taken)


def _changed(members: dict[int, Result], former: Mark, mark: Mark, image: ImageInfo, models: _Models) -> _Placed:
    results, own = dict(members), _drawing_and_naming(mark.place, members)
    if former.geometry is not mark.geometry:  # each of a region's results repeats its geometry
        values = geometry_values(geometry_of(mark), image)
        stale = () if _kind(former) is _kind(mark) else GEOMETRY_KEYS
        for at, result in members.items():
            if result["value"].keys() & {*GEOMETRY_KEYS}:
                results[at] = result | {"value": {k: v for k, v in result["value"].items() if k not in stale} | values}
        if stale:  # another kind of shape takes another control
            new = [_new(model, mark, mark.id, image) for model in models.of(mark)]
            new[0] = {key: value for key, value in members[mark.place].items() if key not in _COPIED} | new[0]
            places = [*own[: len(new)], None]
            return [*zip(places, new, strict=False), *((at, one) for at, one in results.items() if at not in own)]
    if former.name != mark.name:
        named, model = results[own[-1]], models.of(mark)[-1]
        key = label_key(named) or "labels"
        others = [name for name in named["value"][key][1:] if name != mark.name]
        results[own[-1]] = named | {"value": named["value"] | {key: [str(mark.name), *others]}}
        if class_of({0: model}) == mark.name and model.get("type") == named.get("type") and "from_name" in model:
            results[own[-1]]["from_name"] = model["from_name"]  # each class belongs to one control
    return list(results.items())


def _new(model: Result, mark: Mark, own: int | str | None, image: ImageInfo) -> Result:
    value = geometry_values(geometry_of(mark), image) | ({"closed": True} if "closed" in model["value"] else {})
    value |= {key: [str(mark.name)]} if (key := label_key(model)) else {}
    fields = {"original_width": image.width, "original_height": image.height, "image_rotation": 0, "origin": "manual"}
    return {key: fields.get(key, old) for key, old in model.items() if key in _COPIED} | {"value": value, "id": own}
