"""The commands, against virtual boards behind serial ports."""

import base64
import json
import re
import subprocess
import sys
import time
import tomllib
import zlib
from types import SimpleNamespace

import pytest
from common import eventually

from motefield.boards import load_board
from motefield.boards.interpreter import micropython
from motefield.console import Console, open_port
from motefield.errors import RunError
from motefield.flash import layout, repl
from motefield.flash.install import FlashError, Target, install
from motefield.flash.status import status
from motefield.flash.survey import Survey
from motefield.flash.update import _sealed
from motefield.virtual import read_files


def bench_file(path, entries):
    tables = (
        "[[boards]]\n" + "".join(f"{k} = {json.dumps(v)}\n" for k, v in entry.items()) for entry in entries
    )
    path.write_text("".join(tables))
    return path


def test_a_bench_is_flashed_updated_and_left_alone(project, boards, cli, tmp_path):
    with boards(2) as (sink, mote):
        bench = bench_file(tmp_path / "b.toml", [{"port": "tty0", "node": 0}, {"port": "tty1", "node": 1}])

        def flash():
            code, out, err = cli("flash", project.scenario, "--bench", bench, "--json")
            assert code == 0, err
            return json.loads(out)["boards"]

        first = flash()
        assert [(board["chip_id"], board["outcome"]) for board in first] == [
            (sink.chip_id, "installed"),
            (mote.chip_id, "installed"),
        ]
        # At 21 bytes every 20 s, 350 to 512 KB are 3.9 to 5.8 days, less the file system's share.
        assert first[0]["log_days"] is None and 3.6 < first[1]["log_days"] < 5.4

        resets, writes = sink.resets, sink.flash_operations
        assert [board["outcome"] for board in flash()] == ["unchanged"] * 2
        assert sink.resets == resets and sink.flash_operations - writes < 5

        project.app("LIMIT = 1\n")
        second = flash()
        assert [board["files_sent"] for board in second] == [2, 2]  # app and config
        code, out, _ = cli("status", "--port", mote.port)
        rows = dict(line.split(None, 1) for line in out.splitlines())
        assert code == 0 and (rows["node"], rows["board"]) == ("1", "pico-nm3")
        assert rows["firmware"] == second[1]["firmware"] != first[1]["firmware"]
        assert {"uptime_s", "battery_v"} <= set(rows)


def test_no_message_needs_a_large_piece_of_the_heap(project, boards, monkeypatch):
    """On the real image, a Pico has failed to find 17 KB in one piece."""
    sizes, send = [], repl.Repl.send
    monkeypatch.setattr(repl.Repl, "send", lambda self, data: (sizes.append(len(data)), send(self, data)))
    with boards() as (board,):
        install([Target(board.port, project.firmware())])
    assert sum(sizes) > 40_000 and max(sizes) <= 8192


def test_stock_mpremote_still_works(project, flash_image, boards):
    flash_image(project.firmware())
    with boards() as (board,):
        command = [sys.executable, "-m", "mpremote", "connect", board.port, "ls", "+", "exec", "print(6 * 7)"]
        out = subprocess.check_output(command, text=True, timeout=60)
        assert "main.py" in out and out.split()[-1] == "42"
        assert status(board.port)["condition"] == "stopped"


def test_users_files_stay_and_their_main_is_replaced_only_when_they_say(project, flash_image, boards, cli):
    theirs = {"main.py": b"print('mine')\n", "main.py.1": b"older", "app.py": b"1 / 0", "lib/x.py": b"x = 1"}
    image = flash_image(files=theirs)
    with boards() as (board,):
        arguments = "flash", project.scenario, "--port", board.port, "--node", 1
        code, _, err = cli(*arguments)
        assert code == 1 and "main.py that is not motefield's" in err and "--yes" in err
        assert read_files(image) == theirs
        code, out, _ = cli(*arguments, "--yes")
        assert code == 0 and "main.py.2" in out
    kept = {path: data for path, data in read_files(image).items() if not path.startswith("motefield/")}
    assert kept == theirs | {"main.py": layout.MAIN_SOURCE, "main.py.2": theirs["main.py"]}


def test_the_boot_loader_is_renewed_under_firmware_that_came_over_the_air(project, flash_image, boards):
    firmware = project.firmware()
    record = json.loads(layout.boot_record(firmware.field, layout.SLOTS[0])) | {"air": True}
    older = firmware.loader.replace(b"safe mode, next", b"SAFE MODE, next")
    assert older != firmware.loader
    image = flash_image(firmware, {layout.LOADER: older, layout.RECORD: json.dumps(record).encode()})
    with boards() as (board,):
        target = Target(str(board.port), firmware)
        eventually(lambda: status(target.port)["condition"] == "running", "the firmware")
        install([target])
        resets = board.resets
        assert install([target])[0].outcome == "unchanged" and board.resets == resets
    assert read_files(image)[layout.LOADER] == firmware.loader


@pytest.mark.validate
def test_bad_firmware_is_reverted_and_its_traceback_shown(project, flash_image, boards):
    old = project.firmware()
    flash_image(old)
    project.app("import numpy\n")
    with boards() as (board,):
        with pytest.raises(FlashError, match=r'(?s)went back.*"app\.py", line \d+.*numpy'):
            install([Target(board.port, project.firmware())])
        assert status(board.port)["firmware"] == old.hash


@pytest.mark.validate
def test_a_damaged_board_is_diagnosed_and_repaired(project, flash_image, boards, cli):
    firmware = project.firmware()
    flash_image(firmware, {"motefield/a/app.mpy": b"rot", "motefield/a/app.py": b"1 / 0"})
    with boards() as (board,):
        while board.resets < 4:
            time.sleep(0.05)
        code, out, _ = cli("status", "--port", board.port)
        assert code == 1 and "safe mode" in out and "ZeroDivisionError" in out
        (result,) = install([Target(board.port, firmware)])
        assert (result.outcome, result.files_sent) == ("repaired", 1)


def test_a_busy_port_stops_only_its_own_board(project, boards):
    with boards(2) as pair:
        targets = [Target(board.port, project.firmware(node)) for node, board in enumerate(pair)]
        with open_port(pair[0].port), pytest.raises(FlashError, match="tty0 is busy") as failure:
            install(targets)
        assert len(failure.value.problems) == 1 and [done.node for done in failure.value.installed] == [1]
        assert [done.outcome for done in install(targets)] == ["installed", "unchanged"]


@pytest.mark.validate
@pytest.mark.parametrize("after_bytes", [300, 2600, 12_000], ids=["survey", "script", "files"])
def test_a_pulled_cable_gives_one_message_and_a_rerun_succeeds(project, boards, after_bytes):
    with boards() as (board,):
        target = Target(board.port, project.firmware())
        board.serial.pull_after(after_bytes)
        with pytest.raises(FlashError, match=r"^\S+tty0: lost contact with the board[^\n]*$"):
            install([target])
        board.serial.plug()
        assert install([target])[0].outcome == "installed"


def test_a_damaged_installer_does_not_run():
    data = zlib.compress(b"print('ran')", 0).replace(b"ran", b"ron")
    code = re.sub(r"b'.*'", repr(base64.b64encode(data)), _sealed("print('ran')"))
    for script, runs in [(_sealed("print('ran')"), True), (code, False)]:
        assert (subprocess.run([micropython(), "-c", script], capture_output=True).returncode == 0) == runs


def test_a_wrong_board_is_not_touched(project, boards, cli):
    with boards(1, "heltec-v3") as (board,):
        code, _, err = cli("flash", project.scenario, "--port", board.port, "--node", 1, "--yes")
        assert code == 1 and "wrong board" in err and "ESP32S3" in err and err.count("\n") == 1
        assert read_files(board.image) == {}


def test_a_board_without_room_is_refused(project, flash_image, boards):
    flash_image(files={"data.bin": bytes(600_000)})
    with boards() as (board,), pytest.raises(FlashError, match=r"room for 8\d\d KB.*Remove files"):
        install([Target(board.port, project.firmware())])


@pytest.mark.validate
def test_boards_are_known_by_chip_id_when_their_ports_swap(project, flash_image, boards):
    one, two = project.firmware(1), project.firmware(2)
    flash_image(one, index=0)
    flash_image(two, index=1)
    with boards(2) as (first, second):
        done = install([Target(second.port, one, first.chip_id), Target(first.port, two, second.chip_id)])
        assert [(board.port, board.outcome) for board in done] == [
            (first.port, "unchanged"),
            (second.port, "unchanged"),
        ]
        with pytest.raises(FlashError, match=r"is node 2 on a pico-nm3 .* Make it node 1"):
            install([Target(second.port, one)])


def test_a_board_whose_port_vanishes_at_reset_is_seen_to_start(project, boards):
    with boards() as (board,):
        board.serial.native_usb = True
        assert install([Target(board.port, project.firmware())])[0].outcome == "installed"


def test_a_silent_port_is_explained(boards, monkeypatch):
    monkeypatch.setattr(repl, "_KNOCKS", 1)
    with boards() as (board,):
        board.power(False)
        with pytest.raises(RunError, match=r"nothing answers as MicroPython.*--image"):
            status(board.port)


@pytest.mark.validate
def test_doctor_tests_devices_and_writes_a_bench(project, flash_image, boards, cli, monkeypatch):
    monkeypatch.setattr("motefield.flash.attached.ANSWER_S", 30)  # on a busy computer, boards are slow
    flash_image(project.firmware(0), index=1)
    flash_image(project.firmware(1), index=2)
    with boards(4) as found, open_port(found[3].port):
        found[2].hardware.link.fault = "silent"
        for board in found[1:3]:  # a first boot is slow: it makes the cache of modules
            with Console.open(board.port) as console:
                console.status(60)
        code, out, _ = cli("doctor", "--json", *(f"--port={board.port}" for board in found))
    report = json.loads(out)
    blank, well, deaf, busy = report["ports"]
    assert code == 1 and blank["condition"] == "not flashed" and "pico-nm3" in blank["boards"]
    assert well["devices"]["nm3"] is None and not well["problems"] + blank["problems"]
    assert deaf["devices"]["ms5837"] is None and deaf["problems"][0].startswith("nm3: ")
    assert "busy" in busy["problems"][0]
    entries = tomllib.loads(report["bench"])["boards"]
    assert [(entry["chip_id"], entry["node"]) for entry in entries] == [
        (board.chip_id, node) for board, node in zip(found, (2, 0, 1), strict=False)
    ]


@pytest.mark.parametrize(
    ("board", "facts", "message"),
    [
        ("xiao-sx1262", {"machine": "Seeed XIAO ESP32S3 with ESP32-S3"}, None),
        ("lilygo-t3", {"machine": "LILYGO TTGO LoRa32 with ESP32"}, None),
        ("lilygo-t3", {"machine": "Generic ESP32S3 module with ESP32S3"}, "wrong board"),
        ("pyboard-d-nm3", {"machine": "PYBD-SF2W with STM32F722IEK", "fat": True}, "littlefs"),
        ("pico-nm3", {"version": [1, 22, 2]}, "1.22.2 is too old"),
        ("pico-nm3", {"record": {"format": 2}}, "Upgrade motefield"),
    ],
)
def test_obstacles(board, facts, message):
    firmware = SimpleNamespace(board=load_board(board), flash_bytes=0)
    usual = dict.fromkeys(Survey.__annotations__) | {"machine": "Pico with RP2040", "version": [1, 29, 0]}
    obstacle = Survey(**usual | {"room_bytes": 0} | facts).obstacle(firmware)
    assert message in obstacle if message else obstacle is None
