"""Chooses the reading, runs the field again until its fate is known, and checks that the run is the same."""

import csv
import io
import math
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import TextIO

from ...errors import InputError, RunError
from ...files.tables import identity
from ...scenario.plan import Member
from ...sink import Reading
from .. import Emulation
from ..run_folder import RunFolder
from ..tables import ReadingsWriter
from .tracer import Step as Step
from .tracer import Tracer


@dataclass(frozen=True)
class Journey:
    node: int
    time: str  # as readings.csv writes it
    fate: str  # delivered, queued, lost or never_made
    cause: str | None  # of a loss, or of the mote being off
    steps: list[Step]
    sinks: list[int]


def why(
    run_dir: str | Path,
    node: int | str | None = None,
    time: str | float | None = None,
    progress: Callable[[float], None] | None = None,
) -> Journey:
    """Follow the reading of `node`, an id or a name, that is nearest to `time`, given as in readings.csv.

    With no time it is the node's first reading that did not arrive, or its first if all did. With no node
    it is of the first one whose readings did not all arrive.
    """
    folder = Path(run_dir)
    run = RunFolder(folder)
    summary = run.summary
    if "real_nodes" in summary:
        raise InputError(
            f"{folder}: boards took part in this run, so it cannot be repeated. Run it without --real."
        )
    tracer = Tracer(run.scenario)
    sources = [member for member in tracer.plan.members if member.is_source]
    if not sources:
        raise InputError(f"{folder}: no node of this run makes readings, so there is none to follow.")
    if node is None:
        delivered = {int(row["id"]): int(row["delivered"]) for row in run.nodes}
        short = (
            one for one in sources if delivered[one.id] < tracer.schedule.due(one, summary["duration_s"])
        )
        node = next(short, sources[0]).id
    member = _named(tracer.plan.members, str(node))
    if member is None or not member.is_source:
        ids = [source.id for source in sources[:10]]
        raise InputError(f"--node {node}: no such node makes readings. Try one of {ids}.")
    slots = tracer.schedule.due(member, summary["duration_s"])
    if time is None:
        arrived = _arrived(tracer, member, folder, slots)
        slot = next((slot for slot in range(slots) if slot not in arrived), 0)
    else:
        slot = max(0, _slot_at(tracer, member, str(time)))
    if slot >= slots:
        raise InputError(f"node {node} was due no reading at or after that time. Give a time within the run.")
    tracer.follow(member, slot)

    def check(share: float) -> None:
        if tracer.settled():
            raise _Known
        if progress:
            progress(share)

    with (folder / "readings.csv").open(encoding="utf-8", newline="") as original, suppress(_Known):
        tracer.readers.append(ReadingsWriter(tracer, _Compared(original)))
        tracer.run(check)
    if not tracer.steps:
        raise InputError(f"node {node} made no reading at or after that time. See its row in nodes.csv.")
    return _journey(tracer, member, slot)


def _named(members: list[Member], text: str) -> Member | None:
    """By id, by name, or as a report labels it: "node 7 (Shed)". An id wins over a name like it."""
    label = re.fullmatch(r"(?:node )?(\d{1,5})(?: \(.*\))?", text.strip(), re.I)
    numbered = [member for member in members if label and member.id == int(label[1])]
    if numbered and text == str(numbered[0].id):
        return numbered[0]
    found = [member for member in members if identity(member.name) == identity(text)] or numbered
    if len(found) > 1:
        raise InputError(f"--node {text}: nodes {found[0].id} and {found[1].id} have that name. Give an id.")
    return found[0] if found else None


class _Known(Exception):
    """The reading's fate is settled, so the rest of the run is not needed."""


class _Compared(io.StringIO):
    """A file that keeps nothing, and insists on being written what another holds."""

    def __init__(self, original: TextIO) -> None:
        self._original = original

    def write(self, text: str) -> int:
        if self._original.read(len(text)) != text:
            raise RunError(
                f"running it again does not give {self._original.name}: the code, an input file or that file "
                "has changed since. Run the scenario again, then ask."
            )
        return len(text)


def _journey(tracer: Tracer, member: Member, slot: int) -> Journey:
    steps = sorted(tracer.steps, key=lambda step: step.time_s)
    sinks = [other.id for other in tracer.plan.members if other.role in ("sink", "bridge")]
    if tracer.key is None:
        series, time = tracer.plan.series, f"{steps[0].time_s:.3f}"
        if series and member.series_node is not None:
            time = series.time_text(member.series_node, slot)
        return Journey(member.id, time, "never_made", steps[0].cause, steps, sinks)
    drops = [step.cause for step in steps if step.event == "dropped"]
    if any(step.event == "delivered" for step in steps):
        fate, cause = "delivered", None
    elif holders := tracer.holders():
        fate, cause = "queued", None
        steps += holders
    else:
        fate, cause = "lost", drops[-1] if drops else "unaccounted"
    return Journey(member.id, tracer.time_text(*tracer.key) or "", fate, cause, steps, sinks)


def _slot_at(tracer: Tracer, member: Member, text: str) -> int:
    series = tracer.plan.series
    try:
        time_s = float(text) if not (series and series.times.dated) else _epoch_s(text)
        if not math.isfinite(time_s):
            raise ValueError(text)
        if series and member.series_node is not None:
            return int(abs(series.times.microseconds[member.series_node] - time_s * 1e6).argmin())
        return tracer.signals.slot(member, time_s * (1 + member.clock_ppm / 1e6))
    except (ValueError, OverflowError):
        raise InputError(f"--time {text}: write it as the time column of readings.csv does.") from None


def _epoch_s(text: str) -> float:
    moment = datetime.fromisoformat(text)
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


def _arrived(tracer: Tracer, member: Member, folder: Path, due: int) -> set[int]:
    """The slots of a node's readings that arrived. readings.csv tells, unless some of them hold no value."""
    with (folder / "nodes.csv").open(encoding="utf-8", newline="") as file:
        delivered = [row["delivered"] for row in csv.DictReader(file) if row["id"] == str(member.id)]
    if delivered == [str(due)]:  # though a mote that moved its samples to its wakings put two in one slot
        return set(range(due))
    with (folder / "readings.csv").open(encoding="utf-8", newline="") as file:
        rows = (row for row in csv.reader(file) if row[1] == str(member.id))
        times = {row[0] for row in rows if row[4] in ("measured", "confirmed")}
    if delivered == [str(len(times))]:
        return {_slot_at(tracer, member, time) for time in times}

    emulation, slots = Emulation(tracer.scenario), set()

    def note(reading: Reading) -> None:
        if reading.node == member.id and reading.final:
            slots.add(emulation.signals.slot(member, emulation.schedule.own_s(*reading[:3])))

    emulation.readers.append(note)
    emulation.run()
    return slots
