"""firmware/loader.py, on a virtual board in lockstep."""

import itertools
import json
import re

import pytest

from motefield.virtual import read_files

# A sample of layout 1, as flash leaves it. Later releases must boot it.
ON_TRIAL = (
    b'{"format": 1, "slot": "b", "trial": "0123456789abcdef", "fallback": "a", "running": false, '
    b'"failures": 0, "reverted": null, "traceback": null}'
)
CRASH = "Application.on_sample = lambda *_: 1 // 0\n"
HANG = "import time\nApplication.on_sample = lambda *_: time.sleep(100)\n"
HOARD = """
HOARD = [None]
def hoard(*_):
    while True:
        HOARD[0] = [HOARD[0]]
Application.on_sample = hoard
"""


@pytest.fixture
def on_trial(project, flash_image):
    """on_trial(addition to app.py): an image with that firmware on trial, the old hash and the new."""

    def make(addition, settings=None):
        old = project.firmware(settings=settings)
        project.app(addition)
        new = project.firmware(settings=settings)
        files = {f"motefield/b/{path}": data for path, data in new.files.items()}
        return flash_image(old, files | {"motefield/boot.json": ON_TRIAL}), old.hash, new.hash

    return make


def record(image):
    return json.loads(read_files(image)["motefield/boot.json"])


def test_power_cuts_do_not_end_a_trial_and_a_healthy_minute_does(on_trial, lockstep):
    image, _, new = on_trial("NEW = 1\n")
    with lockstep(image) as (board, world, console):
        for _ in range(5):
            world.run(1)
            board.power(False)
            board.power(True)
        assert console.status()["loader"]["trial"]
        world.run(70)
        assert console.status()["firmware"] == new
    assert not record(image)["trial"]


@pytest.mark.parametrize(
    ("addition", "reason"),
    [
        ("import absent\n", "ImportError"),
        (CRASH, "ZeroDivisionError"),
        (HANG, "hung"),
        (HOARD, "MemoryError"),
    ],
    ids=["import", "crash", "hang", "memory"],
)
def test_firmware_that_fails_its_trial_is_reverted(on_trial, lockstep, addition, reason):
    image, old, _ = on_trial(addition)
    with lockstep(image) as (_, world, console):
        world.run(120)
        status = console.status()
    assert status["firmware"] == old
    assert status["loader"]["reverted"] == "0123456789abcdef" and reason in status["loader"]["traceback"]


@pytest.mark.validate
@pytest.mark.parametrize("addition", ["NEW = 1\n", "import absent\n"], ids=["passing", "reverting"])
def test_power_may_go_at_any_write_of_a_trial(on_trial, lockstep, addition):
    image, old, new = on_trial(addition)
    start = image.read_bytes()
    for cut in itertools.count(1):
        image.write_bytes(start)
        with lockstep(image) as (board, world, console):
            board.cut_after(cut)
            world.run(61)
            if board.powered:
                break
            board.power(True)
            assert console.status()["firmware"] == (new if "NEW" in addition else old)
    assert cut > 4


def test_a_crash_loop_backs_off_keeps_its_traceback_and_obeys_ctrl_c(project, flash_image, lockstep):
    project.app("1 // 0\n")
    line = (project.folder / "app.py").read_text().count("\n")
    image = flash_image(project.firmware())
    with lockstep(image) as (board, world, console):
        world.run(30 + 60 + 120 + 40)  # and the time that each boot takes
        console.listen()
        assert re.findall(r"next try in (\d+) s", console.heard) == ["30", "60", "120", "240"]
        board.serial.write(b"unread " * 200 + b"\x03")
        world.run(1)
        console.listen()
        assert "KeyboardInterrupt" in console.heard
    assert record(image)["failures"] == 6
    assert f'"app.py", line {line}' in record(image)["traceback"]


def test_safe_mode_ends_when_the_cause_does(project, flash_image, lockstep):
    project.app(
        "with open('tries', 'ab') as file:\n    file.write(b'x')\nassert len(open('tries').read()) > 4\n"
    )
    with lockstep(flash_image(project.firmware())) as (_, world, console):
        world.run(30 + 60 + 100)
        loader = console.status()["loader"]
    assert loader["failures"] == 0 and "AssertionError" in loader["traceback"]


def test_firmware_on_trial_that_panics_an_esp32_is_reverted_but_not_for_its_button(on_trial, lockstep):
    lora = {"board": "heltec-v3", "link": {"kind": "lora", "region": "EU868"}, "field.layout": "uniform"}
    image, old, new = on_trial("NEW = 1\n", lora)
    with lockstep(image, "heltec-v3") as (board, _, console):
        for strike, firmware in ((board.reset, new), (board.panic, old)):
            for _ in range(3):
                console.status()
                strike()
            assert console.status()["firmware"] == firmware
        assert "crashed" in console.status()["loader"]["traceback"]
