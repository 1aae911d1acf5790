"""The host's end of an update: which slot to fill, and what to send. The board's is motefw/install."""

import base64
import json
import zlib
from collections.abc import Sequence
from dataclasses import dataclass

from . import layout
from .build import Firmware, digest
from .history import carried_over
from .repl import Repl
from .scripts import script
from .survey import Survey

_WINDOW_BITS = 13
# Before compression. The board needs the window and each copy of a message in one piece, and a Pico's
# heap can be too broken up by then for pieces of twice this size.
_MESSAGE_BYTES = 1 << _WINDOW_BITS


@dataclass(frozen=True)
class Sent:
    files: int  # of the slot's files, those that the board did not have
    bytes: int
    backup: str | None  # where the user's main.py went


def update(repl: Repl, found: Survey, firmware: Firmware, surplus: Sequence[str] = ()) -> Sent:
    """Install `firmware` beside what the board runs, and switch to it. The board is left at its REPL.

    A board of another field loses all its state first, and cannot revert: either way one field's firmware
    would run on the other's readings. Its old slot, which has that field's key, goes after the switch.
    The files in `surplus` are removed first.
    """
    moving = found.field != firmware.field
    record = found.record if found.firmware else None
    active = record["slot"] if record else None
    first = None
    if record and found.firmware == firmware.hash:  # only damaged files are written, so nothing can mix
        target = record["slot"]
        switch = layout.boot_record(firmware.field, target, record["trial"], record["fallback"])
    else:
        target = _other(active)
        switch = layout.boot_record(firmware.field, target, firmware.hash, None if moving else active)
        if record and record["trial"] and record["fallback"]:  # which is about to be overwritten
            first = json.dumps(record | {"fallback": None})

    # The last rename is the switch: the record's under our main.py, and main.py's on a first install.
    moves = layout.fresh_state(new_node=moving or found.node != firmware.node or not found.has_booted)
    moves |= carried_over(None if moving else found, firmware)
    moves[layout.LOADER] = firmware.loader
    last = [(layout.MAIN, layout.MAIN_SOURCE), (layout.RECORD, switch)]
    moves.update(last if found.main == "ours" else reversed(last))

    plan = {
        "target": f"{layout.ROOT}/{target}",
        "active": f"{layout.ROOT}/{_other(target)}",
        "record": first,
        "erase": moving and layout.STATE,
        "surplus": list(surplus),
        "retire": moving and active is not None,
        "files": _listing(firmware.files),
        "moves": _listing(moves),
        "backup": found.main == "foreign",
    }
    repl.start(_sealed(f"{script('slot')}\n{script('update')}\nupdate({found.main == 'ours'})"))
    sent = _send(repl, json.dumps(plan, separators=(",", ":")).encode())
    try:
        wanted = json.loads(repl.expect(b"\n"))
    except ValueError as error:
        raise ConnectionError("a garbled answer") from error
    contents = [*firmware.files.values(), *moves.values()]
    stream = b"".join(contents[index] for index in wanted)
    for at in range(0, len(stream), _MESSAGE_BYTES):
        sent += _send(repl, stream[at : at + _MESSAGE_BYTES])
    backup = repl.finish()
    return Sent(sum(index < len(firmware.files) for index in wanted), sent, backup or None)


def _sealed(code: str) -> str:
    """Code that runs only if it arrives whole, since zlib has a checksum. It is also half as long."""
    data = base64.b64encode(zlib.compress(code.encode(), 9, 12))
    stream = f"deflate.DeflateIO(io.BytesIO(binascii.a2b_base64({data!r})))"
    return f"import binascii,deflate,io\nexec({stream}.read())"


def _other(slot: str | None) -> str:
    return layout.SLOTS[slot == layout.SLOTS[0]]


def _listing(files: dict[str, bytes]) -> list[tuple[str, int, str]]:
    return [(path, len(data), digest(data)) for path, data in files.items()]


def _send(repl: Repl, data: bytes) -> int:
    message = zlib.compress(data, 9, _WINDOW_BITS)
    repl.send(message)
    return len(message)
