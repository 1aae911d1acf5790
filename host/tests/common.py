"""What tests of many packages need."""

import csv
import json
import sqlite3
import threading
import time
from contextlib import closing, contextmanager

import pytest

LONG = [pytest.mark.validate, pytest.mark.long]
# A scenario that the last release reads too.
THREE_XBEES = """
board = "pico-xbee"
field = { nodes = 3, size_m = [10, 10, 0] }
link = { kind = "xbee" }
traffic = { interval_s = 1 }
sensors.temperature_c = { driver = "sht4x", mean = 20, noise = 2 }
"""


def rows_of(path):
    with open(path, encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def write_levels(path, levels):
    """As much of a gateway's database as gives links."""
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("CREATE TABLE levels (node, neighbour, time_ms, level_dbm)")
        database.executemany("INSERT INTO levels VALUES (?, ?, ?, ?)", levels)


def booted_slot(files):
    """Of a board's files, those of the firmware that it would start."""
    slot = f"motefield/{json.loads(files['motefield/boot.json'])['slot']}/"
    found = {path.removeprefix(slot): files[path] for path in files if path.startswith(slot)}
    found.pop("modules.cache", None)  # the mote's own
    return found


def eventually(condition, what, within_s=240):
    """Wait in real time, for another thread or process."""
    end_s = time.monotonic() + within_s
    while not condition():
        assert time.monotonic() < end_s, f"waited in vain for {what}"
        time.sleep(0.03)


@contextmanager
def in_thread(work, *arguments):
    """`work` takes an event after these, which tells it to stop."""
    stop = threading.Event()
    thread = threading.Thread(target=work, args=(*arguments, stop))
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()
