import time
from pathlib import Path
from typing import Annotated

import typer

from .output import JsonOption, ScenarioArgument, SetOption, print_json, print_rows, progress


def command(
    scenario: ScenarioArgument,
    seed: Annotated[int | None, typer.Option(help="Decides the field and every draw.")] = None,
    settings: SetOption = None,
    observations: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Learn from observations.csv, or a gateway's database."),
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The policy to write [default: a new policy-N.json].")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Learn a policy for the scenario's mac.protocol: dpmca, dqn or qsps."""
    import itertools

    from ..learn.training import train
    from ..scenario.files import parse_settings

    numbered = (Path(f"policy-{number}.json") for number in itertools.count(1))
    out = out or next(path for path in numbered if not path.exists())
    started_s = time.process_time()
    with progress("Training") as report:
        changes = parse_settings(settings)
        policy = train(
            scenario, seed=seed, settings=changes, observations=observations, out=out, progress=report
        )
    cpu_s = round(time.process_time() - started_s, 1)
    if as_json:
        print_json({"policy": out, "protocol": policy.protocol, **policy.trained_on, "cpu_s": cpu_s})
    else:
        print_rows(
            {
                "Learned": f"{policy.protocol}, from {policy.trained_on['experiences']:,} experiences",
                "Took": f"{cpu_s} CPU s",
                "Policy": out,
                "To use it": f"--set mac.policy={out}, or that key in the scenario",
            }
        )
