"""What motefield keeps on a board's file system. firmware/loader.py reads it.

This is layout 1. Paths start at the board's working folder: /, or /flash on a Pyboard.

    main.py                 calls the boot loader, and is known by its first line
    motefield/loader.mpy    the boot loader
    motefield/boot.json     the boot record
    motefield/a/, b/        a slot: .mpy modules, their load-order, and config.json with the node's settings,
                            the field's id and the key. After its trial the mote adds modules.cache
    motefield/state/        the journals, and a file for each value of `Port.store`. `flash` writes nonce,
                            boot, orders, overruled, the tickets' floor, and the last 16 layouts with their
                            `former` mark. It empties key, next_key, update and package
    motefield/package       the last update, for neighbours that still need it
    motefield/*.new         a file on its way to a rename

The boot record has these keys:

    format                  1. `flash` refuses a board with another
    field                   the field's id. With neither this nor a config, the board is another field's
    slot                    a or b
    trial, fallback         the hash of firmware on trial, or false; the slot to revert to, or null
    air                     the firmware came over the air
    running                 it was started and has not ended, so a watchdog reset means that it hung
    failures                how many in a row
    reverted, traceback     the hash of firmware that failed its trial; the last failure's innermost lines

For another field all state is erased before any firmware is written, so after a power cut a board is in the
old field, perhaps without its readings, or in the new one with none of them. The old slot holds the old key,
and is deleted after the switch.

The log takes what two slots, the queue and about 30 KB of the user's files leave of the board's `flash_kb`,
up to 80% of what that has beyond 768 KB.
"""

import json
import secrets

FORMAT = 1
ROOT = "motefield"
MAIN = "main.py"
MAIN_MARK = "# motefield boot loader"
# A board compiles this at every start, so all else is in the loader.
MAIN_SOURCE = f"""{MAIN_MARK}, layout 1. Do not edit: `motefield flash` replaces a main.py that starts so.
from {ROOT}.loader import boot
boot()
""".encode()
LOADER = f"{ROOT}/loader.mpy"
RECORD = f"{ROOT}/boot.json"
STATE = f"{ROOT}/state"
CONFIG = "config.json"
LOAD_ORDER = "load-order"
SLOTS = ("a", "b")


def boot_record(field: str, slot: str, trial: str | None = None, fallback: str | None = None) -> bytes:
    """The record that makes `slot` active. `trial` is the hash of firmware yet to prove itself."""
    record = {
        "format": FORMAT,
        "field": field,  # so that a board with a damaged config is still known
        "slot": slot,
        "trial": trial or False,
        "fallback": fallback,
        "running": False,
        "failures": 0,
        "reverted": None,
        "traceback": None,
    }
    return json.dumps(record).encode()


def fresh_state(new_node: bool) -> dict[str, bytes]:
    """What each install stores anew, so that no erased or swapped board repeats a nonce or a reading's name.

    A board that stays the same node goes on counting its boots.
    """
    state = {f"{STATE}/nonce": secrets.token_bytes(4) + bytes(3)}
    if new_node:
        state[f"{STATE}/boot"] = secrets.token_bytes(2)
    return state
