"""The functions that Python calls. Each takes the address of the `World` first. `Medium` documents them."""

import math

from motefield.medium.kernel import agenda, energy, physics, receiver, sender, space
from motefield.medium.kernel.native import (
    entry,
    event_at,
    free,
    inner,
    integer_at,
    node_at,
    real_at,
    signal_at,
    world_at,
)
from motefield.medium.layout import NEVER, NONE, Node, World
from motefield.medium.model import BATTERY, EMPTY, IDLE, MISSED, RECEIVED, SENSED, SENT, Miss

Report = tuple[int, int, int, int, int, int]


@inner
def _checked(w: World, index: int) -> Node:
    if not 0 <= index < w.count:
        raise IndexError("the medium has no such node")
    return node_at(w.nodes, index)


@inner
def _check_battery(w: World) -> Report:
    index = integer_at(w.checks, 1).value
    node = node_at(w.nodes, index)
    energy.settle(w, node)
    lasts = energy.lasts_ns(w, node)
    if lasts > 0:
        energy.plan_check(w, index, lasts)
        energy.watch(w, index)
        return IDLE, w.now, NONE, NONE, 0, 0
    sender.switch(w, index, False)
    energy.plan_check(w, index, NEVER)
    return EMPTY, w.now, index, NONE, 0, 0


@inner
def _handle_next(w: World) -> Report:
    kind, index, slot, power = agenda.take(w)
    node = node_at(w.nodes, index)
    if kind == agenda.ARRIVE:
        miss, rival = receiver.arrive(w, index, slot, power)
        if w.explain and miss != receiver.HEARD:
            return MISSED, w.now, index, slot, miss, rival
    elif kind == agenda.DEPART:
        miss, rival = receiver.depart(w, index, slot, power)
        if miss == receiver.HEARD:
            snr = physics.decibels(power)
            return RECEIVED, w.now, index, slot, receiver.tenths(w.noise_db + snr), receiver.tenths(snr)
        if w.explain:
            return MISSED, w.now, index, slot, miss, rival
    elif kind == agenda.STEP:
        if node.on:
            return BATTERY, w.now, index, NONE, energy.battery_step(node), 0
    elif kind == agenda.SENSE:
        if slot == node.life:
            busy, level = receiver.assess(w, index, node.channel)
            return SENSED, w.now, index, NONE, level, int(busy)
    else:
        return _handle_sending(w, kind, index, slot)
    return IDLE, w.now, NONE, NONE, 0, 0


@inner
def _handle_sending(w: World, kind: int, index: int, slot: int) -> Report:
    signal, node = signal_at(w.signals, slot), node_at(w.nodes, index)
    wanted = node.on and signal.life == node.life
    if kind == agenda.FINISH:
        if wanted:
            return SENT, w.now, index, slot, signal.airtime, signal.channel
    elif not wanted:
        sender.release(w, slot)
    elif kind == agenda.LAUNCH:
        sender.launch(w, index, slot)
    elif kind == agenda.ASSESS:
        sender.contend(w, index, slot)
    else:
        sender.release(w, slot)
        return SENT, w.now, index, slot, 0, node.channel
    return IDLE, w.now, NONE, NONE, 0, 0


@inner
def _next_ns(w: World) -> int:
    return min(event_at(w.events, 0).at, w.next_check) if w.event_count else w.next_check


@entry
def advance(world: int, until: int) -> Report:
    w = world_at(world, 0)
    until = min(until, NEVER - 1)
    while _next_ns(w) <= until:
        w.now = _next_ns(w)
        report = _check_battery(w) if w.now == w.next_check else _handle_next(w)
        if report[0] != IDLE:
            return report
    w.now = max(w.now, until)
    return IDLE, w.now, NONE, NONE, 0, 0


@entry
def next_ns(world: int) -> int:
    return _next_ns(world_at(world, 0))


@entry
def transmit(world: int, index: int, at: int, size: int, airtime: int) -> int:
    w = world_at(world, 0)
    node = _checked(w, index)
    if airtime < 0 or (airtime == 0 and size >= w.size_count):
        raise ValueError("the frame is longer than the link's MTU")
    slot = sender.claim(w)
    signal = signal_at(w.signals, slot)
    signal.sender, signal.size, signal.airtime, signal.life = index, size, airtime, node.life
    signal.backoffs, signal.stopped = 0, False
    if w.own_csma:
        sender.back_off(w, slot, max(at, w.now))
    else:
        agenda.schedule(w, max(at, w.now), agenda.LAUNCH, 0, index, slot, 0.0)
    return slot


@entry
def transmission(world: int, slot: int) -> tuple[int, int, int, int, int, float]:
    w = world_at(world, 0)
    if not 0 <= slot < w.signal_room:
        raise IndexError("the medium has no such slot")
    signal = signal_at(w.signals, slot)
    return signal.serial, signal.start, signal.end, signal.channel, signal.mode, signal.cut_db


@entry
def sense(world: int, index: int, at: int) -> None:
    w = world_at(world, 0)
    node = _checked(w, index)
    if node.on:
        agenda.schedule(w, max(at, w.now), agenda.SENSE, 0, index, node.life, 0.0)


@entry
def level(world: int, index: int, channel: int) -> tuple[bool, int]:
    w = world_at(world, 0)
    _checked(w, index)
    return receiver.assess(w, index, channel)


@entry
def listen(world: int, index: int, on: bool) -> None:
    w = world_at(world, 0)
    node = _checked(w, index)
    if node.on:
        energy.settle(w, node)
        receiver.set_listening(w, index, on, Miss.ASLEEP.value)
        energy.watch(w, index)


@entry
def tune(world: int, index: int, channel: int, mode: int, cut_db: float, watts: float) -> None:
    w = world_at(world, 0)
    node = _checked(w, index)
    if not 0 <= mode < w.mode_count or not cut_db >= 0:
        raise ValueError("the link has no such mode or power")
    if not w.hears_all and (channel != node.channel or mode != node.mode):
        energy.settle(w, node)
        node.receiving_until = 0
        energy.watch(w, index)
        receiver.interrupt(w, node, Miss.OTHER_CHANNEL.value)
    node.channel, node.mode, node.cut_db, node.tuned_w = channel, mode, cut_db, watts


@entry
def power(world: int, index: int, on: bool) -> None:
    w = world_at(world, 0)
    _checked(w, index)
    sender.switch(w, index, on)


@entry
def spend(world: int, index: int, joules: float) -> None:
    w = world_at(world, 0)
    node = _checked(w, index)
    energy.settle(w, node)
    node.work_j += joules
    energy.watch(w, index)


@entry
def path(world: int, a: int, b: int) -> tuple[float, float]:
    w = world_at(world, 0)
    _checked(w, a)
    _checked(w, b)
    ax, ay, az = space.locate(w, a)
    bx, by, bz = space.locate(w, b)
    distance = math.sqrt(space.squared_m2(w, ax - bx, ay - by, az - bz))
    snr = physics.path_snr_db(w, a, b, distance, w.now)
    return distance, (-math.inf if physics.is_cut(w, a, b) or snr < physics.decibels(w.floor) else snr)


@entry
def position(world: int, index: int) -> tuple[float, float, float]:
    w = world_at(world, 0)
    _checked(w, index)
    return space.locate(w, index)


@entry
def positions(world: int, table: int) -> None:
    w = world_at(world, 0)
    for index in range(w.count):
        for axis, value in enumerate(space.locate(w, index)):
            real_at(table, 3 * index + axis).value = value


@entry
def settle_copies(world: int, nodes: int) -> None:
    w = world_at(world, 0)
    for index in range(w.count):
        energy.settle(w, node_at(nodes, index))


@entry
def close(world: int) -> None:
    w = world_at(world, 0)
    free(w.events)
    free(w.signals)
    free(w.rivals)
