"""Which definitions a program can reach, and which of its globals are constants."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import cache
from types import CodeType
from typing import Any

from .fields import Key, numbered
from .outline import Outline, Uses
from .trim import Cut

# MicroPython calls these by itself, on a file system, a stream, a mapping or a generator.
_PROTOCOLS = "mount umount stat open ilistdir ioctl readinto write keys send throw close"
_SMALL = range(-(1 << 30), 1 << 30)  # integers that are no objects
_INTERNED = 10  # the longest string of which modules share one copy
_UNKNOWN = object()


class Reach:
    """A method is reached if its class is, and any code that is reached names it, on whatever object.

    `outside` is what other code uses of these modules, and `roots` are the modules that it loads by name.
    """

    def __init__(self, outlines: Mapping[str, Outline], roots: Iterable[str], outside: Uses) -> None:
        self._outlines = outlines
        self._outside = outside
        self._assigned = outside.assigned.union(
            *(uses.assigned for module in outlines.values() for uses in module.definitions.values())
        )
        self._values: dict[tuple[str, str], Any] = {}
        self._reached: dict[str, set[str]] = {}
        self._folded: dict[str, dict[str, str]] = defaultdict(dict)
        self._attributes = set(_PROTOCOLS.split())
        self._keywords: set[str] = set()
        self._unnamed: dict[str, list[tuple[str, str]]] = defaultdict(
            list
        )  # by the attribute that they await
        self._waiting = [(module, "") for module in roots]
        self._use("", outside)
        while self._waiting:
            self._reach(*self._waiting.pop())

    def cuts(self, seen: set[str]) -> dict[str, Cut]:
        """For each module that is reached. `seen` are the names that no private field may lose."""
        fields = {module: self._outlines[module].fields for module in self._reached}
        classes = [
            (module, kind) for module in fields for kind in fields[module].own.keys() & self._reached[module]
        ]
        names = numbered(classes, fields, self._class, seen, self._attributes | seen)
        found = {}
        for module, reached in self._reached.items():
            outline = self._outlines[module]
            spreads = self._outside.spreads or any(outline.definitions[name].spreads for name in reached)
            found[module] = Cut(
                tuple(sorted(outline.definitions.keys() - reached)),
                tuple(sorted(self._folded[module].items())),
                () if spreads else tuple(sorted(outline.parameters - self._keywords)),
                tuple((kind, tuple(names.get((module, kind), {}).items())) for kind in fields[module].own),
            )
        return found

    def _class(self, module: str, written: str) -> Key | None:
        name, _, attribute = written.partition(".")
        outline = self._outlines.get(module)
        if outline and name in outline.origins:
            origin, name = outline.origins[name]
            return self._class(f"{origin}.{name}", attribute) if attribute else self._class(origin, name)
        is_ours = outline and (name in outline.definitions or name in self._outlines)
        return (module, written) if is_ours else None

    def _reach(self, module: str, name: str) -> None:
        if module not in self._outlines:
            return
        definitions = self._outlines[module].definitions
        if module not in self._reached:
            self._reached[module] = set()
            self._waiting += [(module, ""), (module.rpartition(".")[0], "")]
        if name not in definitions or name in self._reached[module]:
            return
        self._reached[module].add(name)
        self._use(module, definitions[name])
        for member in definitions if "." not in name else ():
            owner, _, attribute = member.rpartition(".")
            if owner == name and (attribute in self._attributes or attribute.startswith("__")):
                self._waiting.append((module, member))
            elif owner == name:
                self._unnamed[attribute].append((module, member))

    def _use(self, module: str, uses: Uses) -> None:
        attributes = uses.attributes.copy()
        for variable in uses.variables:
            name, _, attribute = variable.partition(".")
            value = self._value(module, variable)
            if value is not _UNKNOWN and (variable.startswith("_") or _costs_nothing(value)):
                self._folded[module][variable] = repr(value)
            else:
                self._waiting.append((module, name))
                attributes.add(attribute)
        for origin, name in uses.imports:
            self._waiting += [(origin, name), (f"{origin}.{name}", "")]
        self._keywords |= uses.keywords
        self._attributes |= attributes
        for attribute in attributes & self._unnamed.keys():
            self._waiting += self._unnamed.pop(attribute)

    def _value(self, module: str, variable: str) -> Any:
        if (module, variable) not in self._values:
            self._values[module, variable] = _UNKNOWN  # while it is worked out, in case of a circle
            self._values[module, variable] = self._worked_out(module, variable)
        return self._values[module, variable]

    def _worked_out(self, module: str, variable: str) -> Any:
        name, _, attribute = variable.partition(".")
        if module not in self._outlines or name in self._assigned:
            return _UNKNOWN
        outline = self._outlines[module]
        if name in outline.origins:
            origin, name = outline.origins[name]
            return self._value(f"{origin}.{name}", attribute) if attribute else self._value(origin, name)
        if attribute or name not in outline.formulas:
            return _UNKNOWN
        formula = _compiled(outline.formulas[name])
        terms = {term: self._value(module, term) for term in formula.co_names}
        value = _UNKNOWN if _UNKNOWN in terms.values() else eval(formula, {}, terms)
        return value if _is_exact(value) else _UNKNOWN


@cache
def _compiled(formula: str) -> CodeType:
    return compile(formula, "a constant", "eval")


def _is_exact(value: object) -> bool:
    """A board's floats are shorter than ours."""
    return all(map(_is_exact, value)) if isinstance(value, tuple) else isinstance(value, int | str | bytes)


def _costs_nothing(value: object) -> bool:
    """To hold in each module that uses it."""
    return (isinstance(value, int) and value in _SMALL) or (
        isinstance(value, str) and len(value) <= _INTERNED
    )
