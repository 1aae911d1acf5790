"""How strong a signal is at a node, what else arrives with it, and whether it survives."""

import math

from motefield.medium.kernel.chance import DECODING, FADING, SHADOWING, normal, uniform
from motefield.medium.kernel.native import inner, integer_at, node_at, real_at, rival_at, signal_at
from motefield.medium.kernel.space import locate, squared_m2
from motefield.medium.layout import CURVE_FROM_DB, CURVE_POINTS, CURVE_STEP_DB, NODE_BITS, NONE, Signal, World
from motefield.medium.model import NEAREST_M

_DB_PER_E = 10 / math.log(10)


@inner
def decibels(power: float) -> float:
    return _DB_PER_E * math.log(power)


@inner
def delay_ns(w: World, distance_m: float) -> int:
    return int(distance_m * w.ns_per_m + 0.5)


@inner
def _pair(a: int, b: int) -> int:
    return min(a, b) << NODE_BITS | max(a, b)


@inner
def is_cut(w: World, a: int, b: int) -> bool:
    found = False
    for index in range(w.cut_count):
        found |= integer_at(w.cuts, index).value == _pair(a, b)
    return found


@inner
def _shadowing(w: World, a: int, b: int, at: int) -> float:
    """A standard normal value that blends into a new one as the pair covers `shadowing_m`."""
    speed = abs(node_at(w.nodes, a).speed) + abs(node_at(w.nodes, b).speed)
    covered = speed * at * 1e-9 / w.shadowing_m
    stretch = int(covered)
    old = normal(w, SHADOWING, _pair(a, b), stretch)
    if speed == 0:
        return old
    new, share = normal(w, SHADOWING, _pair(a, b), stretch + 1), covered - stretch
    return (old * (1 - share) + new * share) / math.sqrt((1 - share) ** 2 + share**2)


@inner
def path_snr_db(w: World, a: int, b: int, distance_m: float, at: int) -> float:
    """The SNR of a frame at full power, before fading."""
    log_m = math.log(max(distance_m, NEAREST_M))
    snr = min(w.snr0_db - w.fall0_db * log_m, w.snr1_db - w.fall1_db * log_m, w.snr2_db - w.fall2_db * log_m)
    if w.shadowing_db > 0:
        snr += w.shadowing_db * _shadowing(w, a, b, at)
    return snr - w.absorption_db_per_m * distance_m


@inner
def power_at(w: World, signal: Signal, index: int, distance_m: float) -> float:
    snr = path_snr_db(w, signal.sender, index, distance_m, signal.start) - signal.cut_db
    if w.fading_db > 0:
        snr += w.fading_db * normal(w, FADING, signal.serial, index)
    power = math.exp(snr * (1 / _DB_PER_E))
    return power if power >= w.floor else 0.0


@inner
def gather(w: World, index: int, channel: int, mode: int, sender: int, start: int, end: int) -> int:
    """Put in `w.rivals` the signals at a node between two times, but for `sender`'s. Returns how many.

    Each is weighted by the harm it does to `mode`, unless that is NONE.
    """
    count, slot = 0, w.oldest_slot
    while slot != NONE:
        signal = signal_at(w.signals, slot)
        slot = signal.following
        if signal.sender == sender or signal.end + w.longest_delay <= start:
            continue
        if signal.channel != channel or signal.sender == index:
            continue
        x, y, z = locate(w, index)
        distance = math.sqrt(squared_m2(w, x - signal.x, y - signal.y, z - signal.z))
        delay = delay_ns(w, distance)
        if signal.start + delay >= end or signal.end + delay <= start or distance > w.far_m:
            continue
        if node_at(w.nodes, index).cut_links and is_cut(w, index, signal.sender):
            continue
        rival = rival_at(w.rivals, count)
        rival.start, rival.end, rival.sender = signal.start + delay, signal.end + delay, signal.sender
        rival.power = power_at(w, signal, index, distance)
        if mode != NONE:
            rival.power *= real_at(w.rival_weights, mode * w.mode_count + signal.mode).value
        count += rival.power > 0
    return count


@inner
def din(w: World, count: int, at: int, end: int) -> tuple[float, int]:
    """The summed power of the gathered rivals at a time, and until when it holds, `end` at the latest."""
    total = 0.0
    for index in range(count):
        rival = rival_at(w.rivals, index)
        if rival.start > at:
            end = min(end, rival.start)
        elif rival.end > at:
            total += rival.power
            end = min(end, rival.end)
    return total, end


@inner
def loudest(w: World, count: int) -> int:
    """The sender of the most harmful of the gathered rivals."""
    sender, power = NONE, 0.0
    for index in range(count):
        rival = rival_at(w.rivals, index)
        if rival.power > power:
            sender, power = rival.sender, rival.power
    return sender


@inner
def _hazard(w: World, curve: int, sinr: float) -> float:
    point = max((decibels(sinr) - CURVE_FROM_DB) * (1 / CURVE_STEP_DB), 0.0)
    if point >= CURVE_POINTS - 1:
        return 0.0
    below = curve * CURVE_POINTS + int(point)
    low, high = real_at(w.hazards, below).value, real_at(w.hazards, below + 1).value
    return low + (high - low) * (point - int(point))


@inner
def survives(w: World, signal: Signal, index: int, power: float, rivals: int) -> bool:
    """Whether a frame that ends now is decoded among the first `rivals` gathered signals."""
    at, hazard, worst = w.now - signal.airtime, 0.0, power
    while at < w.now:
        others, until = din(w, rivals, at, w.now)
        sinr = power / (1 + others)
        worst = min(worst, sinr)
        if w.per_bit:
            hazard += _hazard(w, 0, sinr) * (until - at)
        at = until
    if not w.has_curve:
        return worst > real_at(w.locks, signal.mode).value
    if not w.per_bit:
        hazard = _hazard(w, min(signal.size, w.size_count - 1), worst)
    draw = uniform(w, DECODING, signal.serial, index)
    return draw >= hazard or draw >= -math.expm1(-hazard)  # the first test implies the dearer second
