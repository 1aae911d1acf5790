"""Works through the stretches that the sink asked for: it finds each in the log, and reads on from there."""

from .answer import Record, answer

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..node import Node

    Stretch = tuple[int, int, int]  # a boot, a first uptime and a last

_RECORDS = 32  # read at once


class Resender:
    """Call `read`, and give `take` what the log answers, until nothing is `wanted`."""

    def __init__(self, node: "Node", wanted: "list[Stretch]", catches_up: bool) -> None:
        self.wanted = wanted
        self.catches_up = catches_up  # whether these are readings that have not been sent at all
        self._node = node
        self._begin_search()

    def _begin_search(self) -> None:
        self._low, self._high = 0, -1  # record numbers: the first stretch starts within these
        self._before: Record | None = None  # the record before `_low`
        self._is_found = False

    def read(self, count: int) -> None:
        """`count` is that of the last packet, which holds the log's last sample or an earlier one."""
        self._count = count
        if self._is_found:
            self._node.port.read_log(self._low, _RECORDS)
        else:
            self._node.port.read_log(self._middle(), 1)

    def take(
        self, number: int, data: "list[bytes]", first: int, end: int, previous_boot: int
    ) -> "bytearray | None":
        """A message to send, once the search is over. `previous_boot` is the last before the present one."""
        records = [Record(record) for record in data]
        if self._is_found:
            return self._answer(number, records, first, previous_boot)
        boot, first_ms, _ = self.wanted[0]
        if self._high < 0:
            self._low, self._high = first, end
        elif records and records[0].is_before(self._node.boot_number, boot, first_ms):
            self._low, self._before = number + 1, records[0]  # damage may have made the log skip ahead
        else:
            self._high = self._middle()
        self._is_found = self._low >= self._high
        return None

    def _middle(self) -> int:
        return max(0, self._low + self._high) // 2

    def _answer(self, number: int, records: "list[Record]", first: int, previous_boot: int) -> bytearray:
        node, before = self._node, self._before
        boot, _, last_ms = stretch = self.wanted[0]
        is_unknown = boot != node.boot_number and not (records and records[0].boot == boot)
        message, next_ms, used = answer(
            node,
            stretch,
            records,
            ends_log=len(records) < _RECORDS,
            is_gone=number > self._low or (not before and (first > 0 or is_unknown)),
            previous_boot=before.boot if before and before.node == node.id else -1,
            precedes_present=boot == previous_boot,
            last_count=self._count,
            is_last=len(self.wanted) == 1,
        )
        if next_ms > last_ms:
            self.wanted.pop(0)
            self._begin_search()
        else:
            self.wanted[0] = boot, next_ms, last_ms
            self._low = number + used
            self._before = records[used - 1] if used else before
        return message
