"""`motefield status`."""

from typing import Annotated, Any

import typer

from .output import JsonOption, print_json, print_rows

_FIRST = (
    "condition",
    "field",
    "node",
    "role",
    "board",
    "chip_id",
    "firmware",
    "slot",
    "uptime_s",
    "battery_v",
    "counters",
)
_MEANINGS = {
    "safe mode": "its firmware keeps failing, and it waits longer before each try",
    "stopped": "it was at its REPL, and has now been restarted",
    "not flashed": "it has MicroPython, and is ready for motefield flash",
}


def command(
    port: Annotated[str, typer.Option("--port", metavar="PORT", help="A port or a pyserial URL.")],
    as_json: JsonOption = False,
) -> None:
    """Ask a board for its node, firmware, uptime, battery and counters. Exits with 1 unless it is running."""
    from ..flash.status import status

    about = status(port)
    if as_json:
        print_json(about)
    else:
        _print(dict(about))
    if about["condition"] != "running":
        raise typer.Exit(1)


def _print(about: dict[str, Any]) -> None:
    record = about.pop("loader") or {}
    if meaning := _MEANINGS.get(about["condition"]):
        about["condition"] += f": {meaning}"
    if record:
        about["slot"] = record["slot"] + " (on trial)" * bool(record["trial"])
        about["reverted"] = record["reverted"] and f"firmware {record['reverted']} failed its trial boot"
    if "battery_v" in about and about["battery_v"] is None:
        about["battery_v"] = "unknown"
    rows = {key: _plain(value) for key, value in (dict.fromkeys(_FIRST) | about).items()}
    print_rows({key: value for key, value in rows.items() if value})
    if record.get("traceback"):
        print(f"\nThe last failure:\n{record['traceback'].rstrip()}")


def _plain(value: object) -> str:
    """Empty for what has nothing to say."""
    if isinstance(value, dict):
        return ", ".join(f"{key} {_plain(inner)}" for key, inner in sorted(value.items()) if _plain(inner))
    return "" if value is None else f"{value:.2f}" if isinstance(value, float) else str(value)
