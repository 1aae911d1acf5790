"""Accounts for every reading: delivered, still queued, or lost by the cause that ended its last copy."""

from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import compress, repeat

from motecore.frame.packet import Packet

from ..sink import Span

Key = tuple[int, int, int]  # node, boot, uptime in ms

UNACCOUNTED = "unaccounted"  # no copy is left and none was dropped: a bug in some layer
WORN_OUT = 0.8
DELAY_BINS_PER_DOUBLING = 4
_LOT = 256  # of dropped packets: enough to merge a flood's copies, few enough to be still in the cache


@dataclass(slots=True)
class Window:
    """Readings made one after another, over which delivery is judged."""

    end_ns: int = 0
    generated: int = 0
    delivered: int = 0


class Ledger:
    """Keeps an entry only while a reading's fate is open, so a long run takes no more memory."""

    def __init__(
        self,
        covers: Callable[[Packet], Iterable[Span]],
        window: int,
        recoverable: Callable[[Key], bool] | None = None,
    ) -> None:
        """A reading that is `recoverable` from its mote's log stays open, though no packet holds it."""
        self.generated = 0
        self.delivered = 0
        self.recovered = 0
        self.lost: Counter[str] = Counter()
        self.delay_ns = 0
        self.delays: defaultdict[int, int] = defaultdict(int)  # by bin: see `delay_edge_s`
        self.delivered_by_node: defaultdict[int, int] = defaultdict(int)
        self.generated_by_node: defaultdict[int, int] = defaultdict(int)
        self.windows = [Window()]
        self.open: dict[Key, tuple[int, Window]] = {}  # when each was made, and in which window
        self._drops: dict[tuple[bytes, bytes], tuple[Packet, str]] = {}  # not yet decoded, oldest first
        # The cause of each reading's latest drop is in one of these. It may have arrived since.
        self._dropped_runs: dict[Span, str] = {}  # since the last settling, in packets of several
        self._dropped: dict[Key, str] = {}  # since then, alone
        self._survived: dict[Key, str] = {}  # earlier, and a copy was held at that settling
        self._missing: dict[Key, str] = {}  # earlier, and none was
        self._covers = covers
        self._recoverable = recoverable
        self.on_fate: Callable[[Key, str, int | None], None] | None = None  # told the delay too, in ns
        self._window = window

    def __len__(self) -> int:
        """How much there is that settling might clear."""
        return len(self.open) + len(self._dropped) + len(self._dropped_runs)

    def made(self, key: Key, now_ns: int) -> None:
        window = self.windows[-1]
        if window.generated == self._window:
            self.windows.append(window := Window())
        window.generated += 1
        window.end_ns = now_ns
        self.generated += 1
        self.generated_by_node[key[0]] += 1
        self.open[key] = now_ns, window

    def arrived(self, key: Key, now_ns: int, recovered: bool = False) -> bool:
        """Whether this is the reading's first arrival."""
        entry = self.open.pop(key, None)
        if entry is None:
            return False
        made_ns, window = entry
        delay_ns = now_ns - made_ns
        if self.on_fate:
            self.on_fate(key, "delivered", delay_ns)
        window.delivered += 1
        self.delivered += 1
        self.recovered += recovered
        self.delivered_by_node[key[0]] += 1
        self.delay_ns += delay_ns
        self.delays[((delay_ns // 1000) ** DELAY_BINS_PER_DOUBLING).bit_length()] += 1
        return True

    def dropped(self, packet: Packet, cause: str) -> None:
        drops, identity = self._drops, (packet.key, packet.message)
        drops.pop(identity, None)
        drops[identity] = packet, cause
        if len(drops) >= _LOT:
            self._decode_drops()

    def settle(self, held: Iterable[Packet], final: bool = False) -> None:
        """Close the readings of which no copy is left.

        A copy may be in flight, so before the end a reading must be missing twice in a row.
        """
        self._decode_drops()
        dropped, missing, survived = self._dropped, self._missing, self._survived
        within = _Index(self.open).within
        for span, cause in self._dropped_runs.items():
            for key in within(span):
                missing.pop(key, None)
                dropped[key] = cause
        kept = {key for packet in held for span in self._covers(packet) for key in within(span)}
        if self._recoverable:
            ended = (key for causes in (dropped, missing, survived) for key in causes if key in self.open)
            kept.update(filter(self._recoverable, ended))
        self._dropped_runs, self._dropped, self._survived = {}, {}, {}
        for key in kept:
            if latest := dropped.pop(key, missing.pop(key, survived.pop(key, None))):
                self._survived[key] = latest
        self._close(missing)
        self._missing = survived | dropped
        if final:
            self._close(self._missing)
            self._close(dict.fromkeys(self.open.keys() - kept, UNACCOUNTED))

    def _decode_drops(self) -> None:
        covers, dropped, missing, runs = self._covers, self._dropped, self._missing, self._dropped_runs
        for packet, cause in self._drops.values():
            for span in covers(packet):
                if span[2] == span[3]:
                    key = span[:3]
                    missing.pop(key, None)
                    dropped[key] = cause
                else:
                    runs.pop(span, None)
                    runs[span] = cause
        self._drops.clear()

    def _close(self, causes: dict[Key, str]) -> None:
        closed = list(compress(causes, map(self.open.pop, causes, repeat(None))))
        self.lost.update(map(causes.__getitem__, closed))
        if self.on_fate:
            for key in closed:
                self.on_fate(key, causes[key], None)

    def delivered_until_worn_out(self, first_death_ns: int, judged_until_ns: int) -> int | None:
        """Deliveries before the first window that ends after the first death and falls under 80%."""
        total = 0
        for window in self.windows:
            if window.generated < self._window or window.end_ns > judged_until_ns:
                break
            if window.end_ns > first_death_ns and window.delivered < WORN_OUT * window.generated:
                return total
            total += window.delivered
        return None


class _Index:
    """Finds the open readings in a span. It is built only if some span has several."""

    def __init__(self, keys: Iterable[Key]) -> None:
        self._keys = keys

    @cached_property
    def _uptimes_ms(self) -> dict[tuple[int, int], list[int]]:
        uptimes_ms = defaultdict(list)
        for node, boot, uptime_ms in self._keys:
            uptimes_ms[node, boot].append(uptime_ms)
        return uptimes_ms

    def within(self, span: Span) -> list[Key]:
        node, boot, first_ms, last_ms = span
        if first_ms == last_ms:
            return [(node, boot, first_ms)]
        known = self._uptimes_ms[node, boot]
        return [(node, boot, ms) for ms in known[bisect_left(known, first_ms) : bisect_right(known, last_ms)]]


def delay_edge_s(number: int) -> float:
    """The upper edge of a bin of `Ledger.delays`."""
    return float(2 ** (number / DELAY_BINS_PER_DOUBLING)) / 1e6
