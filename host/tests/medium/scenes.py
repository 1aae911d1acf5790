"""Small media, and what happens in them."""

from motefield.medium import IDLE, MISSED, RECEIVED, Medium, Miss
from motefield.scenario.link import LinkSettings

MS, S = 10**6, 10**9
FRAME = bytes(100)  # 80 ms on the default disc


def line(*xs, link=None, **options):
    return Medium(LinkSettings(**link or {"kind": "disc"}).channel(), [(x, 0, 0) for x in xs], **options)


def events(medium, until):
    found = []
    while (event := medium.advance(until))[0] != IDLE:
        found.append(event)
    return found


def fates(medium, node, until=100 * S):
    """What became of each frame at a node: (sender, True) or (sender, the miss, the rival)."""
    return [
        (medium.senders[slot], True) if kind == RECEIVED else (medium.senders[slot], Miss(a), b)
        for kind, _, at_node, slot, a, b in events(medium, until)
        if at_node == node and kind in (RECEIVED, MISSED)
    ]
