"""`run --real`, with virtual boards behind serial ports."""

import json

import pytest
from common import rows_of

import motefield
from motefield.boards import load_board
from motefield.console import Console
from motefield.flash.image import installed_files
from motefield.flash.nodes import firmware_for
from motefield.scenario.files import dump
from motefield.scenario.plan import Plan
from motefield.virtual import blank_boards, image

FAST_LINK = {"kind": "disc", "range_m": 100, "rate_bps": 250_000, "turnaround_s": 0.02}


def scenario_of(nodes, **settings):
    """`nodes` has a role and a place for each id."""
    base = {
        "field.nodes": len(nodes),
        "link": FAST_LINK,
        "nodes": [{"id": id, "role": role, "position_m": at} for id, (role, at) in enumerate(nodes)],
        "sensors.temperature_c": {"driver": "ms5837", "mean": 12},
        "traffic": {"interval_s": 1, "packets": 2, "start_s": 0.5},
        "run.drain_s": 1,
    }
    return motefield.load(motefield.Scenario(), base | settings)


def pair(**settings):
    return scenario_of(
        [("sink", [0, 0, 0]), ("sensor", [50, 0, 5])], **{"routing.protocol": "none"} | settings
    )


def assert_accounted(summary):
    assert "unaccounted" not in summary["lost"]
    assert summary["generated"] == summary["delivered"] + summary["queued"] + sum(summary["lost"].values())


@pytest.mark.validate
@pytest.mark.long
def test_300_nodes_deliver_through_three_boards(tmp_path):
    """Only boards 1 to 3 are in range of the sink. Every tenth of the other nodes is a source."""
    nodes = [("sink", [0, 0, 0])] + [("relay", [90, y, 10]) for y in (-30, 0, 30)]
    for index in range(296):
        column, row = divmod(index, 17)
        nodes.append(("relay" if index % 10 else "sensor", [160 + 55 * column, 55 * (row - 8), 20 + column]))
    scenario = scenario_of(
        nodes, traffic={"interval_s": 10, "packets": 2, "start_s": 10}, **{"run.drain_s": 15}
    )
    with blank_boards("pico-nm3", 3, tmp_path) as boards:
        summary = motefield.run(scenario, real={k + 1: boards[k].port for k in range(3)}).summary
    print(summary)
    assert (summary["nodes"], summary["generated"]) == (300, 60)
    assert summary["delivered"] >= 54
    assert_accounted(summary)
    without = [{"kind": "kill", "node": node, "at_s": 0} for node in (1, 2, 3)]
    assert motefield.run(scenario, settings={"faults": without}).summary["delivered"] == 0


@pytest.mark.validate
def test_a_board_is_source_relay_or_sink_and_keeps_its_own_project(tmp_path, command):
    installed = firmware_for(Plan(motefield.load("harbour")), 7, bytes(range(16)))
    image.blank(tmp_path / "flash1.img", load_board("pico-nm3").mcu.flash_kb)
    image.write_files(tmp_path / "flash1.img", installed_files(installed))
    line = [("sink", [0, 0, 0]), ("sensor", [80, 0, 10]), ("sensor", [160, 0, 20])]
    scenario = scenario_of(line, **{"run.drain_s": 5})
    (tmp_path / "line.toml").write_text(dump(scenario, defaults=False))

    with blank_boards("pico-nm3", 2, tmp_path) as boards:
        with Console.open(boards[1].port) as console:
            before = console.status()
        files = image.read_files(boards[1].image)
        real = ["--real", f"0={boards[0].port}", "--real", f"1={boards[1].port}"]
        status, printed = command("run", tmp_path / "line.toml", *real, "--out", tmp_path / "run")
        with Console.open(boards[1].port) as console:
            after = console.status()

    assert status == 0, printed
    summary = json.loads((tmp_path / "run" / "summary.json").read_text())
    assert f"Missed deadlines  {summary['missed_deadlines']:,} of {summary['deadlines']:,}" in printed
    assert (summary["real_nodes"], summary["generated"]) == ([0, 1], 4)
    assert_accounted(summary)
    values = {row["node"]: float(row["value"]) for row in rows_of(tmp_path / "run" / "readings.csv")}
    assert values == pytest.approx({"1": 20, "2": 12}, abs=0.1)  # the board's own sensor is in a room
    assert (after["node"], after["firmware"], after["boot"]) == (
        7,
        installed.hash,
        before["boot"] + 1 & 0xFFFF,
    )
    now = image.read_files(boards[1].image)
    assert json.loads(now.pop("motefield/boot.json")) == json.loads(files.pop("motefield/boot.json"))
    changed = {path for path in files | now if files.get(path) != now.get(path)}
    assert changed <= {"motefield/state/boot", "motefield/state/nonce"}  # as after any reset
    assert now["motefield/state/nonce"][:4] == files["motefield/state/nonce"][:4]


@pytest.mark.validate
def test_what_a_board_holds_or_drops_is_accounted_and_lateness_is_counted(tmp_path):
    """Out of range, board 1 keeps its readings, and board 2 is killed with its own."""
    nodes = [("sink", [0, 0, 0]), ("sensor", [500, 0, 5]), ("sensor", [0, 500, 5])]
    link = FAST_LINK | {"turnaround_s": 0, "rate_bps": 10**6}  # no serial port is that quick
    scenario = scenario_of(
        nodes, link=link, faults=[{"kind": "kill", "node": 2, "at_s": 4}], **{"run.drain_s": 2}
    )
    with blank_boards("pico-nm3", 2, tmp_path, baud=460_800) as boards:
        summary = motefield.run(scenario, real={1: boards[0].port, 2: boards[1].port}).summary
    assert (summary["generated"], summary["queued"], summary["lost"]) == (4, 2, {"node_killed": 2})
    assert summary["missed_deadlines"] > 0
    assert summary["worst_lateness_s"] > summary["allowed_lateness_s"]


@pytest.mark.validate
def test_long_frames_arrive_once_and_the_journals_in_ram_roll_over(tmp_path):
    """Each frame crosses the serial port in several parts, and the source fills its log and queue."""
    traffic = {"interval_s": 0.02, "packets": 500, "start_s": 0.5, "payload_bytes": 200}
    scenario = pair(
        traffic=traffic,
        link=FAST_LINK | {"turnaround_s": 0},
        **{"run.drain_s": 15, "recovery.enabled": False},
    )
    with blank_boards("heltec-v3", 2, tmp_path) as boards:
        real = {0: boards[0].port, 1: boards[1].port}
        summary = motefield.run(scenario, settings={"board": "heltec-v3"}, real=real).summary
    assert summary["transmissions"] - 2 <= summary["delivered"] > 100  # the last may be on their way
    assert_accounted(summary)


def test_a_pulled_cable_or_another_chip_stops_the_run(tmp_path):
    with blank_boards("pico-nm3", 1, tmp_path) as (board,):
        with pytest.raises(motefield.RunError, match="tty0: wrong board"):
            motefield.run(pair(board="heltec-v3"), real={1: board.port})
        with pytest.raises(motefield.RunError, match=r"node 1 at .* lost the connection"):
            motefield.run(pair(), real={1: board.port}, note=lambda text: board.serial.pull())


def test_an_exception_on_a_board_names_the_node_and_the_line(tmp_path):
    code = (
        "from motecore.app import App\nclass Mine(App):\n    def on_sample(self, *details):\n        1 // 0\n"
    )
    (tmp_path / "mine.py").write_text(code)
    scenario = pair(**{"app.use": f"{tmp_path / 'mine.py'}:Mine"})
    with blank_boards("pico-nm3", 1, tmp_path) as boards, pytest.raises(motefield.RunError) as caught:
        motefield.run(scenario, real={1: boards[0].port}, out=tmp_path / "run")
    assert str(caught.value).startswith("node 1 at ")
    assert '"mine.py", line 4' in str(caught.value)
    assert "ZeroDivisionError" in str(caught.value)
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--real", "tty0"], "ID=PORT"),
        (["--real", "1=tty0", "--real", "1=tty1"], "has a board already"),
        (["--real", "1=tty0", "--real", "2=tty0"], "given twice"),
        (["--real", "99=tty0"], "has no node 99"),
        (["--real", "1=tty0", "--set", "faults=[{kind='reboot',node=1,at_s=9}]"], "reboot fault"),
    ],
)
def test_mistakes_are_refused_before_any_port_is_opened(command, tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    status, printed = command("run", "harbour", *arguments)
    assert status == 2
    assert message in printed


def test_the_board_with_the_least_heap_takes_the_whole_transfer(tmp_path):
    with blank_boards("lilygo-t3", 1, tmp_path) as (board,):
        scenario = pair(traffic={"interval_s": 0.2, "packets": 2, "start_s": 0.5}, link=FAST_LINK)
        settings = {"board": "lilygo-t3", "run.drain_s": 1}
        summary = motefield.run(scenario, settings=settings, real={1: board.port}).summary
    assert summary["generated"] == 2
    assert_accounted(summary)
