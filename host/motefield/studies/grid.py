"""`sweep`: a grid of settings by seeds, with results.csv and a report of paired comparisons."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..errors import InputError
from ..files.spreadsheet import csv_text
from ..protocols.own_code import own_class, own_function
from ..report import Heading, Listing, Part, number, render_page
from ..report.printed import check_format, print_files
from ..scenario.files import ScenarioLike, dump, load, parse_value
from ..scenario.model import Scenario
from .comparison import Analysis, Comparison
from .conclusion import conclusion
from .folder import STORE, study_folder
from .lab import Lab, Measure, Settings, summarise
from .measures import title
from .results import Results

_METHOD = (
    "Each setting is compared with the first on the same seeds, and so on the same fields. Intervals are "
    "Student's, at 95%, each for its own comparison, and end where the possible values do."
)


@dataclass(frozen=True)
class Sweep:
    results: Results
    """The rows of results.csv."""
    comparisons: list[Comparison]
    unreached: list[str]
    """The measures, such as lifetimes, that no run reached."""
    ran: int
    reused: int
    table: Path
    report: Path
    figures: list[Path]
    conclusion: list[str]
    """The sentences with which the report opens."""
    constant: dict[str, float | None]
    """The measures that are the same in every run."""


def sweep(
    scenario: ScenarioLike,
    vary: Mapping[str, Sequence[Any]],
    seeds: int,
    out: str | Path,
    *,
    settings: Settings | None = None,
    measure: Measure | str = summarise,
    figures: str | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: Callable[[float], None] | None = None,
) -> Sweep:
    """Run each combination in `vary` with `seeds` seeds, counted from the scenario's own.

    `measure` gives each run's numbers: a function from a scenario to a dictionary, or its `FILE.py:NAME`.
    Runs that are already in `out`, from the same code, settings and input files, are not repeated.
    """
    _check(vary, seeds)
    check_format(figures)
    function = _from_file(measure) if isinstance(measure, str) else measure
    first = load(scenario, {**(settings or {}), **{key: values[0] for key, values in vary.items()}})
    out = Path(out)
    lab = Lab(out / STORE, workers=workers, scheduler=scheduler, progress=progress)
    with study_folder(out) as files, lab:
        every_seed = range(first.seed, first.seed + seeds)
        results = _numbers(lab.runs(scenario, vary, every_seed, settings=settings, measure=function), vary)
        analysis = Analysis(results, list(vary))
        drawn = print_files(analysis.figures(), figures) if figures else {}
        subtitle = f"{len(results.rows):,} runs: {' by '.join([*vary, f'{seeds} seeds'])}"
        files |= drawn
        files["report.html"] = render_page(
            f"Sweep of {first.name}", subtitle, _parts(analysis, first)
        ).encode()
        files["results.csv"] = csv_text([results.rows[0], *(row.values() for row in results.rows)]).encode()
    paths = out / "results.csv", out / "report.html", [out / name for name in drawn]
    said = [finding.text for finding in conclusion(analysis)]
    comparisons = analysis.comparisons()
    return Sweep(
        results, comparisons, analysis.unreached, lab.ran, lab.reused, *paths, said, analysis.constant
    )


def parse_vary(assignments: Iterable[str]) -> dict[str, list[Any]]:
    """The `KEY=A,B` arguments of `--vary`. A comma within quotes or brackets belongs to its value."""
    vary: dict[str, list[Any]] = {}
    for assignment in assignments:
        key, _, text = assignment.partition("=")
        values, depth = [""], 0
        for piece in re.findall(r'"[^"]*"|.', text):
            depth += (piece in "[{") - (piece in "]}")
            if piece == "," and not depth:
                values.append("")
            else:
                values[-1] += piece
        if not key.strip() or not all(value.strip() for value in values):
            raise InputError(f"--vary {assignment}: write it as KEY=A,B, such as field.nodes=50,100.")
        vary.setdefault(key.strip(), []).extend(map(parse_value, values))
    return vary


def _parts(analysis: Analysis, first: Scenario) -> list[Part]:
    unreached = f" Not reached in any run: {'; '.join(map(title, analysis.unreached))}."
    constant = {title(name): number(value) for name, value in analysis.constant.items()}
    same = f" The same in every run: {'; '.join(map(' '.join, constant.items()))}."
    return [
        *conclusion(analysis),
        *(figure for figure in analysis.figures() if figure.title not in constant),
        Heading("Paired comparisons", _METHOD + same * bool(constant) + unreached * bool(analysis.unreached)),
        *(table for table in analysis.tables() if table.title not in constant),
        Listing("The scenario of the first run", dump(first)),
    ]


def _from_file(choice: str) -> Measure:
    file, name = own_class(choice) or (Path(choice), "")
    if not (name and file.is_file()):
        raise InputError(f"--measure {choice}: give a file and a function in it, as in mine.py:measure.")
    return own_function(file.resolve(), name, "--measure")


def _check(vary: Mapping[str, Sequence[Any]], seeds: int) -> None:
    if seeds < 1:
        raise InputError(f"--seeds {seeds}: give 1 or more. An interval needs at least 2.")
    if "seed" in vary:
        raise InputError("--vary seed: use --seeds N for how many, and --set seed=N for the first.")
    for key, values in vary.items():
        if isinstance(values, str) or not values or any(values.count(value) > 1 for value in values):
            raise InputError(f"--vary {key}: give a list of values, each once.")


def _numbers(results: Results, vary: Mapping[str, object]) -> Results:
    """The same columns in every row, with only the summary's numbers. What a run never counted is 0."""
    labels = [*vary, "seed", "hash"]
    cells = [cell for row in results.rows for cell in row.items()]
    wordy = {key for key, value in cells if not isinstance(value, int | float | None)}
    found = dict.fromkeys(key for key, _ in cells if key not in wordy)
    counts = sorted(key for key in found if key.startswith(("lost.", "counters.")))
    blank = dict.fromkeys([*labels, *(key for key in found if key not in counts)]) | dict.fromkeys(counts, 0)
    return Results([{key: row.get(key, default) for key, default in blank.items()} for row in results.rows])
