"""Reading TOML into checked models, with messages that name the file, the key and the cure."""

import difflib
import tomllib
import typing
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError
from pydantic_core import ErrorDetails

from ..errors import InputError

MOST_BYTES = 4_000_000


class Section(BaseModel):
    """A table of a user's file. A validator's ValueError becomes the message that the user sees."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True)


S = TypeVar("S", bound=BaseModel)


def microseconds(seconds: float) -> int:
    return round(seconds * 1e6)


def read_toml(path: Path) -> dict[str, Any]:
    try:
        if path.stat().st_size > MOST_BYTES:
            raise InputError(f"{path}: larger than the limit of {MOST_BYTES:,} bytes. Is it the right file?")
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Check the path.") from None
    except UnicodeDecodeError:
        raise InputError(f"{path}: not UTF-8 text. Save it as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise InputError(
            f'{path}: {error}. Write each setting as key = value, with text in "quotes" and a point in decimals.'
        ) from None


def validate(model: type[S], data: Mapping[str, Any], source: object) -> S:
    """`data` as a `model`. `source` is how messages name where the data came from."""
    try:
        return model.model_validate(data)
    except ValidationError as error:
        first = min(error.errors(), key=lambda found: found["type"] != "extra_forbidden")
        raise InputError(f"{source}: {_explain(model, first)}") from None


def closest(word: str, known: typing.Iterable[str]) -> str:
    """The cure for a name that is not among the known ones."""
    names = sorted(known)
    close = difflib.get_close_matches(word.lower(), names, n=1)
    return f"Did you mean {close[0]}?" if close else f"Choose from: {', '.join(names)}."


def _explain(model: type[BaseModel], error: ErrorDetails) -> str:
    place = error["loc"]
    key = "".join(f"[{part + 1}]" if isinstance(part, int) else f".{part}" for part in place).lstrip(".")
    if error["type"] == "extra_forbidden":
        return f"unknown key {key}. {closest(str(place[-1]), _keys_beside(model, place))}"
    if error["type"] == "missing":
        return f"{key} is missing. Add it."
    if error["type"] == "value_error":
        return f"{key}: {error['ctx']['error']}" if key else str(error["ctx"]["error"])
    return f"{key} = {error['input']!r}: {error['msg'].replace('Input should', 'it should')}."


def _keys_beside(model: type[BaseModel], place: tuple[int | str, ...]) -> set[str]:
    models = [model]
    for part in place[:-1]:
        fields = [found.model_fields[str(part)] for found in models if part in found.model_fields]
        models = [inner for field in fields for inner in _models_in(field.annotation)] or models
    return {key for found in models for key in found.model_fields}


def _models_in(annotation: Any) -> Iterator[type[BaseModel]]:
    if typing.get_origin(annotation) is None and isinstance(annotation, type):
        if issubclass(annotation, BaseModel):
            yield annotation
    else:
        for argument in typing.get_args(annotation):
            yield from _models_in(argument)
