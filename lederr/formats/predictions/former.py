"""The images that predictions were made for, where the labels have moved or lost some since."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

_NAMELESS = "\0"  # a new image under a name that was another's


@dataclass(frozen=True)
class Former:
    record: Path  # the file that tells of them
    names: Sequence[str]
    rows: Sequence[Sequence[int]]  # each one's positions among all the files or rows
    entries: Sequence[int | None]  # where each is now

    def names_of(self, present: Sequence[str]) -> list[str]:
        """What the predictions call each entry, and then the images that have gone."""
        taken = set(self.names)
        names = [_NAMELESS if name in taken else name for name in present]
        for name, at in zip(self.names, self.entries, strict=True):
            if at is None:
                names.append(name)
            else:
                names[at] = name
        return names
