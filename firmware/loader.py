"""Runs the firmware in the active slot, and gets out of trouble when it fails. main.py calls `boot`.

It lies outside the slots, as bytecode, and only `flash` replaces it.
All that it knows is in one record, replaced by a rename. motefield.flash.layout lists its keys.
"""

import gc
import io
import json
import os
import select
import sys
import time

import machine

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_ROOT = "motefield/"  # relative, because a Pyboard starts in /flash
_MOST_FAILURES = 3  # in a row, before a trial ends or safe mode begins
_FIRST_WAIT_S = 30
_LAST_WAIT_S = 3600
_TRACEBACK_CHARS = 400
_USUAL_GARBAGE_BYTES = 50_000


def load(name: str) -> "Any":
    with open(_ROOT + name) as file:
        return json.loads(file.read())  # `load` would ask littlefs for each byte


def save(record: "dict[str, Any]", **changes: "Any") -> None:
    record.update(changes)
    try:
        with open(_ROOT + "boot.new", "w") as file:
            file.write(json.dumps(record))
        os.rename(_ROOT + "boot.new", _ROOT + "boot.json")
    except OSError as error:  # a full disk must not keep a mote from running
        print("motefield: could not save the boot record:", error)


def fail(record: "dict[str, Any]", traceback: str, certain: bool) -> None:
    """Count a failure. Firmware on trial gives way to the one before it, at once if it is to blame."""
    failures = record["failures"] + 1
    if record["trial"] and record["fallback"] and (certain or failures >= _MOST_FAILURES):
        record.update(slot=record["fallback"], fallback=None, trial=False, reverted=record["trial"])
        failures = 0
    while len(traceback) > _TRACEBACK_CHARS and "\n" in traceback.rstrip():
        traceback = traceback.split("\n", 1)[1]  # the innermost lines say the most
    save(record, failures=failures, running=False, traceback=traceback[:_TRACEBACK_CHARS])


def safe_mode(record: "dict[str, Any]") -> None:
    """Wait before the next try, twice as long each time, with nothing loaded that could fail."""
    wait_s = min(_FIRST_WAIT_S << min(record["failures"] - _MOST_FAILURES, 8), _LAST_WAIT_S)
    print("motefield: safe mode, next try in", wait_s, "s. The last failure:")
    print(record["traceback"])
    port = select.poll()
    port.register(sys.stdin, select.POLLIN)
    for _ in range(wait_s):
        time.sleep_ms(1000)
        while port.poll(0):  # over USB, Ctrl-C would wait for ever behind input that nobody reads
            sys.stdin.buffer.read(1)


def prepare(record: "dict[str, Any]", hung: bool) -> "tuple[Any, Any]":
    """Load the firmware. Gives its arguments: a call from here would take a frame of its stack."""
    # A file could replace these, so MicroPython looks for one at every import, unless they count as loaded.
    sys.modules.update(io=io, json=json, machine=machine, os=os, select=select, time=time)
    for name in ("array", "binascii", "collections", "struct"):
        sys.modules[name] = __import__("u" + name)  # the built-in one
    slot = _ROOT + record["slot"]
    sys.path.insert(0, slot)
    config = load(record["slot"] + "/config.json")
    config["boot"], config["hung"] = record, hung
    # Loading makes much garbage. Left until the heap is full, it would scatter what stays all over it.
    gc.threshold(config.get("garbage_bytes", _USUAL_GARBAGE_BYTES))

    def on_healthy() -> None:
        if record["trial"] or record["failures"]:
            save(record, trial=False, failures=0)

    path = slot + "/motefw/preload"  # as a name: by its package it would take twice the searching
    try:
        __import__(path)
    except ImportError:  # older firmware, which a board may revert to, has none
        pass
    else:
        sys.modules.pop(path).run(slot, config, not (record["trial"] or record["failures"]))
    __import__("motefw.mote")
    return config, on_healthy


def boot() -> None:
    try:
        record = load("boot.json")
    except OSError:
        print("motefield: no firmware is installed. Run motefield flash.")
        return
    # Losing power is nobody's failure. Some ports report every reset as the watchdog's, hence `running`.
    cause = machine.reset_cause()
    hung = record["running"] and cause == machine.WDT_RESET
    if hung:
        fail(record, "The firmware hung, and the watchdog reset the board.", False)
    elif record["running"] and sys.platform == "esp32" and cause == machine.HARD_RESET:
        fail(record, "The interpreter crashed, and the board reset itself.", False)  # its button is PWRON
    if record["failures"] >= _MOST_FAILURES and cause != machine.PWRON_RESET:
        safe_mode(record)
    reserve = [bytes(2048)]  # with the firmware's modules, it makes room to record a MemoryError
    try:
        if not record["running"]:
            save(record, running=True)
        config, on_healthy = prepare(record, hung)
        sys.modules["motefw.mote"].run(config, on_healthy)
        raise RuntimeError("the event loop ended")
    except KeyboardInterrupt:
        save(record, running=False)
        raise
    except (Exception, SystemExit) as error:
        reserve.clear()
        sys.modules.clear()
        gc.collect()
        try:
            text = io.StringIO()
            sys.print_exception(error, text)
            fail(record, text.getvalue(), True)
            print(text.getvalue())
        finally:
            machine.reset()
