"""python host/benchmarks/pico.py IMAGE [BOARD...]: times on an emulated RP2040, and on a virtual board.

All but the fix are seen from outside, on firmware as `flash` installs it, with nobody watching the console.
"""

import statistics
import sys
from pathlib import Path
from typing import Any

from motecore.locate.model import LEVELS
from motecore.locate.posterior import WORK_FLOATS
from motefield.bench.bench import Bench, chain
from motefield.bench.network import Network

AWAKE: dict[str, Any] = {"aggregation": None, "app": None, "power.sleep": False, "traffic.backlog": 500}
LEAN = {f"{layer}.enabled": False for layer in ("update", "recovery", "health", "security")}
SAMPLES, PACKETS = 120, 60
# The flashed modules have had their constants folded away, so those come from here.
FIX = f"""
import gc, time
from array import array
from math import log10, sqrt
from motecore.locate import model, posterior
places = [(k * 53 % 190 - 80.0, k * 29 % 140 - 75.0) for k in range(16)]
marks = [(x, y, 0.0, x % 9 - 42 - 35 * log10(sqrt(x * x + y * y)), 1.0) for x, y in places]
cells, fix = array("f", bytes(4 * {WORK_FLOATS})), [0.0] * 4
gc.collect()
began = time.ticks_us()
for _ in posterior.solve(marks, model.area_around(marks), model.Channel(*{tuple(LEVELS)}), 0.0, cells, fix):
    pass
print(time.ticks_diff(time.ticks_us(), began))
"""


def left_alone(network: Network) -> tuple[Any, list[Any]]:
    """The world and its boards."""
    for mote in network.motes.values():
        mote.console.watch(False)
    world = network.rig.world  # type: ignore[attr-defined]
    return world, world.boards


def awake_s(world: Any, board: Any) -> float:
    return float(world.now_ns / 1e9 - board.waited_s - board.dozed_s)


def work(world: Any, board: Any, seconds: float) -> tuple[float, int]:
    """The seconds that a board then spends awake, and its erases if it counts them."""

    def totals() -> tuple[float, int]:
        slept_s = board.waited_s + board.dozed_s  # a virtual board counts a sleep when it ends
        world.run(5, lambda: board.waited_s + board.dozed_s > slept_s)
        return awake_s(world, board), getattr(board, "usage", {}).get("erases", 0)

    before = totals()
    world.run(seconds)
    after = totals()
    return after[0] - before[0], after[1] - before[1]


def heard_until(world: Any, board: Any, ending: bytes) -> bytes:
    heard = bytearray()

    def has_come() -> bool:
        heard.extend(board.serial.read(board.serial.in_waiting) if board.serial.in_waiting else b"")
        return ending in heard

    world.run(30, has_come)
    return bytes(heard)


def boot_s(bench: Bench) -> float:
    """From a reset to the console's first frame."""
    world, (_, board) = left_alone(bench.start(2, AWAKE, on_image=[1]))
    spans = []
    for _ in range(5):
        began_ns = world.now_ns
        board.reset()
        heard_until(world, board, b"~:")
        spans.append((world.now_ns - began_ns) / 1e9)
    return float(statistics.median(spans))


def sampling(bench: Bench, interval_s: int) -> dict[str, Any]:
    region = {"link.region": "US915"} if bench.link_kind == "lora" else {}  # no duty cycle holds packets back
    return AWAKE | region | {"traffic.interval_s": interval_s}


def sample(bench: Bench) -> tuple[float, float]:
    """What a sample adds to a mote that has no route: seconds and erases."""
    used = []
    for interval_s in (4, 86_400):
        world, (sink, board) = left_alone(bench.start(2, sampling(bench, interval_s), on_image=[1]))
        sink.power(False)
        world.run(10)
        used.append(work(world, board, 4 * SAMPLES))
    return (used[0][0] - used[1][0]) / SAMPLES, (used[0][1] - used[1][1]) / SAMPLES


def relay_s(bench: Bench) -> float:
    """The time awake that each packet adds to a relay: hearing it, sending it on, and hearing it taken."""
    used = []
    for interval_s in (20, 86_400):
        settings = sampling(bench, interval_s)
        network = bench.start(3, settings, links=chain(3), roles={1: "relay"}, on_image=[1])
        world, boards = left_alone(network)
        world.run(160)
        used.append(work(world, boards[1], 20 * PACKETS)[0])
    return (used[0] - used[1]) / PACKETS


def asleep(bench: Bench) -> tuple[float, ...]:
    """The share of the time that an idle sink and mote sleep, once the mote may doze."""
    world, boards = left_alone(bench.start(2, AWAKE | {"traffic.interval_s": 86_400}))
    world.run(610)
    return tuple(1 - work(world, board, 120)[0] / 120 for board in boards)


def waking_s(image: Path | None, settings: dict[str, Any]) -> float:
    """How long a `vineyard` leaf computes from one deep sleep to the next, its sample and events included."""
    with Bench(boards=["pico-sx1262-rtc"], scenario="vineyard", image=image) as bench:
        world, (_, board) = left_alone(bench.start(2, settings | {"traffic.interval_s": 300}, on_image=[1]))
        link, busy_s = board.hardware.link, 0.0
        world.run(1300)
        world.run(300, lambda: not link.powered)
        for _ in range(2):  # the driver's reset of the radio parts it in two
            world.run(300, lambda: link.powered)
            busy_s -= awake_s(world, board)
            world.run(300, lambda: not link.powered)
            busy_s += awake_s(world, board)
        return busy_s


def fix_s(image: Path) -> float:
    """From 16 anchors, beside the firmware's modules and under its rule for collecting garbage."""
    with Bench(scenario="yard", image=image) as bench:
        network = bench.start(2, roles={1: "tag"}, on_image=[1])
        world, (_, board) = left_alone(network)
        board.serial.write(b"\x03")
        heard_until(world, board, b">>> ")
        board.serial.write(b"\x01" + FIX.encode() + b"\x04")
        return int(heard_until(world, board, b"\x04>").split(b">OK")[1].split()[0]) / 1e6


def main(image: Path, *boards: str) -> None:
    print("board        runs on  boot, s  sample, ms  erases a sample  relay, ms  sink asleep  mote asleep")
    for board in boards or ("pico-nm3", "pico-xbee", "pico-sx1262"):
        for name, file in (("chip", image), ("virtual", None)):
            with Bench(boards=[board], image=file) as bench:
                sample_s, erases = sample(bench)
                print(
                    f"{board:12} {name:7} {boot_s(bench):8.2f} {1e3 * sample_s:11.1f} {erases:16.3f} "
                    f"{1e3 * relay_s(bench):10.1f}",
                    *(f"{share:12.2%}" for share in asleep(bench)),
                    flush=True,
                )
    for stack, settings in (("default", {}), ("lean", LEAN)):
        chip_s, virtual_s = waking_s(image, settings), waking_s(None, settings)
        print(f"a waking from deep sleep, {stack} stack: {chip_s:.2f} s; virtual, {virtual_s:.2f} s")
    print(f"a fix from 16 anchors: {fix_s(image):.2f} s")


if __name__ == "__main__":
    main(Path(sys.argv[1]), *sys.argv[2:])
