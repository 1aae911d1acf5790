"""Names for what no other code asks for by name.

A board searches all the names that it holds for each name in each module, which is a third of its start.
But the .mpy format gives a number to some of Python's own, and those cost neither a search nor heap.
"""

from collections.abc import Container, Iterator
from itertools import count

# Those that are least likely to be wanted as an attribute come first.
_BUILT_IN = (
    "chr ord eval exec repr iter divmod locals globals hasattr setattr getattr callable builtins NoneType "
    "Ellipsis EOFError KeyError bytecode issubclass isinstance classmethod staticmethod micropython zip pow"
)


def free_names(taken: Container[str]) -> Iterator[str]:
    """Without end. A number stands in for one that is taken, so that those after it stay as they are."""
    spare = numbers("_", taken)
    for name in _BUILT_IN.split():
        yield next(spare) if name in taken else name
    yield from spare


def numbers(prefix: str, taken: Container[str]) -> Iterator[str]:
    return (name for number in count(1) if (name := f"{prefix}{number}") not in taken)
