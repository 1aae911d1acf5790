"""`record` on virtual boards, and `replay`."""

import io
import json
import os
import shutil
import signal
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

import motefield
from motefield.console import Console
from motefield.flash.image import installed_files
from motefield.flash.nodes import firmware_for
from motefield.flash.recording import record, replay
from motefield.scenario.plan import Plan
from motefield.scenario.project import read_key
from motefield.virtual import blank_boards, write_files
from motefield.virtual.field import add_board, world_of

SAMPLE = Path(__file__).with_name("recording-format-1.jsonl")
SPEED = 2  # of the boards' time. A board leaves after 10 s of its own without a word from the host.
SETTINGS = {
    "field.nodes": 2,
    "recovery.enabled": False,  # it would log a sample that the app holds back, and so never be silent
    "nodes": [{"id": 0, "position_m": [0, 0, 0]}, {"id": 1, "position_m": [10, 0, 0]}],
    "traffic": {"interval_s": 1, "start_s": 1, "stagger": False},
}
APP = """from motecore.app import App


class Application(App):
    def on_sample(self, now, stamp_us, values):
        offset = 0
        super().on_sample(now, stamp_us, [value + offset for value in values])
"""


def make_project(folder, app=APP, scenario="harbour"):
    motefield.new(folder, scenario, board="pico-xbee", settings=SETTINGS)
    (folder / "app.py").write_text(app)
    return folder


@contextmanager
def mote_of(project):
    """Node 1, in range of a sink."""
    plan = Plan(motefield.load(project))
    with world_of(plan) as world:
        for node in (0, 1):
            board = add_board(world, plan, project, port=True)
            firmware = firmware_for(plan, node, read_key(project), folder=project)
            write_files(board.image, installed_files(firmware))
            board.power(True)
        world.run(0.5)
        world.pace(SPEED)
        yield board


def when_heard_twice(folder, action):
    """Act once the unfinished recording shows that frames have passed both ways."""

    def watch():
        end_s = time.monotonic() + 60
        while time.monotonic() < end_s:
            text = "".join(path.read_text() for path in folder.glob(".*-unfinished-*/*"))
            if text.count("on_frame") >= 2 and text.count("on_sample") >= 2:
                break
            time.sleep(0.05)
        action()

    threading.Thread(target=watch, daemon=True).start()


def assert_runs_normally(board):
    with Console.open(board.port) as console:
        status = console.status(30)
    assert (status["node"], status["loader"]["running"], status["loader"]["failures"]) == (1, True, 0)


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    """A project with a recording in it, which Ctrl-C ended."""
    project = make_project(tmp_path_factory.mktemp("recorded") / "site")
    with mote_of(project) as board:
        when_heard_twice(project, lambda: os.kill(process.pid, signal.SIGINT))
        arguments = ["record", "--port", board.port, "--out", "one.jsonl", "--json"]
        process = subprocess.Popen(
            [sys.executable, "-m", "motefield", *arguments], cwd=project, stdout=subprocess.PIPE
        )
        done = json.loads(process.communicate(timeout=90)[0])
        assert (process.returncode, done["ended"]) == (0, "stopped")
        assert_runs_normally(board)
    return project


@pytest.fixture
def project(recorded, tmp_path):
    ignored = shutil.ignore_patterns("flash*", "tty*")
    return shutil.copytree(recorded, tmp_path / "site", ignore=ignored)


def test_a_recording_replays_identically_and_holds_no_key(project, command):
    text = (project / "one.jsonl").read_text()
    names = [json.loads(line)[0] for line in text.splitlines()[1:-1]]
    events = sum(name == "boot" or name.startswith("on_") for name in names)
    assert {"boot", "on_frame", "on_sample", "send", "enqueue", "store"} <= set(names)
    assert read_key(project).hex() not in text
    assert not list(project.glob(".*unfinished*"))
    assert command("replay", project / "one.jsonl") == (
        0,
        f"Identical: {len(names) - events:,} outputs of node 1, from {events:,} events.\n",
    )


@pytest.mark.validate
def test_a_mote_of_a_cluster_replays_identically(tmp_path):
    project = make_project(tmp_path / "site", scenario="greenhouse")
    with mote_of(project) as board:
        record(board.port, project / "one.jsonl", duration_s=2)
    done = replay(project / "one.jsonl")
    assert (done.difference, done.changed) == (None, []) and done.outputs > 5


def test_an_edit_is_found_at_its_first_output(project):
    (project / "app.py").write_text(APP.replace("offset = 0", "offset = 1"))
    done = replay(project / "one.jsonl")
    lines = (project / "one.jsonl").read_text().splitlines()
    first = next(number for number, line in enumerate(lines, 1) if line.startswith('["enqueue"'))
    difference = done.difference
    assert (difference.line, difference.recorded, done.changed) == (first, lines[first - 1], ["app.py"])
    assert difference.replayed.startswith('["enqueue"')
    assert difference.replayed != difference.recorded
    assert difference.event.startswith('["on_sample"')
    assert f"{project / 'app.py'}, line 7, in on_sample" in difference.stack


@pytest.mark.parametrize(
    ("edit", "option", "typed"),
    [
        (("offset = 0", "offset = 41"), "--debug", "up 5\np offset + 1"),
        (("offset = 0", "offset = 41; 1 // 0"), "--debug", "p offset + 1"),
        (("offset = 0", "offset = 41; return"), "--debug", "b app.py:6\nc\nn\np offset + 1"),
        (("offset = 0", "offset = 41"), "--stop-at=2", "b app.py:7\nc\np offset + 1"),
    ],
    ids=["other output", "exception", "no output", "stop at"],
)
def test_the_debugger_opens_in_the_users_code(project, command, monkeypatch, edit, option, typed):
    (project / "app.py").write_text(APP.replace(*edit))
    monkeypatch.setattr(sys, "stdin", io.StringIO(typed + "\nclear\ny\nq\n"))
    assert "(Pdb) 42\n" in command("replay", project / "one.jsonl", option)[1]


def test_a_missing_key_or_module_is_named(project, command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(project / "one.jsonl", tmp_path)
    status, printed = command("replay", "one.jsonl")
    assert status == 2
    assert "has no field.key" in printed
    assert command("replay", "one.jsonl", "--project", project)[0] == 0
    (project / "app.py").unlink()
    assert "needs your app.py" in command("replay", "one.jsonl", "--project", project)[1]
    (project / "field.key").write_text("motefield-key-1 " + "ab" * 16)
    assert "is not the key of the board" in command("replay", "one.jsonl", "--project", project)[1]


def test_a_file_made_meanwhile_stays_and_so_does_the_recording(tmp_path, command):
    project = make_project(tmp_path / "site")
    out = project / "one.jsonl"
    with mote_of(project) as board, pytest.raises(motefield.InputError, match="appeared"):
        motefield.record(board.port, out, duration_s=0.5, note=lambda text: out.write_text("mine"))
    assert out.read_text() == "mine"
    assert command("replay", *project.glob("one-*.jsonl"))[0] == 0


@pytest.mark.validate
def test_a_pulled_cable_leaves_a_recording_and_a_running_mote(tmp_path):
    project = make_project(tmp_path / "site")
    with mote_of(project) as board:
        when_heard_twice(project, board.serial.pull)
        done = record(board.port, project / "cut.jsonl")
        resets, end_s = board.resets, time.monotonic() + 30
        while board.resets == resets and time.monotonic() < end_s:
            time.sleep(0.05)
        board.serial.plug()
        assert_runs_normally(board)
    assert done.ended == "the connection was lost"
    again = replay(done.file)
    assert (again.difference, again.outputs) == (None, done.outputs)


def test_a_crash_is_recorded_and_happens_again(tmp_path):
    project = make_project(tmp_path / "site", APP.replace("offset = 0", "offset = 1 // (stamp_us < 2e6)"))
    with mote_of(project) as board:
        done = record(board.port, project / "crash.jsonl")
    assert done.ended == "the board crashed"
    assert '"app.py", line 6' in done.traceback
    difference = replay(done.file).difference
    assert difference.exception.startswith("ZeroDivisionError")
    assert difference.stack[-1] == f"{project / 'app.py'}, line 6, in on_sample"


def test_record_overwrites_nothing_and_needs_firmware(tmp_path, command):
    (tmp_path / "mine").write_text("notes")
    assert command("record", "--port", tmp_path / "tty0", "--out", tmp_path / "mine")[0] == 2
    assert (tmp_path / "mine").read_text() == "notes"
    with blank_boards("pico-nm3", 1, tmp_path / "boards") as (board,):
        status, printed = command("record", "--port", board.port, "--out", tmp_path / "new")
    assert status == 1
    assert "motefield flash" in printed
    assert sorted(path.name for path in tmp_path.iterdir()) == ["boards", "mine"]


@pytest.mark.parametrize("saved", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n")])
def test_format_1_opens(tmp_path, saved):
    """Later layers may well behave otherwise, so the outputs are not compared."""
    (tmp_path / "copy").write_bytes(saved(SAMPLE.read_text()).encode())
    done = replay(tmp_path / "copy")
    assert (done.node, done.ended) == (1, "stopped")
    assert done.events >= 2
    assert not (done.difference and done.difference.exception)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda text: "", "not a recording"),
        (lambda text: "time,node\n1,2\n", "not a recording"),
        (lambda text: text.replace('"format":1', '"format":3'), "newer motefield"),
        (lambda text: text[: text.rindex('{"ended')], "lines are missing"),
        (lambda text: text.replace('["listen",[true]]\n', ""), "lines are missing"),
        (lambda text: text.replace('["boot",', '["boot";'), "line 3: this is damaged"),
        (lambda text: text.replace('["boot",', '["__init__",'), "line 3: this is damaged"),
        (lambda text: text.replace('"use":"none"', '"use":"os:system"'), "needs your os.py"),
        (lambda text: text.replace('"use":"none"', '"use":"gone"'), "not a recording"),
    ],
)
def test_a_bad_file_is_refused(tmp_path, command, spoil, message):
    (tmp_path / "bad").write_text(spoil(SAMPLE.read_text()))
    status, printed = command("replay", tmp_path / "bad")
    assert status == 2
    assert message in printed
