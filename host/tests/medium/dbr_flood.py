"""ns-3's underwater workload with unrounded timers and no stack, straight on the medium."""

import heapq
import random

from motefield.medium import IDLE, RECEIVED, Medium
from motefield.scenario.link import LinkSettings

SINK, SOURCE = 0, 1


def cube(nodes, seed):
    side, draw = 500 * max(1, nodes / 500) ** (1 / 3), random.Random(seed).random
    rows = [(side / 2, side / 2, 0), (side / 2, side / 2, side)]
    rows += [(side * draw(), side * draw(), side * draw()) for _ in range(nodes - 2)]
    return [tuple(round(value, 3) for value in row) for row in rows]


def flood(field, packets, interval_s=10, **options):
    """Returns deliveries, transmissions, receptions and the mean delay."""
    medium = Medium(LinkSettings(kind="thorp").channel(), field, **options)
    forwards = {(SOURCE, packet): True for packet in range(packets)}
    alarms = [(round(packet * interval_s * 1e9), SOURCE, packet) for packet in range(packets)]
    alarms.append((round((packets * interval_s + 120) * 1e9), SINK, None))
    receptions, delays = 0, []
    while alarms:
        kind, now, node, slot, _, _ = medium.advance(alarms[0][0])
        if kind == IDLE:
            _, node, packet = heapq.heappop(alarms)
            if forwards.get((node, packet)):
                medium.transmit(node, now, packet.to_bytes(64))
        elif kind == RECEIVED:
            receptions += 1
            packet, gain = (
                int.from_bytes(medium.frames[slot]),
                field[medium.senders[slot]][2] - field[node][2],
            )
            first = (node, packet) not in forwards
            forwards[node, packet] = first and node != SINK and gain > 0
            if forwards[node, packet]:
                heapq.heappush(alarms, (now + round(2 * 0.1 / 15 * max(0, 150 - gain) * 1e9), node, packet))
            elif first and node == SINK:
                delays.append(now / 1e9 - packet * interval_s)
    return len(delays), medium.transmissions, receptions, round(sum(delays) / max(1, len(delays)), 6)
