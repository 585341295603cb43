"""Records may give their class twice, as by its name and its id. One field is read, and the others must follow it."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from lederr.formats.marks.mark import ClassName
from lederr.formats.names import folded
from lederr.support.progress import say

_ABOUT_CLASS = re.compile(r"(super)?(class(es)?|labels?|categor(y|ies)|cls)(names?|ids?|index|idx|labels?)?|name")


class ClassFields:
    """Of the fields whose heading speaks of a class, those that have one value for each class."""

    def __init__(self, headings: Iterable[str], others: Iterable[str] = ()) -> None:
        """`others` are known to speak of a class."""
        own = (one for one in headings if _ABOUT_CLASS.fullmatch(re.sub(r"[\W_]", "", folded(one))))
        self._values: dict[str, dict[ClassName | None, Any]] = {key: {} for key in (*own, *others)}
        self._unknown: set[ClassName | None] = set()

    def meet(self, name: ClassName | None, record: Mapping[str, Any]) -> None:
        for key, values in list(self._values.items()):
            if (value := record.get(key)) not in (None, "") and values.setdefault(name, value) != value:
                del self._values[key]

    def of(self, name: ClassName | None) -> dict[str, Any]:
        """None where no record tells, since the former class's value would be wrong."""
        found = {key: values.get(name) for key, values in self._values.items() if values}
        if None in found.values() and name not in self._unknown:
            self._unknown.add(name)
            blank = " and ".join(key for key, value in found.items() if value is None)
            say(f"No label there tells the {blank} of {name!r}, so it is left empty.")
        return found
