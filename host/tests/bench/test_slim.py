"""What is left of motefield's own modules on a board."""

from motefield.flash.slim import slimmed

SOURCE = b'''from .compat import const
TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any
_A = 4
_B = (_A |
      1)
_C = "text"
PUBLIC = 3
class Port(Protocol):
    def send(self): ...
class Base:
    def abstract(self):
        """Supplied by a subclass."""
        raise NotImplementedError
    def idle(self):
        """Does nothing, and is called."""
'''
SLIM = b'''



_A = const(4)
_B = const(_A | 1)

_C = "text"
PUBLIC = 3
Port = object

class Base:
    pass


    def idle(self):
        """Does nothing, and is called."""
'''


def test_only_what_never_runs_goes_and_every_line_keeps_its_number():
    assert slimmed(SOURCE) == SLIM
