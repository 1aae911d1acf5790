"""`motefield status`: how a board is, whether or not its firmware runs."""

from typing import Any

from .attached import Attached

_SAFE_MODE_FAILURES = 3  # as in firmware/loader.py


def status(port: str) -> dict[str, Any]:
    """A running mote's own status, or what its flash tells of why it is not running.

    `condition` is "running", "safe mode", "stopped" or "not flashed". A board that is not running has to be
    interrupted to be asked, and is restarted afterwards.
    """
    with Attached(port) as board:
        return describe(board)


def describe(board: Attached) -> dict[str, Any]:
    identity = board.identify()
    if board.status:
        return {"condition": "running"} | board.status
    found = board.stop()[1]
    condition = "not flashed"
    if found.main == "ours" and found.record:
        condition = "safe mode" if found.record["failures"] >= _SAFE_MODE_FAILURES else "stopped"
    about = {"machine": found.machine, "micropython": found.interpreter, "loader": found.record}
    return {"condition": condition} | identity | about
