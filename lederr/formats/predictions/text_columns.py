"""The orders in which tools write a row's words. Each is turned into Ultralytics': class, shape, confidence."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from lederr.formats.named_rows.files import is_number
from lederr.formats.yolo.rows import to_share, words_of

_KITTI = 14  # numbers, without the score


@dataclass(frozen=True)
class Columns:
    title: str
    lead: tuple[int, ...] = ()  # the words that come first, by their places
    rest: int = 0  # where the words that follow them start
    last: tuple[int, ...] = ()
    keypoint_numbers: int = 0

    def arranged(self, words: list[str]) -> list[str]:
        """A row that is too short for this order stays as it is."""
        if len(words) < max(self.rest, 5):
            return words
        return [*(words[at] for at in self.lead), *words[self.rest :], *(words[at] for at in self.last)]


PLAIN = Columns("class, box and confidence")
_KITTI_COLUMNS = Columns("KITTI's", (0, 4, 5, 6, 7), 1 + _KITTI)
_CONFIDENCE_SECOND = Columns("class, confidence and box", (0,), 2, (1,))
_OF_SIX = (
    Columns("box, confidence and class", (5, 0, 1, 2, 3, 4), 6),
    Columns("box, class and confidence", (4, 0, 1, 2, 3, 5), 6),
    Columns("confidence, class and box", (1, 2, 3, 4, 5, 0), 6),
)


def named_words(line: str) -> list[str]:
    """With a class name of several words as one."""
    words = words_of(line)
    first = next((at for at, word in enumerate(words) if is_number(word)), 0)
    return [" ".join(words[:first]), *words[first:]] if first > 1 else words


def is_track(number: float) -> bool:
    return number.is_integer() and number >= -1


def possible_columns(rows: Sequence[list[str]], labelled_keypoints: int) -> Iterator[Columns]:
    """For a sample of rows, the likeliest first. `labelled_keypoints` counts the numbers after a label's box."""
    lengths = Counter(map(len, rows))
    usual = lengths.most_common(1)[0][0] if rows else 0
    if usual - 1 in (_KITTI, _KITTI + 1) and not any(is_number(row[0]) for row in rows) and len(lengths) == 1:
        yield _KITTI_COLUMNS
    shortest = min((length for length in lengths if length >= usual - 1), default=0)
    pose = None
    if shortest > 6 and 10 * (lengths[shortest] + lengths[shortest + 1]) >= 9 * len(rows):
        pose = _pose([row for row in rows if len(row) == shortest], labelled_keypoints)
    yield from filter(None, (pose, PLAIN) if labelled_keypoints else (PLAIN, pose))
    if usual > 5:
        yield _CONFIDENCE_SECOND
    if usual == 6:
        yield from _OF_SIX


def _pose(rows: list[list[str]], labelled: int) -> Columns | None:
    """A point has two or three numbers, and a confidence, a track id or both may follow the last."""
    sound = []
    for row in rows:
        with suppress(ValueError):
            sound.append([*map(to_share, row[1:])])
    if not sound:
        return None
    numbers = np.array(sound)
    centres, sizes, after = numbers[:, None, :2], numbers[:, None, 2:4], numbers[:, 4:]
    is_tracked = all(map(is_track, after[:, -1].tolist())) and after[:, -1].max() >= 1
    ranks: dict[int, tuple[float, ...]] = {}
    for each in (3, 2):
        for tail in range(3 if is_tracked else 2):
            if (count := after.shape[1] - tail) > 0 and count % each == 0:
                points = after[:, :count].reshape(len(after), -1, each)[..., :2]
                inside = (np.abs(points - centres) <= 0.75 * sizes).all(2)[points.any(2)]
                share = round(inside.mean(), 1) if inside.size else 0.5
                ranks[count] = max(ranks.get(count, ()), (share, labelled - count in (0, 1), tail))
    count = max(ranks, key=ranks.__getitem__, default=0)
    if not count or (ranks[count][0] < 0.5 and labelled - count not in (0, 1)):  # a label may end in a track id
        return None
    return Columns("boxes with keypoints, which are not used", tuple(range(5)), 5 + count, keypoint_numbers=count)
