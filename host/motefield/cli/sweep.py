"""`motefield sweep`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from .output import JsonOption, ScenarioArgument, SetOption, print_json, print_rows, progress
from .study_options import FiguresOption, SchedulerOption, WorkersOption


def command(
    scenario: ScenarioArgument,
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where results go. Give it again to resume.")],
    vary: Annotated[
        list[str] | None, typer.Option(metavar="KEY=A,B", help="A setting and its values. May be repeated.")
    ] = None,
    seeds: Annotated[int, typer.Option(metavar="N", help="Runs of each combination.")] = 5,
    settings: SetOption = None,
    measure: Annotated[
        str | None,
        typer.Option(metavar="FILE.py:NAME", help="Your function from a scenario to the numbers to compare."),
    ] = None,
    figures: FiguresOption = None,
    workers: WorkersOption = None,
    scheduler: SchedulerOption = None,
    as_json: JsonOption = False,
) -> None:
    """Run a grid of settings over many seeds, and compare each value with the first."""
    from ..report import number
    from ..scenario.files import parse_settings
    from ..studies.grid import parse_vary, sweep
    from ..studies.lab import summarise
    from ..studies.measures import title

    with progress("sweep") as advance:
        result = sweep(
            scenario,
            parse_vary(vary or ()),
            seeds,
            out,
            settings=parse_settings(settings),
            measure=measure or summarise,
            figures=figures,
            workers=workers,
            scheduler=scheduler,
            progress=advance,
        )
    if as_json:
        comparisons = [asdict(found) | {"finding": found.finding} for found in result.comparisons]
        print_json(vars(result) | {"results": result.results.rows, "comparisons": comparisons})
        return
    sections: dict[str, dict[str, str]] = {}
    for found in result.comparisons:
        change = f"; difference {found.difference}: {found.finding}" if found.difference else ""
        sections.setdefault(found.measure, {})[f"  {found.where} {found.setting}"] = f"{found.value}{change}"
    for measure, rows in sections.items():
        if measure not in result.constant:
            print(title(measure))
            print_rows(rows)
    print("", *result.conclusion, "", sep="\n")
    same = [f"{title(measure)} {number(value)}" for measure, value in result.constant.items()]
    left_out = {"In every run": same, "Not reached": list(map(title, result.unreached))}
    ending: dict[str, object] = {label: "; ".join(texts) for label, texts in left_out.items() if texts}
    ending |= {
        "Runs": f"{result.ran} new, {result.reused} reused",
        "Results": result.table,
        "Report": result.report,
    }
    print_rows(ending | ({"Figures": f"{len(result.figures)} files beside it"} if result.figures else {}))
