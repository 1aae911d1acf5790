"""`field.terrain`: a GeoTIFF of heights, laid under a field's own x and y."""

import math
import warnings
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..channels.model import Floats
from ..errors import InputError
from ..files.tables import Origin, tell
from ..protocols.member import Member

_DEGREES = "EPSG:4326"
_MOST_PIXELS = 4000  # a side; a finer file is averaged
# Along a path: the least of these that skips no pixel
_SAMPLES = 17, 33, 49, 65, 97, 129, 193, 257, 385, 513, 769, 1025
_LONGEST_STEP_M = 25  # even between coarse pixels: the slope just before a low antenna counts most
_CHUNK = 200_000  # samples worked on at once
_GRID = 64
_MARGIN = 0.3  # of the field's size, around it: relays may stand there
_MOST_ASTRAY_M = 20
_FEET = {"ft", "feet", "foot", "us survey foot"}
_LOWEST_M, _HIGHEST_M = -11_000, 9000  # anything beyond marks a void


def origin_of(members: Sequence[Member]) -> Origin | None:
    """The latitude and longitude of x = y = 0, if any member has its own."""
    known = np.array([(*member.degrees, *member.position[:2]) for member in members if member.degrees])
    if not len(known):
        return None
    lat, lon, x, y = known.T
    origin = Origin(*(float(degrees[0]) for degrees in Origin(lat[0], lon[0]).to_degrees(-x[:1], -y[:1])))
    if (astray_m := abs(np.subtract(origin.to_metres(lat, lon), (x, y))).max()) > _MOST_ASTRAY_M:
        raise InputError(
            f"the nodes' x and y differ from their lat and lon by up to {astray_m:,.0f} m. "
            "Keep one pair of columns."
        )
    return origin


class Terrain:
    """Nodes that have no degrees are in the file's own metres, or else counted from its south-west corner."""

    def __init__(self, path: Path, members: Sequence[Member]) -> None:
        try:
            import rasterio
        except ImportError:
            raise InputError("field.terrain needs rasterio: pip install 'motefield[terrain]'") from None
        self.path = path
        if not path.is_file():
            raise InputError(f"{path}: no such file. Check field.terrain.")
        places = np.array([member.position[:2] for member in members])
        margin_m = _MARGIN * max(np.ptp(places, axis=0).max(), 100)
        self.low, self.high = places.min(axis=0) - margin_m, places.max(axis=0) + margin_m
        try:
            with warnings.catch_warnings(action="ignore"), rasterio.open(path, driver="GTiff") as file:
                frame = self._align(file, origin_of(members), places)
                self._read(file)
        except (rasterio.errors.RasterioError, rasterio.errors.CRSError, UnicodeDecodeError):
            raise InputError(f"{path}: not a whole GeoTIFF. Export the heights as one.") from None
        ground_m = self.height_m(places)
        if np.isnan(ground_m).any():
            member = members[int(np.isnan(ground_m).argmax())]
            raise InputError(
                f"{path}: no height at node {member.name}, with places taken {frame}. "
                "Use a file that covers the field, and give the nodes' lat and lon."
            )
        facts = {
            "Heights": f"{ground_m.min():,.0f} to {ground_m.max():,.0f} m at the nodes",
            "Pixels": f"{self.step_m:.3g} m",
            "Places": frame,
        }
        tell(path, facts)

    def height_m(self, places: Floats) -> Floats:
        """At each row of x and y. NaN where the file has none."""
        return self._sample(self._pixels(places))

    def grid_m(self, x: Floats, y: Floats) -> Floats:
        """Heights with a row for each y."""
        return self.height_m(np.stack(np.meshgrid(x, y), axis=-1).reshape(-1, 2)).reshape(len(y), -1)

    @cached_property
    def grid(self) -> tuple[list[float], list[float], list[list[float | None]]]:
        """For a map: x, y, and a row of heights for each y."""
        x, y = np.linspace(self.low, self.high, _GRID).T
        heights = self.grid_m(x, y).round(1)
        rows = np.where(np.isnan(heights), np.array(None), heights)
        return x.round(1).tolist(), y.round(1).tolist(), rows.tolist()

    def degrees(self, places: Floats) -> tuple[Floats, Floats] | None:
        """Latitude and longitude, if the file says where it is."""
        return self._projected(self._crs, _DEGREES, self._in_file(places))[::-1] if self._crs else None

    def profiles(self, starts: Floats, ends: Floats) -> Iterator[tuple[NDArray[np.intp], Floats]]:
        """Some of the paths at a time: their rows, and for each the heights at even steps along it."""
        pixels = np.linalg.norm(starts[:, :2] - ends[:, :2], axis=1) / min(self.step_m, _LONGEST_STEP_M)
        sizes = np.minimum(np.searchsorted(_SAMPLES, pixels + 1), len(_SAMPLES) - 1)
        for size in np.unique(sizes):
            paths, along = np.flatnonzero(sizes == size), np.linspace(0, 1, _SAMPLES[size])
            for rows in np.array_split(paths, math.ceil(len(paths) * len(along) / _CHUNK)):
                first, last = self._pixels(starts[rows])[..., None], self._pixels(ends[rows])[..., None]
                yield rows, self._sample(first + (last - first) * along)

    def _align(self, file: Any, origin: Origin | None, places: Floats) -> str:
        """Settle how x and y lie on the file, and say how."""
        if file.count > 2:
            raise InputError(
                f"{self.path}: it has {file.count} bands, as a picture does. Use one of heights."
            )
        crs = file.crs if file.crs and (file.crs.is_geographic or file.crs.is_projected) else None
        if file.transform.is_identity or file.transform.is_degenerate or (origin and not crs):
            raise InputError(f"{self.path}: it does not say where it lies. Export it with its coordinates.")
        if file.crs and not crs and file.crs.units_factor[1] != 1:  # a surveyor's own grid
            raise InputError(f"{self.path}: its local grid is not in metres. Export it in metres.")
        self._crs, self._origin, self._shift = crs, origin, np.zeros(2)
        if origin:
            return "by their degrees"
        corner, opposite = np.sort(np.reshape(file.bounds, (2, 2)), axis=0)
        in_degrees = crs and crs.is_geographic
        if not in_degrees and ((corner <= places) & (places <= opposite)).all(axis=1).any():
            return "in the file's own coordinates"
        if crs and (in_degrees or crs.linear_units_factor[1] != 1 or crs.to_epsg() == 3857):
            lon, lat = self._projected(crs, _DEGREES, corner[None])
            self._origin = Origin(float(lat[0]), float(lon[0]))
        else:
            self._shift = corner
        return "in metres from its south-west corner"

    def _in_file(self, places: Floats) -> Floats:
        if not self._origin:
            return places[:, :2] + self._shift
        lat, lon = self._origin.to_degrees(places[:, 0], places[:, 1])
        return np.column_stack(self._projected(_DEGREES, self._crs, np.column_stack([lon, lat])))

    def _read(self, file: Any) -> None:
        """Read the part under the field, and fit a quadratic from x and y to its pixels."""
        from rasterio.enums import Resampling
        from rasterio.windows import Window

        guides = np.stack(np.meshgrid(*np.linspace(self.low, self.high, 7).T), axis=-1).reshape(-1, 2)
        to_pixels = np.reshape(tuple(~file.transform), (3, 3))[1::-1]  # row, then column
        pixels = self._in_file(guides) @ to_pixels[:, :2].T + to_pixels[:, 2]
        first = np.clip(np.floor(pixels.min(axis=0)) - 1, 0, np.subtract(file.shape, 1)).astype(int)
        size = np.clip(np.ceil(pixels.max(axis=0)) + 1, first + 1, file.shape).astype(int) - first
        shape = np.minimum(size, _MOST_PIXELS)
        window = Window(first[1], first[0], size[1], size[0])
        read = file.read(1, window=window, out_shape=tuple(shape), masked=True, resampling=Resampling.average)
        heights = read.astype(np.float32).filled(np.nan) * file.scales[0] + file.offsets[0]
        heights *= 0.3048 if (file.units[0] or "").lower() in _FEET else 1
        self._heights = np.where((heights < _LOWEST_M) | (heights > _HIGHEST_M), np.nan, heights)
        self._fit = np.linalg.lstsq(self._powers(guides), (pixels - first) * shape / size - 0.5)[0]
        self.step_m = float(((self.high - self.low) / np.linalg.norm(self._fit[1:3], axis=1)).min())

    def _powers(self, places: Floats) -> Floats:
        x, y = ((places[:, :2] - self.low) / (self.high - self.low) - 0.5).T
        return np.column_stack([np.ones_like(x), x, y, x * x, x * y, y * y])

    def _pixels(self, places: Floats) -> Floats:
        return np.asarray((self._powers(places) @ self._fit).T)

    def _sample(self, pixels: Floats) -> Floats:
        from scipy.ndimage import map_coordinates

        heights = map_coordinates(self._heights, pixels, np.float64, order=1, mode="nearest")
        for along, size in zip(pixels, self._heights.shape, strict=True):
            heights[abs(along - (size - 1) / 2) > size / 2 + 0.01] = np.nan
        return heights

    def _projected(self, source: Any, target: Any, points: Floats) -> tuple[Floats, Floats]:
        from rasterio._err import CPLE_BaseError  # rasterio has no public name for GDAL's errors
        from rasterio.warp import transform

        try:
            x, y = transform(source, target, points[:, 0], points[:, 1])
        except CPLE_BaseError:
            raise InputError(
                f"{self.path}: its coordinate system does not reach the field. Export it in UTM or degrees."
            ) from None
        return np.array(x), np.array(y)
