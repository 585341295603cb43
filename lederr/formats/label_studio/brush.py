"""A brush region's mask: the bytes of an RGBA picture as runs, packed bit by bit."""

from typing import Any

import numpy as np

from lederr.structures import Mask
from lederr.structures.masks import Shape

_LENGTH_BITS = (3, 4, 8, 16)  # a run's length takes one of four widths, which the header declares


class _Bits:
    def __init__(self, data: bytes) -> None:
        self._data, self._at = data, 0

    def take(self, count: int) -> int:
        start, self._at = self._at // 8, self._at + count
        if self._at > 8 * len(self._data):
            raise ValueError("its brush mask ends early")
        return int.from_bytes(self._data[start : -(-self._at // 8)]) >> -self._at % 8 & (1 << count) - 1


def decode_brush(rle: Any, shape: Shape) -> Mask:
    """(H, W) where it is at least half as opaque as at its most, which cuts a smoothed edge in the middle."""
    if not isinstance(rle, list) or not all(type(byte) is int for byte in rle):
        raise ValueError("its brush mask is not a list of bytes")
    bits = _Bits(bytes(rle))
    total, value_bits = bits.take(32), bits.take(5) + 1
    length_bits = [bits.take(4) + 1 for _ in _LENGTH_BITS]
    if total != 4 * shape[0] * shape[1]:
        raise ValueError(f"its brush mask has {total // 4:,} pixels, not the image's {shape[1]} × {shape[0]}")
    opacity, done = np.zeros(total // 4, np.uint8), 0
    while done < total:
        repeats, length = bits.take(1), bits.take(length_bits[bits.take(2)]) + 1
        for stride in [length] if repeats else [1] * length:
            opacity[done // 4 : (done + stride) // 4] = min(bits.take(value_bits), 255)  # each fourth byte
            done += stride
    return (opacity > opacity.max() // 2).reshape(shape)


def encode_brush(mask: Mask) -> list[int]:
    pixels = mask.ravel()
    starts = np.flatnonzero(np.diff(pixels, prepend=not pixels[0]))
    fields = [(4 * pixels.size, 32), (7, 5), *((width - 1, 4) for width in _LENGTH_BITS)]
    for is_set, length in zip(pixels[starts].tolist(), (4 * np.diff(starts, append=pixels.size)).tolist(), strict=True):
        for done in range(0, length, 1 << _LENGTH_BITS[-1]):
            more = min(length - done, 1 << _LENGTH_BITS[-1]) - 1
            choice = next(at for at, width in enumerate(_LENGTH_BITS) if more < 1 << width)
            fields += [(1, 1), (choice, 2), (more, _LENGTH_BITS[choice]), (255 * is_set, 8)]
    digits = "".join(f"{value:0{width}b}" for value, width in fields)
    digits += "0" * (-len(digits) % 16)  # the SDK's validation asks for an even number of bytes
    return list(int(digits, 2).to_bytes(len(digits) // 8))
