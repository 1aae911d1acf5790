"""What the core needs from modules that only one of the two interpreters has."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Protocol as Protocol
else:
    Protocol = object


def const(value: int) -> int:
    """MicroPython's compiler folds calls of this name; a folded `_NAME` takes no memory."""
    return value
