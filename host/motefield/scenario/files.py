"""Scenarios from files, built-in names and `--set`, and back to TOML."""

import copy
import tomllib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import tomli_w

from ..errors import InputError
from ..resources import SCENARIOS
from .model import Scenario
from .section import Section, closest, read_toml, validate
from .slot import Slot, own_class

PROJECT_FILE = "field.toml"

ScenarioLike = Scenario | str | Path

_SLOT_KEYS = {
    f"{name}.{field.default.chooser}"
    for name, field in Scenario.model_fields.items()
    if isinstance(field.default, Slot)
}
_FILE_KEYS = {"field.file", "traffic.series", "mac.policy"}


def builtin_scenarios() -> list[str]:
    return sorted(path.stem for path in SCENARIOS.glob("*.toml"))


def find(scenario: str | Path) -> Path:
    """The file behind a built-in name, a path, or a project's folder."""
    path = Path(scenario)
    if path.is_file():
        return path
    if (path / PROJECT_FILE).is_file():
        return path / PROJECT_FILE
    if str(scenario) in builtin_scenarios():
        return SCENARIOS / f"{scenario}.toml"
    raise InputError(
        f"{scenario}: no such file or built-in scenario. {closest(path.stem, builtin_scenarios())}"
    )


def load(scenario: ScenarioLike, settings: Mapping[str, Any] | None = None) -> Scenario:
    """A checked scenario, with `settings` (dotted keys, as for `--set`) applied. None removes a key.

    Paths become absolute: those in a file are taken from its folder, those in `settings` from here.
    """
    if isinstance(scenario, Scenario):
        source, data = scenario.name, _as_data(scenario)
    else:
        path = find(scenario)
        source = str(scenario if path.parent == SCENARIOS else path)
        name = path.resolve().parent.name if path.name == PROJECT_FILE else path.stem
        data = {"name": name} | read_toml(path)
        _anchor_paths(data, path.parent)
    for key, value in (settings or {}).items():
        _put(data, key, copy.deepcopy(value))
    _anchor_paths(data, Path())
    return validate(Scenario, data, f"{source} with your settings" if settings else source)


def parse_value(text: str) -> Any:
    """A value as typed on a command line: TOML, where text may go without quotes."""
    try:
        return tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:
        return text.strip()


def parse_settings(assignments: Iterable[str] | None) -> dict[str, Any]:
    """The `KEY=VALUE` arguments of `--set`."""
    settings = {}
    for assignment in assignments or ():
        key, equals, text = assignment.partition("=")
        if not equals or not key.strip():
            raise InputError(f"--set {assignment}: write it as KEY=VALUE, such as field.nodes=100.")
        settings[key.strip()] = parse_value(text)
    return settings


def dump(scenario: Scenario, *, defaults: bool = True) -> str:
    """TOML that loads as the same scenario. With `defaults` it still does after they change."""
    return tomli_w.dumps({"format": scenario.format} | _as_data(scenario, defaults))


def own_files(scenario: Scenario) -> list[Path]:
    """The user's modules that the scenario's slots name."""
    return sorted({own[0] for slot in scenario.slots() if (own := own_class(slot.choice))})


def input_files(scenario: Scenario) -> list[Path]:
    """Every file of the user's that the scenario names."""
    boards = {scenario.board, *(node.board or "" for node in scenario.nodes)}
    sections = [*scenario.nodes, *(section for _, section in scenario if isinstance(section, Section))]
    named = [value for section in sections for _, value in section]
    files = {value for value in named if isinstance(value, Path)}
    return sorted(
        files | {Path(board) for board in boards if board.endswith(".toml")} | {*own_files(scenario)}
    )


def _as_data(scenario: Scenario, defaults: bool = False) -> dict[str, Any]:
    return scenario.model_dump(mode="json", exclude_none=True, exclude_unset=not defaults)


def _put(data: dict[str, Any], key: str, value: Any) -> None:
    *tables, last = key.split(".")
    for name in tables:
        data = data.setdefault(name, {})
        if not isinstance(data, dict):
            raise InputError(f"--set {key}: {name} is not a table. Set it as a whole.")
    if value is None:
        data.pop(last, None)
    else:
        data[last] = value


def _anchor_paths(data: dict[str, Any], folder: Path) -> None:
    def absolute(path: str | Path) -> str:
        return str((folder / Path(path).expanduser()).resolve())

    for key in _FILE_KEYS | _SLOT_KEYS:
        section, name = key.split(".")
        table = data.get(section)
        if not isinstance(table, dict) or not isinstance(value := table.get(name), str | Path):
            continue
        if key in _FILE_KEYS:
            table[name] = absolute(value)
        elif own := own_class(str(value)):
            table[name] = f"{absolute(own[0])}:{own[1]}"
    nodes = data.get("nodes")
    for table in (data, *(nodes if isinstance(nodes, list) else ())):
        if isinstance(table, dict) and str(table.get("board")).endswith(".toml"):
            table["board"] = absolute(table["board"])
        if isinstance(table, dict) and isinstance(table.get("library"), str | Path):
            table["library"] = absolute(table["library"])
