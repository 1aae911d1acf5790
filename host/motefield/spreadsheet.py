"""Writing CSV that is safe to open in a spreadsheet."""

import re

_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")


def inert(text: str) -> str:
    """A user's text as a CSV cell. What a spreadsheet would run as a formula gets a leading apostrophe."""
    formula = text.lstrip().startswith(("=", "+", "-", "@")) and not _NUMBER.fullmatch(text)
    return f"'{text}" if formula or text.startswith(("\t", "\r")) else text
