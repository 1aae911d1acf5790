"""firmware/motefw/preload.py, on a virtual board in lockstep."""

import pytest

from motefield.scenario.files import load
from motefield.scenario.heap import IN_PLACE_SHARE, heap_kb
from motefield.scenario.plan import Plan
from motefield.virtual import read_files, write_files

CACHE = "motefield/a/modules.cache"


def boot(lockstep, image):
    """The status, and how long it was in coming."""
    with lockstep(image) as (board, world, console):
        world.run(20, lambda: board.serial.in_waiting)
        return world.now_ns / 1e9, console.status()


def test_later_boots_take_the_modules_from_the_cache(project, flash_image, lockstep):
    image = flash_image(project.firmware())
    first_s, _ = boot(lockstep, image)
    write_files(image, {"motefield/a/motefw/mote.mpy": b"never read"})
    later_s, status = boot(lockstep, image)
    assert status["loader"]["traceback"] is None
    assert later_s < first_s / 2


@pytest.mark.parametrize(
    "spoil",
    [
        lambda cache, name: b"",
        lambda cache, name: cache[: len(cache) // 2],
        lambda cache, name: cache.replace(name, b"0" * len(name)),  # another firmware's
        lambda cache, name: cache.replace(b"M\x06", b"X\x06"),  # every module's first bytes
    ],
    ids=["empty", "cut short", "stale", "damaged"],
)
def test_a_spoilt_cache_is_not_run(project, flash_image, lockstep, spoil):
    firmware = project.firmware()
    image = flash_image(firmware)
    boot(lockstep, image)
    whole = read_files(image)[CACHE]
    write_files(image, {CACHE: spoil(whole, firmware.hash.encode())})
    assert boot(lockstep, image)[1]["firmware"] == firmware.hash
    assert read_files(image).get(CACHE) in (whole, None)


def test_a_pyboard_runs_in_place_and_writes_its_partition_only_when_it_must(project, flash_image, lockstep):
    firmware = project.firmware(1, {"board": "pyboard-d-nm3"})
    with lockstep(flash_image(firmware), "pyboard-d-nm3") as (board, world, console):

        def used_kb():
            world.run(15)
            status = console.status()
            board.power(False)
            board.power(True)
            return status["heap_used"] / 1024

        in_place_kb = used_kb()
        assert (used_kb(), board.romfs.erases) == (pytest.approx(in_place_kb, abs=8), 1)
        board.romfs.data[board.romfs.data.rindex(b"M\x06\x00")] ^= 1  # the first byte of the last module
        assert (used_kb(), board.romfs.erases) == (pytest.approx(in_place_kb, abs=8), 2)
        owners = board.romfs.data[:] = b"\xd2\xcd\x31" + board.romfs.data[3:]  # a ROMFS file system
        saved_kb = used_kb() - in_place_kb
        assert board.romfs.data == owners
    # This interpreter rounds each function's code up to 32 bytes, where a board does to 16.
    plan = Plan(load(project.scenario, {"board": "pyboard-d-nm3"}))
    assert 0.88 * saved_kb >= IN_PLACE_SHARE * heap_kb(plan.stack, firmware.config["node"])
