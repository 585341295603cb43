"""The shapes that labelling tools draw, in pixels. Each gives its outline, and can be fitted to another."""

import math
from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np
import shapely

from lederr.formats.faults import FaultCause, LabelError
from lederr.formats.geometry import bridged, checked_ring, polygons_of
from lederr.structures import Box, ImageInfo, Polygons, Region, Rle
from lederr.structures.boxes import Floats, bounds
from lederr.structures.masks import Crop, crop_of

_CORNERS = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)]) / 2  # clockwise from the top left
_ANGLES = np.linspace(0, 2 * np.pi, 48, endpoint=False)
_RIM = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)]) / 2
_SAME_OUTLINE = 0.97  # IoU


class EmptyMask(ValueError):
    pass


class Geometry:
    may_overhang = False  # a turned shape at the frame's edge has to

    @property
    def extent(self) -> Box:
        raise NotImplementedError

    def outline(self, image: ImageInfo) -> Polygons | Rle | None:
        raise NotImplementedError

    @classmethod
    def fitted(cls, region: Region, image: ImageInfo, former: "Geometry | None") -> "Geometry":
        """The shape of this kind that is closest to `region`, and lies as `former` did where that is open."""
        raise NotImplementedError


@dataclass(frozen=True)
class Upright(Geometry):
    box: Box

    @property
    def extent(self) -> Box:
        return self.box

    def outline(self, image: ImageInfo) -> None:
        return None

    @classmethod
    def fitted(cls, region: Region, image: ImageInfo, former: Geometry | None) -> Self:
        return cls(region.box)

    def rounded(self, decimals: int) -> Box:
        """Never to nothing."""
        left, top, right, bottom = (round(float(value), decimals) + 0.0 for value in self.box)
        return left, top, max(right, left + 10**-decimals), max(bottom, top + 10**-decimals)


@dataclass(frozen=True)
class Polygon(Geometry):
    ring: list[float]  # x, y, x, y, ...

    @property
    def extent(self) -> Box:
        return bounds([self.ring])

    @property
    def points(self) -> Floats:
        return np.reshape(self.ring, (-1, 2))

    def outline(self, image: ImageInfo) -> Polygons:
        return [checked_ring(self.ring, image)]

    @classmethod
    def fitted(cls, region: Region, image: ImageInfo, former: Geometry | None) -> Self:
        return cls(_points(region, image).ravel().tolist())


class Quadrilateral(Polygon):
    may_overhang = True

    @classmethod
    def fitted(cls, region: Region, image: ImageInfo, former: Geometry | None) -> Self:
        """Its first corner stays the first, as that tells where the object heads."""
        if len(points := _points(region, image)) != 4:
            points = Rotated.fitted(region, image, None).points
        if isinstance(former, Polygon):
            start = former.points[0] - former.points.mean(0)
            points = np.roll(points, -int(np.hypot(*(points - points.mean(0) - start).T).argmin()), 0)
        return cls(points.ravel().tolist())


@dataclass(frozen=True)
class Rotated(Geometry):
    """A rectangle, turned clockwise about its centre."""

    x: float
    y: float
    width: float
    height: float
    degrees: float = 0.0

    may_overhang = True
    _unit = _CORNERS

    def __post_init__(self) -> None:
        if self.width <= 0 or self.height <= 0:
            raise LabelError(FaultCause.EMPTY_BOX, f"{self.width:g} × {self.height:g} pixels")

    @classmethod
    def within(cls, box: Box, degrees: float = 0.0) -> Self:
        left, top, right, bottom = box
        return cls((left + right) / 2, (top + bottom) / 2, right - left, bottom - top, degrees)

    @classmethod
    def through(cls, corners: Floats) -> Self:
        across, down = corners[1] - corners[0], corners[2] - corners[1]
        x, y = corners.mean(0).tolist()
        return cls(x, y, math.hypot(*across), math.hypot(*down), math.degrees(math.atan2(across[1], across[0])) % 360)

    @property
    def unturned(self) -> Box:
        return self.x - self.width / 2, self.y - self.height / 2, self.x + self.width / 2, self.y + self.height / 2

    @property
    def points(self) -> Floats:
        cos, sin = math.cos(math.radians(self.degrees)), math.sin(math.radians(self.degrees))
        return self._unit * (self.width, self.height) @ np.array([[cos, sin], [-sin, cos]]) + (self.x, self.y)

    @property
    def extent(self) -> Box:
        return bounds([self.points.round(2).ravel().tolist()])

    def outline(self, image: ImageInfo) -> Polygons:
        return [checked_ring(self.points.round(2).ravel().tolist(), image)]

    @classmethod
    def fitted(cls, region: Region, image: ImageInfo, former: Geometry | None) -> Self:
        points, degrees = _points(region, image), former.degrees if isinstance(former, Rotated) else 0.0
        around = cls._turned_like(cv2.minAreaRect(points.astype(np.float32)), degrees)
        cos, sin = abs(math.cos(math.radians(degrees))), abs(math.sin(math.radians(degrees)))
        if len(points) == 4 and former and _iou(around.points, points) < 0.995 and abs(cos - sin) > 0.1:
            # It was stretched into a box: at its own angle, one rectangle fills that box.
            width, height = np.linalg.solve([[cos, sin], [sin, cos]], np.ptp(points, axis=0)).tolist()
            if min(width, height) >= 1:
                x, y = ((points.min(0) + points.max(0)) / 2).tolist()
                return cls(x, y, width, height, degrees)
        return around

    @classmethod
    def _turned_like(cls, found: tuple[tuple[float, float], tuple[float, float], float], wanted: float) -> Self:
        """Of the four ways to describe one shape, that with the angle nearest to `wanted`."""
        centre, size, degrees = found
        quarters = round((wanted - degrees) / 90)
        width, height = (max(round(side, 3), 1.0) for side in (size[::-1] if quarters % 2 else size))
        degrees = wanted if abs(degrees + 90 * quarters - wanted) < 0.1 else round(degrees + 90 * quarters, 2) % 360
        return cls(round(centre[0], 3), round(centre[1], 3), width, height, degrees)


class Ellipse(Rotated):
    _unit = _RIM

    @classmethod
    def fitted(cls, region: Region, image: ImageInfo, former: Geometry | None) -> Self:
        if len(points := _points(region, image)) >= 6:
            found = cv2.fitEllipse(points.astype(np.float32))
            if np.isfinite([*found[0], *found[1], found[2]]).all():
                ellipse = cls._turned_like(found, former.degrees if isinstance(former, Rotated) else 0.0)
                if not ellipse.degrees % 90:  # its box tells its size more exactly than a fit
                    box = cls.within(region.box)
                    ellipse = cls._turned_like(((box.x, box.y), (box.width, box.height), 0), ellipse.degrees)
                if ellipse.follows(region, image):
                    return ellipse
        return cls.within(region.box)

    def follows(self, region: Region, image: ImageInfo) -> bool:
        if not region.outline:
            return bool(np.allclose(self.extent, region.box, atol=0.5))
        return _iou(self.points, _points(region, image)) >= _SAME_OUTLINE


class Circle(Ellipse):
    @classmethod
    def fitted(cls, region: Region, image: ImageInfo, former: Geometry | None) -> Self:
        box = cls.within(region.box)
        return cls(box.x, box.y, *[(box.width + box.height) / 2] * 2)


@dataclass(frozen=True)
class Bitmap(Geometry):
    crop: Crop

    @classmethod
    def within(cls, mask: np.ndarray, left: int, top: int, image: ImageInfo) -> Self:
        """The part that is in the frame, of a `mask` whose corner lies at `left`, `top`."""
        inside = mask[max(-top, 0) : max(image.height - top, 0), max(-left, 0) : max(image.width - left, 0)]
        if not inside.any():
            raise EmptyMask("its mask has no pixel in the image")
        return cls(Crop.tight(inside, max(left, 0), max(top, 0)))

    @property
    def extent(self) -> Box:
        return self.crop.box

    def outline(self, image: ImageInfo) -> Rle:
        return self.crop.rle(image.shape)

    @classmethod
    def fitted(cls, region: Region, image: ImageInfo, former: Geometry | None) -> Self:
        if (crop := crop_of(region, image.shape)).area:
            return cls(crop)
        left, top = np.clip(region.box[:2], 0, (image.width - 1, image.height - 1)).astype(int).tolist()
        return cls(Crop(left, top, np.ones((1, 1), bool)))


def box_or_rotated(box: Box, degrees: float) -> Geometry:
    return Rotated.within(box, degrees) if degrees % 360 else Upright(box)


def _points(region: Region, image: ImageInfo) -> Floats:
    return np.reshape(bridged(polygons_of(region, image.shape)), (-1, 2)).astype(float)


def _iou(first: Floats, second: Floats) -> float:
    one, other = (shapely.make_valid(shapely.Polygon(points)) for points in (first, second))
    return float(one.intersection(other).area / (one.union(other).area or 1))
