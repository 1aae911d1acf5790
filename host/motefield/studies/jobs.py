"""A job, and the hash that says when its stored result may stand in for running it."""

import functools
import hashlib
import inspect
import json
import modulefinder
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import RunError
from ..resources import BOARDS, CORE, PACKAGE


@dataclass(frozen=True)
class Job:
    function: Callable[[Any], Any]
    argument: Any
    """JSON. A string in it that is an absolute path, or PATH:Class, names an input file."""
    files: dict[str, str]
    """The digest of each input file, and of each module that one imports from its own folder."""
    hash: str


def make_jobs(function: Callable[[Any], Any], arguments: Sequence[Any]) -> list[Job]:
    inputs = functools.cache(_with_its_imports)
    code = [code_hash(), _describe(function)]

    def make(argument: Any) -> Job:
        files: dict[str, str] = {}

        def by_content(path: str) -> str:
            files.update(inputs(path))
            return " ".join([Path(path).name, *inputs(path).values()])

        text = json.dumps([code, with_paths(argument, by_content)])
        return Job(function, argument, files, _digest(text.encode()))

    return [make(argument) for argument in arguments]


def with_paths(value: Any, change: Callable[[str], str], known: Callable[[str], bool] | None = None) -> Any:
    """A copy of JSON in which each path of an input file has been through `change`."""
    if isinstance(value, dict):
        return {key: with_paths(item, change, known) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [with_paths(item, change, known) for item in value]
    if isinstance(value, str):
        for path in (value, value.rpartition(":")[0]):
            if (known or _is_input)(path):
                return change(path) + value[len(path) :]
    return value


def perform(job: Job) -> str:
    """The job's result, as JSON."""
    result = job.function(job.argument)
    for path, digest in job.files.items():
        if _digest(Path(path).read_bytes()) != digest:
            raise RunError(f"{path} changed while the study ran. Start it again.")
    return json.dumps(result, default=lambda value: value.tolist())


@functools.cache
def code_hash() -> str:
    """Of motefield as installed, with its boards and scenarios, and of the numpy that draws its numbers."""
    contents = (path.read_bytes().replace(b"\r\n", b"\n") for path in _own_files())
    return _digest(np.__version__.encode() + b"\0".join(contents))


def _own_files() -> Iterator[Path]:
    for folder in (CORE, PACKAGE, BOARDS):
        for path in sorted(folder.rglob("*"), key=Path.as_posix):
            packaged_data = path.relative_to(folder).parts[0] == "data"
            if path.is_file() and "__pycache__" not in path.parts and not packaged_data:
                yield path


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:20]


def _is_input(text: str) -> bool:
    return Path(text).is_absolute() and os.path.isfile(text)


def _with_its_imports(path: str) -> dict[str, str]:
    finder = modulefinder.ModuleFinder(path=[str(Path(path).parent)])
    if path.endswith(".py"):
        with suppress(SyntaxError, ValueError, ImportError):  # the run itself says what is wrong, and where
            finder.run_script(path)
    imported = {file for module in finder.modules.values() if (file := vars(module)["__file__"])}
    return {file: _digest(Path(file).read_bytes()) for file in sorted({path} | imported)}


def _describe(function: object) -> Any:
    """A function's name, the arguments bound to it, and the file that holds it."""
    if isinstance(function, functools.partial):
        bound = [*function.args, *function.keywords.values()]
        return [_describe(function.func), list(function.keywords), *map(_describe, bound)]
    if not inspect.isfunction(function):
        return repr(function)
    source = Path(inspect.getfile(function))
    if source.is_relative_to(PACKAGE):
        return [function.__module__, function.__qualname__]
    return list(_with_its_imports(str(source)).values()), function.__qualname__
