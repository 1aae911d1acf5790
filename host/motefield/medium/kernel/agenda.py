"""What the medium has yet to do, earliest first: a binary heap."""

from motefield.medium.kernel.native import event_at, inner, resize
from motefield.medium.layout import NODE_BITS, Event, World, dtype

# Within one instant, frames end before others begin, and a channel is sensed last.
STEP, DEPART, FINISH, REFUSE, LAUNCH, ASSESS, ARRIVE, SENSE = range(8)

_KIND_SHIFT = 60
_EVENT_BYTES = dtype(Event).itemsize


@inner
def _precedes(event: Event, at: int, rank: int) -> bool:
    return (event.at < at) | ((event.at == at) & (event.rank < rank))


@inner
def _put(event: Event, at: int, rank: int, slot: int, power: float) -> None:
    event.at, event.rank, event.slot, event.power = at, rank, slot, power


@inner
def schedule(w: World, at: int, kind: int, serial: int, node: int, slot: int, power: float) -> None:
    if w.event_count == w.event_room:
        w.event_room = 2 * w.event_room + 64
        w.events = resize(w.events, w.event_room * _EVENT_BYTES)
    rank = kind << _KIND_SHIFT | serial << NODE_BITS | node
    events, hole = w.events, w.event_count
    w.event_count += 1
    while hole > 0:
        parent = event_at(events, (hole - 1) >> 1)
        if _precedes(parent, at, rank):
            break
        _put(event_at(events, hole), parent.at, parent.rank, parent.slot, parent.power)
        hole = (hole - 1) >> 1
    _put(event_at(events, hole), at, rank, slot, power)


@inner
def take(w: World) -> tuple[int, int, int, float]:
    """Remove the earliest event. Returns its kind, node, slot and power."""
    events = w.events
    first = event_at(events, 0)
    taken = first.rank >> _KIND_SHIFT, first.rank & ((1 << NODE_BITS) - 1), first.slot, first.power
    w.event_count -= 1
    count = w.event_count
    last = event_at(events, count)
    at, rank, hole = last.at, last.rank, 0
    while 2 * hole + 1 < count:
        index = 2 * hole + 1
        left = event_at(events, index)
        index += _precedes(event_at(events, index + 1), left.at, left.rank)  # at worst `last` itself
        child = event_at(events, index)
        if not _precedes(child, at, rank):
            break
        _put(event_at(events, hole), child.at, child.rank, child.slot, child.power)
        hole = index
    _put(event_at(events, hole), at, rank, last.slot, last.power)
    return taken
