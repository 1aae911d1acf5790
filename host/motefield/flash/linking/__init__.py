"""Compiles motefield's modules as one program, leaving out what it cannot reach. Users' are never changed.

Modules, classes and public methods keep their names, and statements their lines. Our own code keeps to
these rules, which other code need not:

- A name that it gives to `getattr` stands somewhere in it as a whole string.
- `**` passes arguments only to a built-in, or to a definition in the same module.
- It imports from a module for the names, and not for what loading that module does.
- `self` is an instance of the method's class.
- `node` and `_node` are the `Node`.
"""

import ast
import hashlib
import pickle
from collections.abc import Iterable, Sequence
from functools import cache, reduce
from itertools import chain
from operator import or_
from typing import NamedTuple

from ..bytecode import cached, compile_text
from .outline import Outline, Uses, outline
from .reach import Reach
from .syntax import Facts, parsed, printed
from .trim import Cut, trim

OURS = ("motecore", "motefw")

_Facts = tuple[tuple[str, bool | None], ...]


class Source(NamedTuple):
    module: str
    package: str  # which its relative imports start from
    text: bytes


class Linked(NamedTuple):
    code: bytes
    imports: tuple[str, ...]  # at the start. Not all are modules: `from a import b` gives both a and a.b


def link(
    sources: Sequence[Source], roots: Iterable[str], callers: Uses, users: Sequence[bytes], facts: Facts
) -> dict[str, Linked]:
    """Each module that `roots` need, or that `callers` and the `users`' modules do."""
    theirs = _uses(tuple(users))
    if not any(name.startswith(OURS) for name in theirs.attributes | dict(theirs.imports).keys()):
        theirs = Uses()  # a sensor's function, say, is given nothing of ours
    if theirs.reflects:
        return {source.module: whole(source) for source in sources}
    fixed = tuple((name, value) for name, value in facts.items() if name not in theirs.assigned)
    known = {source.module: (source, _bearing_on(source, fixed)) for source in sources}
    reach = Reach({module: _outline(*details) for module, details in known.items()}, roots, callers | theirs)
    seen = theirs.attributes | {name for _, name in theirs.imports}
    seen |= {name for name in callers.attributes if name.startswith("_")}
    return {module: _linked(*known[module], cut) for module, cut in reach.cuts(seen).items()}


@cache
def whole(source: Source) -> Linked:
    """Fit for any program: all that it lacks is its private constants."""
    found = _outline(source, ())
    names = {name.rpartition(".")[2] for name in found.definitions.keys() - found.formulas.keys()}
    names |= {name for name in found.formulas if not name.startswith("_")}
    reach = Reach(
        {source.module: found}, [source.module], Uses(attributes=names, assigned=names, spreads=True)
    )
    return _linked(source, (), reach.cuts(set(chain(*found.fields.own.values())))[source.module])


@cache
def uses_of(*sources: Source) -> Uses:
    """Of code of ours that is compiled whole, and so calls the program from outside."""
    return reduce(or_, (uses for one in sources for uses in _outline(one, ()).definitions.values()), Uses())


@cache
def _uses(texts: tuple[bytes, ...]) -> Uses:
    found, trees = Uses(), [ast.parse(text) for text in texts]
    found.add(trees)
    defined = {node.name for tree in trees for node in ast.walk(tree) if isinstance(node, ast.FunctionDef)}
    found.attributes |= {name for name in defined if name.startswith("_")}  # it may override one of ours
    return found


@cache
def _bearing_on(source: Source, facts: _Facts) -> _Facts:
    """So that a module is compiled once for all the nodes that it cannot tell apart."""
    return tuple(fact for fact in facts if b"." + fact[0].encode() in source.text)


@cache
def _outline(source: Source, facts: _Facts) -> Outline:
    def make() -> bytes:
        return pickle.dumps(outline(parsed(source.text, source.package, dict(facts))))

    found: Outline = pickle.loads(
        cached((b"outline", repr((source.package, facts)).encode(), source.text), make)
    )
    return found


@cache
def _linked(source: Source, facts: _Facts, cut: Cut) -> Linked:
    """In tracebacks it goes by its module's name, which the board holds already.

    It ends with the digest of its source, where MicroPython reads no further. A recording lists those.
    """

    def make() -> bytes:
        tree = parsed(source.text, source.package, dict(facts))
        trim(tree, cut)
        code = compile_text(source.module, source.module, printed(tree))
        return code + hashlib.sha256(source.text).digest()[:8]

    found = _outline(source, facts)
    origins = [origin for name, origin in found.origins.items() if name not in cut.unreached]
    origins += [origin for kind in found.early if kind not in cut.unreached for origin in found.early[kind]]
    return Linked(
        cached((b"ours", repr((source[:2], facts, cut)).encode(), source.text), make),
        tuple(name for origin in origins for name in (origin[0], ".".join(origin))),
    )
