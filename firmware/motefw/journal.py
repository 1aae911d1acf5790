"""Numbered records in flash, oldest first: the form of the queues and of the raw log.

A journal is a folder of segments, each named after its first record's number, in hex, and the format's
version. A record is its length u16, the low half of its CRC-32, and its bytes. Every change is one
append, one rename or one removal, so power may fail at any moment.
"""

import os
import struct
from binascii import crc32

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import BinaryIO

_SUFFIX = ".1"
_CURSOR = "cursor1"  # the first record that is not released u32, and how many were overwritten u32
_BLOCK = 4096
_BLOCK_HOLDS = 4060  # littlefs keeps pointers in each block
_MOST_SEGMENTS = 64


def replace(path: str, data: bytes) -> None:
    with open(path + ".new", "wb") as file:
        file.write(data)
    os.rename(path + ".new", path)


def make_folder(path: str) -> None:
    try:
        os.stat(path)
    except OSError:
        os.mkdir(path)


class Journal:
    """Holds the records from `first` up to `end`. Beyond `most_bytes` the oldest are overwritten."""

    def __init__(self, folder: str, most_bytes: int = 0) -> None:
        make_folder(folder)
        self._folder = folder + "/"
        blocks = most_bytes // (_BLOCK * _MOST_SEGMENTS) + 1
        self._segment_bytes = blocks * _BLOCK_HOLDS
        self._most_segments = max(most_bytes // (blocks * _BLOCK), 2) if most_bytes else 1 << 20
        names = os.listdir(folder)
        self._starts = sorted(int(name[:8], 16) for name in names if name.endswith(_SUFFIX))
        self.first = self.overwritten = 0
        if _CURSOR in names:
            with open(self._folder + _CURSOR, "rb") as file:
                cursor = file.read()
            if len(cursor) == 8 and cursor[0] | cursor[4] < 128:  # else it is damaged: read all again
                self.first, self.overwritten = struct.unpack(">II", cursor)
        self.end = self.first
        self._room = 0  # in the last segment
        self._bookmark = (-1, 0, 0)  # where reading stopped: a segment, a record and its offset
        if self._starts:
            self._find_end()

    def __len__(self) -> int:
        return self.end - self.first

    def append(self, record: bytes) -> None:
        data = struct.pack(">HH", len(record), crc32(record) & 0xFFFF) + record
        fresh = len(data) > self._room
        if fresh and self._starts and self._starts[-1] == self.end:  # it holds nothing whole
            self._starts.pop()
        while fresh and len(self._starts) >= self._most_segments:
            self.shrink()
        room, self._room = self._segment_bytes if fresh else self._room, 0  # none if the write fails
        with open(self._path(self.end if fresh else self._starts[-1]), "wb" if fresh else "ab") as file:
            file.write(data)
        if fresh:
            self._starts.append(self.end)
        self._room = room - len(data)
        self.end += 1

    def read(self, number: int, most_bytes: int = 0) -> "tuple[int, list[bytes]]":
        """Some records in a row, and the number of the first: `number`, or the next that is held.

        There is at least one unless all are read, and no more once they fill `most_bytes`.
        """
        number = max(number, self.first)
        for index, start in enumerate(self._starts):
            stop = self._starts[index + 1] if index + 1 < len(self._starts) else self.end
            if number < stop:
                records = self._read_segment(start, number, stop, most_bytes)
                if records:
                    return number, records
                number = stop  # the rest of this segment is damaged
        return self.end, []

    def release(self, number: int) -> None:
        """Forget the records before this one."""
        number = min(number, self.end)
        if number > self.first:
            replace(self._folder + _CURSOR, struct.pack(">II", number, self.overwritten))
            self.first = number
        while len(self._starts) > 1 and self._starts[1] <= self.first:
            os.remove(self._path(self._starts.pop(0)))

    def shrink(self) -> bool:
        """Give up the oldest segment, unless it is the only one."""
        if len(self._starts) < 2:
            return False
        os.remove(self._path(self._starts.pop(0)))
        self._skip_missing()
        return True

    def _skip_missing(self) -> None:
        """The cursor in flash can stay behind: a later boot comes to the same count."""
        missing = max(self._starts[0] - self.first, 0)
        self.first += missing
        self.overwritten += missing

    def _path(self, start: int) -> str:
        return "%s%08x%s" % (self._folder, start, _SUFFIX)

    def _find_end(self) -> None:
        self._skip_missing()
        end, size = self._starts[-1], 0
        with open(self._path(end), "rb") as file:
            while _take(file) is not None:
                end += 1
                size = file.tell()
            if file.seek(0, 2) == size and end >= self.first:  # else appending here would hide records
                self._room = self._segment_bytes - size
        self.end = max(end, self.first)

    def _read_segment(self, start: int, number: int, stop: int, most_bytes: int) -> "list[bytes]":
        segment, at, offset = self._bookmark
        if segment != start or at > number:
            at, offset = start, 0
        records: "list[bytes]" = []
        with open(self._path(start), "rb") as file:
            file.seek(offset)
            while at < stop and (most_bytes > 0 or not records):
                if at == number:
                    self._bookmark = start, at, file.tell()
                record = _take(file)
                if record is None:
                    break
                if at >= number:
                    records.append(record)
                    most_bytes -= len(record)
                at += 1
        return records


def _take(file: "BinaryIO") -> "bytes | None":
    head = file.read(4)
    if len(head) < 4:
        return None
    size, check = struct.unpack(">HH", head)
    record = file.read(size) if 0 < size <= _BLOCK else b""
    return record if record and len(record) == size and crc32(record) & 0xFFFF == check else None
