"""Arrays from files and from memory, and what one value says as a label."""

import math
import re
import sys
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lederr.formats.charsets import readable
from lederr.formats.marks.mark import ClassName
from lederr.formats.predictions.arrays import npy_header
from lederr.formats.text import shown
from lederr.support.errors import InputError

# `none` is not here, as it is a common class.
_NO_LABEL = re.compile(r"|nan|null|na|n/a|#n/a|<na>|-|[-−]1([.,]0*)?", re.IGNORECASE)
_SPREADSHEET_ERROR = re.compile(r"#(DIV/0!|VALUE!|REF!|NAME\?|NUM!|NULL!|SPILL!)")
_FRACTION = re.compile(r"[-+]?\d*[.,]\d*[1-9]\d*(e[-+]?\d+)?|[-+]?\d+e-\d+", re.IGNORECASE)


def mapped_array(path: Path) -> NDArray[Any]:
    """Numbers or text, not read yet. Never unpickles."""
    try:
        array: NDArray[Any] = np.lib.format.open_memmap(path, "r")
    except Exception as error:  # NumPy's header parser raises half a dozen types
        if "Python objects" in str(error):
            remedy = "save numbers or `array.astype(str)`; or for several labels, a matrix of 0 and 1"
            raise InputError(path, f"holds pickled objects, which lederr never opens; {remedy}") from error
        raise InputError(path, f"is not a NumPy array: {error}") from error
    if array.dtype.kind not in "biufUS" or not array.itemsize:
        raise InputError(path, f"holds values of type {array.dtype}, which are neither numbers nor text")
    if array.dtype.kind == "U" and array.ravel("K").view(f"{array.dtype.byteorder}u4").max(initial=0) > sys.maxunicode:
        raise InputError(path, "holds text that is damaged")
    return array


def shape_in(path: Path) -> tuple[int, ...]:
    """What a .npy file's header says; nothing for any other file."""
    try:
        if not path.is_file():
            return ()
        with path.open("rb") as stream:
            return npy_header(stream)[0]
    except Exception:
        return ()


def on_host(value: Any) -> Any:
    if hasattr(value, "detach"):  # a tensor, perhaps on a GPU or in a type that NumPy lacks
        value = value.detach().cpu()
        return value.float() if value.is_floating_point() else value
    return value


def as_array(value: Any) -> NDArray[Any] | None:
    """Of an array, a tensor, a pandas object or nested lists. None for lists of unequal lengths, and other things."""
    try:
        value = value.toarray() if hasattr(value, "toarray") else on_host(value)  # SciPy's sparse matrices
        return np.asarray(value) if hasattr(value, "__array__") or isinstance(value, list | tuple | range) else None
    except (TypeError, ValueError, RuntimeError, OverflowError):
        return None


def says_no_label(text: str) -> bool:
    return bool(_NO_LABEL.fullmatch(text.strip()))


def label_in(value: Any) -> ClassName | None:
    """None where it says that there is no label. Raises ValueError for what is no label at all."""
    if type(value) is int and abs(value) < 1e18:
        return None if value == -1 else value
    if getattr(value, "ndim", None) == 0:
        value = value.item()
    if isinstance(value, bytes):
        value = value.decode(errors="surrogateescape")
    if isinstance(value, str):
        if _SPREADSHEET_ERROR.fullmatch(value):
            raise ValueError(f"{value} is a spreadsheet's error")
        return None if says_no_label(value) else readable(value).strip()
    if isinstance(value, bool):
        return str(value)
    if value is None or type(value).__name__ == "NAType" or (isinstance(value, float) and math.isnan(value)):
        return None
    if isinstance(value, int | float) and abs(value) < 1e18 and value == int(value):
        return label_in(int(value))
    raise ValueError(f"{shown(value)} is neither a name nor a whole number")


def is_fraction(value: Any) -> bool:
    if isinstance(value, float):
        return math.isfinite(value) and not value.is_integer()
    return isinstance(value, str) and bool(_FRACTION.fullmatch(value))
