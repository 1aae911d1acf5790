"""Accounts for every reading: delivered, still queued, or lost by the cause that ended its last copy."""

from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from motecore.frame.packet import Packet

from ..sink import Span

Key = tuple[int, int, int]  # node, boot, uptime in ms

UNACCOUNTED = "unaccounted"  # no copy is left and none was dropped: a bug in some layer
WORN_OUT = 0.8
DELAY_BINS_PER_DOUBLING = 4


@dataclass(slots=True)
class Window:
    """Readings made one after another, over which delivery is judged."""

    end_ns: int = 0
    generated: int = 0
    delivered: int = 0


@dataclass(slots=True)
class Entry:
    """A reading whose fate is open."""

    made_ns: int
    window: Window
    cause: str = UNACCOUNTED  # of its latest drop
    missing: bool = False  # held nowhere at the last settling, and not dropped since


class Ledger:
    """Keeps an entry only while a reading's fate is open, so a long run takes no more memory."""

    def __init__(self, covers: Callable[[Packet], Iterable[Span]], window: int) -> None:
        self.generated = 0
        self.delivered = 0
        self.lost: Counter[str] = Counter()
        self.delay_ns = 0
        self.delays: Counter[int] = Counter()  # by bin: see `delay_edge_s`
        self.delivered_by_node: Counter[int] = Counter()
        self.generated_by_node: Counter[int] = Counter()
        self.windows = [Window()]
        self.open: dict[Key, Entry] = {}
        # The latest drop of each packet, oldest first. They are decoded only when settling.
        self.drops: dict[tuple[bytes, bytes], str] = {}
        self._covers = covers
        self._window = window

    def made(self, key: Key, now_ns: int) -> None:
        window = self.windows[-1]
        if window.generated == self._window:
            self.windows.append(window := Window())
        window.generated += 1
        window.end_ns = now_ns
        self.generated += 1
        self.generated_by_node[key[0]] += 1
        self.open[key] = Entry(now_ns, window)

    def arrived(self, key: Key, now_ns: int) -> bool:
        """Whether this is the reading's first arrival."""
        entry = self.open.pop(key, None)
        if entry is None:
            return False
        delay_ns = now_ns - entry.made_ns
        entry.window.delivered += 1
        self.delivered += 1
        self.delivered_by_node[key[0]] += 1
        self.delay_ns += delay_ns
        self.delays[((delay_ns // 1000) ** DELAY_BINS_PER_DOUBLING).bit_length()] += 1
        return True

    def dropped(self, packet: Packet, cause: str) -> None:
        identity = packet.key, packet.message
        self.drops.pop(identity, None)
        self.drops[identity] = cause

    def settle(self, held: Iterable[Packet], final: bool = False) -> None:
        """Close the readings of which no copy is left.

        A copy may be in flight, so before the end a reading must be missing twice in a row.
        """
        opened = self.open
        stamps: dict[tuple[int, int], list[int]] = defaultdict(list)

        def covered(packet: Packet) -> list[Key]:
            keys = []
            for node, boot, first_ms, last_ms in self._covers(packet):
                if first_ms == last_ms:  # the common case needs no index
                    keys.append((node, boot, first_ms))
                    continue
                if not stamps:
                    for key in opened:
                        stamps[key[:2]].append(key[2])
                known = stamps[node, boot]
                keys += [
                    (node, boot, ms)
                    for ms in known[bisect_left(known, first_ms) : bisect_right(known, last_ms)]
                ]
            return keys

        for (name, message), cause in self.drops.items():
            for key in covered(Packet(name, None, message)):
                if entry := opened.get(key):
                    entry.cause, entry.missing = cause, False
        self.drops.clear()
        kept = {key for packet in held for key in covered(packet)}
        gone: list[Key] = []
        for key, entry in opened.items():
            missing = key not in kept
            if missing and (final or (entry.missing and entry.cause != UNACCOUNTED)):
                gone.append(key)
            entry.missing = missing
        self.lost.update([opened.pop(key).cause for key in gone])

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


def delay_edge_s(number: int) -> float:
    """The upper edge of a bin of `Ledger.delays`."""
    return float(2 ** (number / DELAY_BINS_PER_DOUBLING)) / 1e6
