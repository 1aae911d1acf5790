"""Reading the runs of samples that `motecore.cluster.batch` writes."""

from typing import NamedTuple

from motecore.cluster import batch
from motecore.cluster.track import Track
from motecore.frame import BadFrame
from motecore.frame.varint import unfold

from .outputs import Status

_MOST_ZEROS = 48
_STATUS: dict[int, Status] = {batch.PREDICTED: "confirmed", batch.SENT: "measured", batch.FAILED: "unknown"}

Sample = tuple[list[int | None], list[Status]]


class Run(NamedTuple):
    samples: list[Sample]
    tracks: list[Track]  # the predictors, after the last sample


class RunReader:
    """Reads a run's head when made, which is all that it takes to tell which samples it holds."""

    def __init__(self, body: bytes) -> None:
        self._bits = int.from_bytes(body, "little") | 1 << 8 * len(body)  # the top bit marks the end
        self.prompt = self._flag()
        self.count = self._number(0) + 1
        self.spacing_ms = 0
        if self.count > 1:
            self.spacing_ms = (1000 if self._flag() else 1) * self._number(batch.SPACING_ORDER)
            if self.count > batch.MOST_SAMPLES or not self.spacing_ms:
                raise BadFrame("impossible run")

    def read(self, quantities: int) -> Run:
        steps, tracks = [], []
        values: list[int | None] = []
        statuses: list[Status] = []
        for _ in range(quantities):
            steps.append(2 * self._number(0) + 1)
            kind = self._number(0)
            if kind not in _STATUS:
                raise BadFrame("unknown kind of sample")
            track = Track(unfold(self._number(batch.VALUE_ORDER)), unfold(self._number(batch.SLOPE_ORDER)))
            track.quiet = int(kind != batch.SENT)
            tracks.append(track)
            values.append(None if kind == batch.FAILED else track.value)
            statuses.append(_STATUS[kind])
        samples = [(values, statuses)]
        samples += [self._sample(tracks, steps) for _ in range(self.count - 1)]
        if not 0 < self._bits <= 128 or self._bits & self._bits - 1:
            raise BadFrame("a run of the wrong length")
        return Run(samples, tracks)

    def _sample(self, tracks: list[Track], steps: list[int]) -> Sample:
        values: list[int | None] = []
        statuses: list[Status] = []
        for track, step in zip(tracks, steps, strict=True):
            track.predict()
            kind = batch.PREDICTED
            if self._flag():
                error = unfold(self._number(batch.EXACT_ORDER if step == 1 else 0)) * step
                kind = batch.SENT if error else batch.FAILED
                if error:
                    track.correct(error)
            values.append(None if kind == batch.FAILED else track.value)
            statuses.append(_STATUS[kind])
        return values, statuses

    def _flag(self) -> int:
        bits = self._bits
        self._bits = bits >> 1
        return bits & 1

    def _number(self, order: int) -> int:
        bits = self._bits
        skip = (bits & -bits).bit_length()
        width = skip - 1 + order
        self._bits = bits >> skip + max(width, 0)
        if not self._bits or skip > _MOST_ZEROS:
            raise BadFrame("short run")
        return (bits >> skip & (1 << width) - 1) + (1 << width) - (1 << order)
