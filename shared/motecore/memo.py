"""`remembered` marks a pure function, whose arguments can be hashed and whose answer nobody changes.

In an emulator every node that hears a frame takes the same bytes apart, so CPython keeps the latest answers.
A mote would gain nothing for the heap, and `flash` leaves the mark out.
"""

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, TypeVar

    Function = TypeVar("Function", bound=Callable[..., Any])


def remembered(function: "Function") -> "Function":
    if sys.implementation.name == "micropython":
        return function
    return __import__("functools").lru_cache(256)(function)  # type: ignore[no-any-return]
