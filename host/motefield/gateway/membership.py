"""Keeps the boards of other fields away from a database."""

from typing import Any

from ..errors import InputError
from ..scenario.plan import Plan


def check_field(status: dict[str, Any], port: str, plan: Plan) -> None:
    """Node ids and sensors recur from field to field, so the readings themselves would pass."""
    theirs, ours = status.get("field"), plan.scenario.identity
    if theirs != ours:
        raise InputError(
            f'the board at {port} belongs to the field "{theirs}", not "{ours}". Nothing was read from it. '
            "Check the port, or give that field's own scenario and --db."
        )
