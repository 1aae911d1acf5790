"""A project is a folder: a scenario, the user's modules, and the key of its boards and gateway."""

import re
from pathlib import Path
from typing import TYPE_CHECKING

from .errors import InputError
from .resources import SCENARIOS
from .scenario.files import find

if TYPE_CHECKING:
    from .scenario.plan import Plan

KEY_FILE = "field.key"
KEY_BYTES = 16
APP_FILE = "app.py"
BENCH_FILE = "bench.toml"
_NEW = "Make a project with a key of its own: motefield new DIR --from"


def project_folder(scenario: str | Path) -> Path | None:
    """Where a scenario's key and modules are. A built-in scenario has neither."""
    folder = find(scenario).resolve().parent
    return None if folder == SCENARIOS else folder


def project_key(folder: Path | None, plan: "Plan") -> bytes | None:
    """The key for real boards, or None if the scenario turns security off. No message shows it."""
    if not plan.scenario.security.enabled:
        return None
    if folder is None:
        name = plan.scenario.name
        raise InputError(
            f"{name} has only a key derived from its seed, which anyone can work out. {_NEW} {name}"
        )
    key = read_key(folder)
    if key == plan.emulation_key:
        raise InputError(
            f"{folder / KEY_FILE} is derived from the seed, so anyone can work it out. {_NEW} SCENARIO"
        )
    return key


def read_key(folder: Path) -> bytes:
    path = folder / KEY_FILE
    if not path.is_file():
        raise InputError(f"{path} is missing. Copy it from where the project was made. Or: {_NEW} SCENARIO")
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        text = file.read(1000).strip()
    if not re.fullmatch(f"[0-9a-fA-F]{{{2 * KEY_BYTES}}}", text):
        raise InputError(
            f"{path} does not hold {2 * KEY_BYTES} hexadecimal digits. Restore it from your copy."
        )
    return bytes.fromhex(text)
