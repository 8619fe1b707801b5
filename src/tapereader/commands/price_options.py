"""The options that say how to read prices, for every command that reads them."""

import functools
import inspect
import re
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from tapereader.errors import TapereaderError

PriceFile = Annotated[Path, Argument(help="A price file, or a folder of them.")]
AcceptLeak = Annotated[
    list[str] | None,
    Option(metavar="NAME", help="An input that only seems to know the future. May be repeated."),
]
_MOVE = r"(?:(?P<symbol>.+):)?(?P<date>\d{4}-\d\d-\d\d)"


def _repeated(metavar: str, meaning: str, *names: str) -> Any:
    return Option(*names, metavar=metavar, help=f"{meaning} May be repeated.")


def source_keys(
    symbols: Annotated[
        list[str] | None, _repeated("A,B", "Only these assets.", "--symbols", "--symbol")
    ] = None,
    start: Annotated[str | None, Option(metavar="DATE", help="The first date.")] = None,
    end: Annotated[str | None, Option(metavar="DATE", help="The last date.")] = None,
    resample: Annotated[
        str | None,
        Option(metavar="LENGTH", help="Longer bars, such as 5min, 1h, daily, weekly or monthly."),
    ] = None,
    adjusted: Annotated[
        bool, Option("--adjusted", help="The prices are already adjusted.")
    ] = False,
    split: Annotated[
        list[str] | None,
        _repeated("SYMBOL:DATE:RATIO", "A split to adjust for, as AAPL:2014-06-09:7:1."),
    ] = None,
    accept: Annotated[
        list[str] | None, _repeated("SYMBOL:DATE", "A doubted move that really happened.")
    ] = None,
    returns: Annotated[
        str | None,
        Option(
            metavar="percent|fraction|relative",
            help="The file holds returns: 1% as 1, 0.01 or 1.01.",
        ),
    ] = None,
    timezone: Annotated[
        str | None, Option(metavar="ZONE", help="The zone of times with no offset, as Asia/Tokyo.")
    ] = None,
    exchange: Annotated[
        list[str] | None, _repeated("[SYMBOL=]CODE", "Where all assets trade, or one, as XNYS.")
    ] = None,
    encoding: Annotated[str | None, Option(help="Text encoding, if not UTF-8.")] = None,
    date_format: Annotated[
        str | None, Option(help="day-first, month-first, or a pattern such as %d/%m/%Y.")
    ] = None,
    decimal: Annotated[str | None, Option(help="The decimal mark: a point or a comma.")] = None,
    column: Annotated[
        list[str] | None, _repeated("FIELD=HEADING", "Which heading holds what, as close=Kurs.")
    ] = None,
) -> dict[str, Any]:
    """A market's keys, for those of these options that were typed."""
    splits = "--split takes a symbol, a date and new shares for old, such as AAPL:2014-06-09:7:1."
    moves = "--accept takes a symbol and a date, such as AAPL:2000-09-29."
    columns = "--column takes a field and its heading, such as close=Kurs."
    headings = _entries(column, "(?P<field>[^=]*)=(?P<heading>.+)", columns)
    keys = {
        "symbols": listed(",".join(symbols or ())),
        "start": start,
        "end": end,
        "resample": resample,
        "adjusted": adjusted,
        "splits": _entries(split, rf"{_MOVE}:(?P<ratio>[\d.]+(?:[:/]\d+)?)", splits),
        "accept": _entries(accept, _MOVE, moves),
        "returns": returns,
        "timezone": timezone,
        "exchange": _exchanges(exchange or []),
        "encoding": encoding,
        "date_format": date_format,
        "decimal": decimal,
        "columns": {entry["field"]: entry["heading"] for entry in headings},
    }
    return {key: value for key, value in keys.items() if value or value == ""}


def reads_prices(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the options of `source_keys`. It gets their keys as its first argument."""
    shared = inspect.signature(source_keys).parameters
    _, *own = inspect.signature(command).parameters.values()

    @functools.wraps(command)
    def run(**options: Any) -> None:
        command(source_keys(**{name: options.pop(name) for name in shared}), **options)

    # Typer finds a command's options in its signature and annotations.
    run.__signature__ = inspect.Signature([*own, *shared.values()])  # type: ignore[attr-defined]
    run.__annotations__ = command.__annotations__ | source_keys.__annotations__
    return run


def typed(**options: Any) -> dict[str, Any]:
    """Only what the user typed is passed on, since a setting that cannot apply is refused."""
    return {key: value for key, value in options.items() if value is not None}


def listed(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]


def _entries(values: list[str] | None, pattern: str, usage: str) -> list[dict[str, str]]:
    entries = []
    for value in values or ():
        if not (match := re.fullmatch(pattern, value.strip())):
            raise TapereaderError(f"'{value}' cannot be read. {usage}")
        entries.append(typed(**match.groupdict()))
    return entries


def _exchanges(values: list[str]) -> str | dict[str, str]:
    if len(values) == 1 and "=" not in values[0]:
        return values[0]
    usage = "--exchange takes one code for all assets, or SYMBOL=CODE for each, such as KO=XNYS."
    entries = _entries(values, "(?P<symbol>.+)=(?P<code>[^=]+)", usage)
    return {entry["symbol"]: entry["code"] for entry in entries}
