"""Which of the model's class ids means which class, judged by what it predicts where the labels are."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from lederr.formats.classes import class_finder, read_class_list
from lederr.formats.coco.document import Id, IdIndex, loose_id
from lederr.formats.faults import Notes, counted, some
from lederr.formats.names import NameIndex
from lederr.formats.options import DataOptions
from lederr.formats.predictions.former import Former
from lederr.formats.synonyms import match_names
from lederr.formats.table import format_of
from lederr.structures import VOID, Classes, Dataset
from lederr.structures.dataset import image_stem
from lederr.support.errors import InputError

ClassOf = Callable[[Id], int | None]
Pairs = Counter[tuple[Id, int]]  # (the model's id, the label's class) -> how often they meet

# COCO numbers its 80 classes from 1 to 90.
_COCO_IDS = [own for own in range(1, 91) if own not in (12, 26, 29, 30, 45, 66, 68, 69, 71, 83)]
ENOUGH_PAIRS = 20
_ENDING = re.compile(
    r"[_.-](pred\w*|prob\w*|logits|cp_masks|masks?|labels?|seg|colou?r|leftImg8bit\w*|gtFine\w*)$", re.I
)


@dataclass
class Matching(Notes):
    """One reading of one model's predictions."""

    source: Path = field(kw_only=True)
    dataset: Dataset = field(kw_only=True)
    options: DataOptions = field(kw_only=True)
    strict: bool = field(kw_only=True, default=True)
    trusted: bool = field(kw_only=True, default=False)  # lederr wrote the file itself
    aliases: Mapping[str, str] = field(kw_only=True, default_factory=dict)  # the model's names, to the labels'
    former: Former | None = field(kw_only=True, default=None)

    def tell(self, text: str) -> None:
        self.notice(f"{self.source.name}: {text}")

    def out_of_line(self, evidence: str, remedy: str) -> None:
        if self.strict and not self.options.trust_predictions:
            remedy += f", delete {self.former.record}, which ties it to earlier labels" if self.former else ""
            cause = f"does not line up with the labels: {evidence}. {remedy}, or pass data.trust_predictions=true"
            raise InputError(self.source, cause)
        if not self.trusted:
            self.tell(f"does not line up with the labels: {evidence}.")

    @cached_property
    def names(self) -> list[str]:
        """The entries' images, and then those that are not audited, whose predictions must land on no namesake."""
        names = [entry.image.name for entry in self.dataset.entries]
        return [*(self.former.names_of(names) if self.former else names), *getattr(self.dataset, "unaudited", ())]

    @cached_property
    def _index(self) -> NameIndex:
        return NameIndex(self.names)

    def position(self, name: str) -> int | None:
        """The entry that a name means. Refuses a name that could mean two."""
        fitting = self._index.find(name)
        fitting = [at for at in fitting if self.names[at] == name] or fitting  # Cat/1.jpg beside cat/1.jpg
        audited = [at for at in fitting if at < len(self.dataset.entries)]
        if len(audited) > 1 or (audited and len({image_stem(self.names[at]) for at in fitting}) > 1):
            either = f"{self.names[fitting[0]]} or {self.names[fitting[1]]}"
            remedy = "name the subfolder and the image's suffix, or audit each alone"
            raise InputError(self.source, f"{name!r} could mean {either}; {remedy}")
        return audited[0] if audited else None

    def pair(self, names: Sequence[str]) -> dict[int, int]:
        """Entry -> the position of its file among `names`: images' names or stems, perhaps ending in `_pred`."""
        # `a.jpg.txt` is for `a.jpg.png` if there is such an image, and else for `a.jpg`.
        stems = {image_stem(name).rpartition("/")[2] for name in self.names}
        doubled = [name != image_stem(name) and name.rpartition("/")[2] in stems for name in names]
        positions = [self.position(name + ".jpg" * twice) for name, twice in zip(names, doubled, strict=True)]
        if all(at is None for at in positions):
            ending = _ENDING.search(self.dataset.entries[0].image.stem)
            positions = [self.position(_ENDING.sub("", image_stem(n)) + (ending[0] if ending else "")) for n in names]
        paired: dict[int, int] = {}
        for index, at in enumerate(positions):
            if at is not None and paired.setdefault(at, index) != index:
                both = f"{names[paired[at]]} and {names[index]}"
                raise InputError(self.source, f"both {both} could be for {self.dataset.entries[at].image.name}")
        if not paired:
            raise self.nothing_in_common(names)
        if len(paired) < len(names):
            self.tell(f"left out {counted(len(names) - len(paired), 'file')} for images that the labels lack.")
        return paired

    def nothing_usable(self) -> InputError:
        if not self.faults:
            return InputError(self.source, "holds no usable prediction")
        first = self.faults[0]
        place = (
            f"at {first.detail}" if first.file == str(self.source) else f"in {Path(first.file).name}: {first.detail}"
        )
        return InputError(self.source, f"holds no usable prediction; the first is {place}")

    def nothing_in_common(self, examples: Collection[object]) -> InputError:
        images = [entry.image for entry in self.dataset.entries[:3]]
        ours = some(image.name if image.id is None else f"{image.name} (id {image.id!r})" for image in images)
        return InputError(
            self.source, f"has no image in common with the labels: it has {some(examples, 3)}; the labels have {ours}"
        )


def _readings(classes: Classes) -> Iterator[tuple[str, ClassOf]]:
    """The usual ways in which a model numbers classes, the plainest first."""
    by_id, by_name = IdIndex(classes.ids or range(len(classes))), class_finder(classes.names)
    coco_position = {own: position for position, own in enumerate(_COCO_IDS)}

    def number(read: Callable[[int], int | None]) -> ClassOf:
        return lambda own: read(own) if isinstance(own, int) else by_name(own)

    def position(at: int) -> int | None:
        return at if 0 <= at < len(classes) else None

    yield "the labels' ids", lambda own: by_id.get(own, by_name(own) if isinstance(own, str) else None)
    yield "positions in the class list, from 0", number(position)
    yield "the labels' ids less one", number(lambda own: by_id.get(own + 1))
    yield "the labels' ids plus one", number(lambda own: by_id.get(own - 1))
    yield "positions in the class list, from 1", number(lambda own: position(own - 1))
    yield "COCO's 80 for its 91", number(lambda own: by_id.get(_COCO_IDS[own]) if 0 <= own < 80 else None)
    yield "COCO's 91 for its 80", number(lambda own: position(coco_position.get(own, -1)))


def match_classes(
    matching: Matching,
    used: Collection[Id],
    pairs: Pairs,
    named: dict[Id, str] | None = None,
    by_position: bool = False,
    judged: bool = True,
) -> dict[Id, int]:
    """The model's id -> class, for those of `used` that have one. `named` is the model's own class list."""
    classes, options = matching.dataset.classes, matching.options
    readings = list(_readings(classes))
    if by_position:
        readings[:2] = readings[1::-1]
    if has_no_class_order(matching.dataset):
        readings.append(("the classes that they lie on", _partners(pairs, 1).get))
    if options.prediction_classes:
        listed = read_class_list(options.prediction_classes)
        named = dict(zip(listed.ids or range(len(listed.names)), listed.names, strict=True))
    found = match_names(list((named or {}).values()), classes.names, matching.aliases)
    by_name = {own: None if at == VOID else at for own, at in zip(named or (), found, strict=True)}
    if options.prediction_classes or any(category is not None for category in by_name.values()):
        readings = [("names", by_name.get)]
        # What a model calls an object whose class it lacks says nothing about the order of its classes.
        pairs = Counter({pair: n for pair, n in pairs.items() if by_name.get(pair[0], 0) is not None})
    else:
        if foreign := [name for own, name in (named or {}).items() if own in used and loose_id(name) != own]:
            matching.tell(f"none of its class names ({some(foreign)}) is among the labels', so its ids are used.")
        if options.trust_predictions:
            del readings[1:]

    mappings = [{own: at for own in used if (at := read(own)) is not None} for _, read in readings]
    agreed = [sum(n for (own, label), n in pairs.items() if mapping.get(own) == label) for mapping in mappings]
    best = max(range(len(readings)), key=lambda at: (agreed[at], len(mappings[at])))
    total = sum(pairs.values())
    # The plain reading stands unless another is clearly better: a few pairs may all be label errors.
    clearly = agreed[best] > 1.5 * agreed[0] + 2 and agreed[best] >= 0.3 * total
    clearly |= has_no_class_order(matching.dataset) and agreed[best] > agreed[0] + 2 + 0.1 * total
    if not clearly and not (len(mappings[best]) > len(mappings[0]) and (agreed[best] > agreed[0] or not mappings[0])):
        best = 0
    if not mappings[best]:
        ours = some(classes.ids or range(len(classes)))
        raise InputError(
            matching.source,
            f"none of its classes ({some(used)}) is among the labels' ({ours}); see data.prediction_classes",
        )
    if best:
        evidence = (
            f", as {agreed[best] / total:.0%} then agree with the labels, against {agreed[0] / total:.0%}"
            if total
            else ""
        )
        matching.tell(f"its class ids are read as {readings[best][0]}{evidence}.")
    if judged:
        judge_order(matching, pairs, mappings[best])
    return mappings[best]


def has_no_class_order(dataset: Dataset) -> bool:
    """VOC's XML files name their classes and number none, so only the agreement can tell what a model's ids mean."""
    form = format_of(dataset)
    return form is not None and not form.numbers_classes and not dataset.classes.ids


def _partners(pairs: Pairs, least: int) -> dict[Id, int]:
    """One class for each id, and one id for each class, where they meet `least` times or more."""
    partners: dict[Id, int] = {}
    for (own, label), count in pairs.most_common():
        if count >= least and own not in partners and label not in partners.values():
            partners[own] = label
    return partners


def judge_order(matching: Matching, pairs: Pairs, mapping: dict[Id, int], least: float = 0.1) -> None:
    """A weak model disagrees here and there. One with another class order disagrees the same way every time."""
    total = sum(pairs.values())
    if total < ENOUGH_PAIRS:
        return
    agreed = sum(count for (own, label), count in pairs.items() if mapping.get(own) == label)
    partner = _partners(pairs, 3)
    reordered = sum(pairs[pair] for pair in partner.items())
    names = matching.dataset.classes.names
    moved = {own: label for own, label in partner.items() if mapping.get(own) != label}
    seen: Counter[Id] = Counter()
    for (own, _), count in pairs.items():
        seen[own] += count
    always = [own for own, label in moved.items() if pairs[own, label] >= max(10, 0.75 * seen[own]) and own in mapping]
    exchanged = [own for own in always if mapping[own] in (moved[other] for other in always)]
    if exchanged or agreed < least * total or reordered - agreed > 0.3 * total:
        hint = "".join(f"; its class {own!r} lies on {names[moved[own]]!r}" for own in (exchanged or list(moved))[:2])
        evidence = f"the class agrees in {agreed / total:.0%} of the places where both have one{hint}"
        matching.out_of_line(evidence, "List the model's classes in a file and pass data.prediction_classes=FILE")
    elif always:
        own = always[0]
        matching.tell(f"what it calls {names[mapping[own]]!r} is nearly always labelled {names[moved[own]]!r}.")


def evident_classes(matching: Matching, predicted: set[int], labelled: Counter[int]) -> frozenset[int]:
    """What the model can predict. `labelled` counts each class's images: a rare one may just not have come up."""
    classes = matching.dataset.classes
    knows_most = 2 * len(predicted & labelled.keys()) >= len(labelled)
    covered = predicted | {at for at in range(len(classes)) if knows_most and labelled[at] < 5}
    if absent := [classes.names[at] for at in sorted(labelled) if at not in covered]:
        matching.tell(f"never predicts {some(absent)}, so it cannot judge those labels.")
    return frozenset(covered)
