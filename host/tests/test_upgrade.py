"""All that the last release stored opens whole, and its boards are flashed with no reading lost."""

import binascii
import json
import signal
import sqlite3
import struct
import subprocess
import sys
import time
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import pytest
from common import LONG, THREE_XBEES, eventually, rows_of
from gateway.desk import rows

import motefield
from motefield.report import write_report
from motefield.virtual import image

sys.path.append(str(Path(__file__).parents[1] / "benchmarks"))
from released import released_python

pytestmark = LONG


def command(python, *words):
    done = subprocess.run([python, "-m", "motefield", *map(str, words)], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@contextmanager
def running(python, *words):
    with subprocess.Popen([python, "-m", "motefield", *words], stdout=subprocess.DEVNULL) as process:
        try:
            yield
        finally:
            process.send_signal(signal.SIGINT)


def samples(node, database="field.db"):
    if not Path(database).exists():
        return {}
    query = "SELECT boot, uptime_ms, value FROM readings WHERE node = ?"
    try:
        return {row[:2]: row[2] for row in rows(database, query, node)}
    except sqlite3.OperationalError:  # its tables are still being made
        return {}


@pytest.fixture
def old(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return partial(command, released_python())


new = partial(command, sys.executable)


def test_a_project_a_run_a_sweep_and_a_policy(old):
    old("new", "site", "--from", "harbour", "--set", "field.nodes=6", "--set", "traffic.packets=6")
    old("run", "site", "--out", "run")
    old("sweep", "site", "--vary", "routing.protocol=eerfq,eerfq-plus", "--seeds", 2, "--out", "sweep")
    old("train", "factory", "--set", "field.nodes=11", "--set", "mac.cells=4", "--out", "policy.json")

    stored = json.loads(Path("run/summary.json").read_text())
    write_report(Path("run"))
    assert f"{stored['delivered']} of {stored['generated']}" in Path("run/report.html").read_text()
    assert motefield.run("site").summary["delivered"] == stored["delivered"] == 30
    assert "Nothing was found" in new("check", "site")
    new("sweep", "site", "--vary", "routing.protocol=eerfq,eerfq-plus", "--seeds", 2, "--out", "sweep")
    assert len(rows_of(Path("sweep/results.csv"))) == 4
    small = {"field.nodes": 11, "mac.cells": 4, "run.duration_s": 120, "mac.policy": "policy.json"}
    small["mac.period_s"] = small["traffic.interval_s"] = 1.8  # so every mote always has a packet
    assert motefield.run("factory", settings=small).summary["utilisation"] > 0.9


def test_boards_with_queued_readings_a_database_and_a_recording(old):
    Path("small.toml").write_text(THREE_XBEES)
    old("new", "site", "--from", "small.toml")
    gateway = "gateway", "site", "--port", "v/tty0", "--db", "field.db"
    virtual = "virtual", "site", "--count", "3", "--dir", "v"
    with running(released_python(), *virtual):
        eventually(Path("v/tty2").exists, "the boards")
        for node in (0, 1, 2):
            old("flash", "site", "--port", f"v/tty{node}", "--node", node)
        with running(released_python(), *gateway):
            eventually(lambda: len(samples(1)) > 5 and len(samples(2)) > 5, "readings")
        old("record", "--port", "v/tty2", "--duration-s", 3, "--out", "site/mote.jsonl")
        before = samples(1)

        # With the sink on another channel, the motes' readings wait in their queues.
        old("flash", "site", "--port", "v/tty0", "--node", 0, "--set", "link.first_channel=20")
        eventually(
            lambda: json.loads(old("status", "--port", "v/tty1", "--json"))["state"]["backlog"] > 5,
            "readings",
        )
        for node in (1, 2):
            old("download", "--port", f"v/tty{node}", "--db", "logged.db", "--scenario", "site")
        logged = {node: samples(node, "logged.db") for node in (1, 2)}
        assert logged[1].keys() - before.keys()

    with running(sys.executable, *virtual):
        eventually(Path("v/tty2").exists, "the boards")
        for node in (1, 2, 0):
            new("flash", "site", "--port", f"v/tty{node}", "--node", node)
        with running(sys.executable, *gateway):
            eventually(
                lambda: all(logged[node].items() <= samples(node).items() for node in logged), "readings"
            )
        assert before.items() <= samples(1).items()
        new("download", "--port", "v/tty1", "--db", "again.db", "--scenario", "site")
        assert logged[1].items() <= samples(1, "again.db").items()

    replayed = motefield.replay("site/mote.jsonl")
    assert replayed.events > 2
    assert not (replayed.difference and replayed.difference.exception)


def test_a_running_board_with_a_full_log_is_refused_without_a_reset(old):
    Path("small.toml").write_text(THREE_XBEES)
    old("new", "site", "--from", "small.toml")
    virtual = "virtual", "site", "--count", "1", "--dir", "v"
    flash = "flash", "site", "--port", "v/tty0", "--node", "1"
    status = "status", "--port", "v/tty0", "--json"
    with running(released_python(), *virtual):
        eventually(Path("v/tty0").exists, "the boards")
        old(*flash)
        eventually(lambda: json.loads(old(*status))["logged"], "readings")
    (path,) = Path("v").glob("*.img")
    first = image.read_files(path)["motefield/state/log.d/00000000.1"]
    sample = first[4 : 4 + first[1]]
    head, tail = sample[:5], sample[next(at for at in range(5, 12) if sample[at] < 128) + 1 :]
    each = 3 * 4060 // (4 + len(head) + 3 + len(tail))
    uptimes = (bytes((ms & 127 | 128, ms >> 7 & 127 | 128, ms >> 14)) for ms in range(1 << 14, 1 << 21))
    records = (head + uptime + tail for uptime in uptimes)
    framed = (struct.pack(">HH", len(one), binascii.crc32(one) & 0xFFFF) + one for one in records)
    names = [f"motefield/state/log.d/{index * each:08x}.1" for index in range(42)]
    image.write_files(path, {name: b"".join(next(framed) for _ in range(each)) for name in names})

    with running(sys.executable, *virtual):
        eventually(Path("v/tty0").exists, "the boards")
        time.sleep(3)
        before = json.loads(new(*status))
        with pytest.raises(AssertionError, match=r"motefield download.*--erase-readings"):
            new(*flash)
        after = json.loads(new(*status))
        assert (after["boot"], after["firmware"]) == (before["boot"], before["firmware"])
        new("download", "--port", "v/tty0", "--db", "field.db", "--scenario", "site")
        assert len(samples(1)) >= 41 * each
        new(*flash, "--erase-readings")
        after = json.loads(new(*status))
        assert after["logged"] > 24 * each and after["queued"] >= before["queued"]
