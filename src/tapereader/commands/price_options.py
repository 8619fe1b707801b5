"""The options that say how to read a price file, for every command that reads one."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from tapereader.errors import TapereaderError

PriceFile = Annotated[Path, Argument(help="A price file, or a folder of them.")]
Adjusted = Annotated[bool, Option("--adjusted", help="The prices are already adjusted.")]
Encoding = Annotated[str | None, Option(help="Text encoding, if not UTF-8.")]
DateFormat = Annotated[
    str | None, Option(help="day-first, month-first, or a pattern such as %d/%m/%Y.")
]
DecimalMark = Annotated[str | None, Option(help="The decimal mark: a point or a comma.")]
Column = Annotated[
    list[str] | None, Option(help="Which heading holds what, as close=Kurs. May be repeated.")
]


def headings(pairs: list[str] | None) -> dict[str, str]:
    """Each field's heading, from the values of `--column`."""
    if any("=" not in pair for pair in pairs or ()):
        raise TapereaderError("--column takes a field and its heading, such as close=Kurs.")
    return dict(pair.split("=", 1) for pair in pairs or ())
