"""The pytest plugin as a user's project meets it, and the bench file."""

import os
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from motefield.bench.bench import Bench, Unsuitable
from motefield.boards.bench_file import BenchBoard, bench_text, load_bench
from motefield.errors import InputError
from motefield.scenario.files import load
from motefield.scenario.plan import Plan
from motefield.virtual.field import virtual_field

FORMAT_1 = """
format = 1
sensors = false
link = { region = "EU868" }

[[boards]]
port = "virtual/tty0"
node = 0
chip_id = "E661AB"
board = "heltec-v3"
power_on = ["switch", "1", "on"]
power_off = ["switch", "1", "off"]

[[boards]]
port = "rfc2217://lab:4000"
node = 1
board = "heltec-v3"
"""


def run_pytest(folder, *arguments, **files):
    for name, text in files.items():
        (folder / f"{name}.py").write_text(text)
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:hypothesispytest", *arguments]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=200)
    return done.stdout + done.stderr


def test_a_failure_shows_every_mote_on_one_timeline(tmp_path):
    source = """
def test_mine(bench):
    bench.start(2).wait_for_readings({1: 99}, intervals=2)

def test_more(bench):
    bench.need("a moon")
"""
    output = run_pytest(tmp_path, "--bench", "virtual", test_mine=source)
    assert "1 failed, 1 skipped" in output
    story = [line.split() for line in output.splitlines() if " s  node " in line]
    assert {("1", "sample"), ("1", "sent"), ("0", "heard"), ("0", "emit")} <= {
        tuple(line[3:5]) for line in story
    }
    assert [float(line[0]) for line in story] == sorted(float(line[0]) for line in story)


def test_unused_it_loads_nothing_and_gives_way_to_a_projects_own_option(tmp_path):
    conftest = "def pytest_addoption(parser): parser.addoption('--bench', action='store_true')"
    source = """
import sys
def test_mine(request):
    assert request.config.getoption("--bench") is True
    assert not {"numpy", "pydantic", "serial"} & set(sys.modules)
"""
    assert "1 passed" in run_pytest(tmp_path, "--bench", conftest=conftest, test_mine=source)


def test_a_wrong_bench_is_one_message(tmp_path):
    output = run_pytest(tmp_path, "--bench", "absent.toml")
    assert output.strip() == "ERROR: absent.toml: No such file or directory. Check the path."


def test_a_clones_bench_tests_need_no_extra_but_bench(tmp_path):
    (tmp_path / "hypothesis.py").write_text("raise ModuleNotFoundError")
    options = ["--bench", "virtual", "--collect-only", "-p", "no:hypothesispytest"]
    done = subprocess.run(
        [sys.executable, "-m", "pytest", Path(__file__).parents[3] / "hil-tests", *options],
        env=os.environ | {"PYTHONPATH": str(tmp_path)},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0 and "test_network.py" in done.stdout, done.stdout + done.stderr


def test_format_1_stays_readable(tmp_path):
    path = tmp_path / "bench.toml"
    path.write_text(FORMAT_1)
    first, second = load_bench(path).boards
    assert (first.port, first.chip_id, second.port) == (
        str(tmp_path / "virtual/tty0"),
        "e661ab",
        "rfc2217://lab:4000",
    )
    with Bench(path) as bench:
        for asked in ({"count": 3}, {"count": 2, "switched": [0, 1]}, {"count": 2, "wrap_in_s": 1}):
            with pytest.raises(Unsuitable):
                bench.start(**asked)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("node = 1", "node = 0", "two boards have node = 0"),
        ('power_off = ["switch", "1", "off"]', "", "both power_on and power_off"),
        ('["switch", "1", "on"]', '"switch 1 on"', "power_on"),
        ("chip_id", "chip_di", "Did you mean chip_id"),
        ('link = { region = "EU868" }', "", "region"),
        ("format = 1", "format = 2", "format"),
    ],
)
def test_a_mistake_in_the_file_is_named(tmp_path, old, new, message):
    path = tmp_path / "bench.toml"
    path.write_text(FORMAT_1.replace(old, new))
    with pytest.raises(InputError, match=message) as caught:
        Bench(path)
    assert "bench.toml" in str(caught.value)


def test_a_bench_file_drives_boards_through_their_ports_and_switches(tmp_path):
    """As real boards are: flashed over serial, in wall time, with ports that vanish at a reset."""
    plan = Plan(
        load("harbour", {"field.nodes": 2, "field.size_m": [50, 50, 5], "field.size_for_nodes": None})
    )
    os.mkfifo(wire := tmp_path / "a $wire")
    switch = {
        f"power_{word}": (
            sys.executable,
            "-c",
            f"import sys; print('{word}', file=open(sys.argv[1], 'w'))",
            str(wire),
        )
        for word in ("on", "off")
    }
    entries = [
        BenchBoard(port="tty0", node=0, board="pico-nm3"),
        BenchBoard(port="tty1", node=1, board="pico-nm3", **switch),
    ]
    (path := tmp_path / "desk.toml").write_text(bench_text(entries))

    with (
        virtual_field(plan, 2, tmp_path, speed=40) as world,
        Bench(path) as bench,
        wire.open("r+b", 0) as words,
    ):
        for board in world.boards:
            board.serial.native_usb = True

        def obey():
            while (word := words.readline().strip()) != b"end":
                world.boards[1].power(word == b"on")

        thread = threading.Thread(target=obey, daemon=True)
        thread.start()
        try:
            network = bench.start(2, links=[(0, 1)], switched=[1])
            network.wait(lambda: network.readings(1), 30)
            boot = network[1].status()["boot"]
            network[1].power(False)
            network.wait(lambda: not world.boards[1].powered, 60)
            network[1].power(True)
            network.wait(lambda: network.readings(1)[-1].boot == (boot + 1) & 0xFFFF, 30)
            assert network[1].status()["neighbours"] == [0]
        finally:
            words.write(b"end\n")
            thread.join()
