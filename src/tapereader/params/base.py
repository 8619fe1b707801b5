"""What every table of settings shares: unknown keys and bad values are refused by name."""

import datetime as dt
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, ClassVar, Self, cast

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    ValidationError,
    model_validator,
)

from tapereader.errors import TapereaderError, nearest, suggest
from tapereader.plugins.references import as_reference

NAME = r"[A-Za-z0-9][A-Za-z0-9_-]{0,63}"
"""What may name a file on any system."""


class Settings(BaseModel):
    model_config = ConfigDict(
        frozen=True, allow_inf_nan=False, defer_build=True, use_attribute_docstrings=True
    )
    place: ClassVar[str] = ""
    """Where in params.yaml these keys go, to tell a user who put one elsewhere."""
    takes_any_key: ClassVar[bool] = False

    @model_validator(mode="before")
    @classmethod
    def _refuse_strangers(cls, given: Any) -> Any:
        if cls.takes_any_key or not isinstance(given, Mapping):
            return given
        faults = [
            f"unknown key '{key}'. {cls._hint(key)}" for key in given if key not in cls.model_fields
        ]
        faults += [
            f"'{key}' takes a number, not {str(value).lower()}."
            for key, field in cls.model_fields.items()
            if isinstance(value := given.get(key), bool) and field.annotation in (int, float)
        ]
        if faults:
            raise ValueError(" ".join(faults))
        return given

    @classmethod
    def _hint(cls, key: object) -> str:
        places = dict.fromkeys(_places_of(key, Settings))
        elsewhere = f"`{key}` belongs in {' or '.join(places)}."
        if not places:
            return suggest(key, cls.model_fields)
        near = nearest(key, cls.model_fields)
        return f"Did you mean '{near}'? {elsewhere}" if near else elsewhere

    @classmethod
    def variants(cls) -> Sequence[type[Settings]]:
        """The subclasses in which to look for a key that was put in the wrong place."""
        return cls.__subclasses__()

    @classmethod
    def parse(cls, given: Any) -> Self:
        """Check `given`, and raise one error that lists every fault."""
        with explained():
            return cls.model_validate(given)

    def part[T: Settings](self, kind: type[T]) -> T:
        """Only the settings that the base class `kind` declares."""
        given = self.model_fields_set & kind.model_fields.keys()
        values = {key: getattr(self, key) for key in kind.model_fields}
        return cast(T, kind.model_construct(given, **values))


class StrategyParams(Settings):
    """An entry of `agents`."""

    learns: ClassVar[bool] = False
    """Whether there is a model to train."""

    @property
    def plugins(self) -> list[str]:
        """References to the code that it names."""
        return []

    @property
    def files(self) -> list[Path]:
        """The user's files that it reads."""
        return []


@contextmanager
def explained() -> Iterator[None]:
    """Turn the block's refusal of some settings into one error that lists every fault."""
    try:
        yield
    except ValidationError as error:
        raise TapereaderError("\n".join(map(_explain, error.errors()))) from None


def _places_of(key: object, base: type[Settings]) -> Iterator[str]:
    for kind in base.variants():
        if "place" in vars(kind) and key in kind.model_fields:
            yield kind.place
        else:
            yield from _places_of(key, kind)


def _explain(fault: Mapping[str, Any]) -> str:
    where = ".".join(str(key) for key in fault["loc"] if key != "[key]")
    given = fault["input"]
    match fault["type"]:
        case "literal_error":
            choices = re.findall(r"'([^']*)'", fault["ctx"]["expected"])
            what = f"{given!r} is not known. {suggest(given, choices)}"
        case "value_error":
            what = str(fault["ctx"]["error"])
        case "missing":
            what = "is required."
        case "string_type":
            what = f"{given!r} was not read as text. Put it in quotes."
        case "model_type" | "dict_type":
            what = f"expected a table of `key: value` lines, not {given!r}."
        case _:
            what = f"{fault['msg']}, not {given!r}."
    return f"{where}: {what}" if where else what


def _quoted(value: Any) -> Any:
    if isinstance(value, dt.date):
        raise ValueError(f'put the date in quotes, "{value}": DVC cannot record a bare one.')
    return value


def _iso_date(text: str) -> str:
    try:
        has_zone = dt.datetime.fromisoformat(text).tzinfo is not None
    except ValueError:
        raise ValueError(f"'{text}' is not a date. Write it as YYYY-MM-DD.") from None
    if has_zone:
        raise ValueError(f"write '{text}' in the prices' own time, with no offset.")
    return text


def _span(value: Any) -> str:
    text = str(_quoted(value)).strip().lower()
    if match := re.fullmatch(r"(\d+\.?\d*)%|(\d{1,4})[ymwd]|(\d{1,7})", text):
        if not 0 < float(match[match.lastindex or 0]) < (100 if match[1] else float("inf")):
            raise ValueError(f"'{value}' leaves nothing on one side of the split.")
        return text
    if re.match(r"\d{4}-", text):
        return _iso_date(text.upper())
    raise ValueError(f"'{value}' is not a span. Write 1y, 6m, 10%, a number of bars, or a date.")


def _name(text: str) -> str:
    if not re.fullmatch(NAME, text):
        raise ValueError(f"'{text}' names files, so use only letters, digits, '-' and '_'.")
    return text


Date = Annotated[str, BeforeValidator(_quoted), AfterValidator(_iso_date)]
Span = Annotated[str, BeforeValidator(_span)]
Name = Annotated[str, AfterValidator(_name)]
Plugin = Annotated[str, BeforeValidator(as_reference)]
"""A built-in's name, `file.py:object` or `package.module:object`. In Python, also the object."""
