"""`tapereader init`: a new study."""

import shlex
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from tapereader.commands.price_options import (
    Adjusted,
    Column,
    DateFormat,
    DecimalMark,
    Encoding,
    headings,
)


def init(
    folder: Annotated[Path, Argument(help="Where to make it.")],
    study: Annotated[str, Option(help="A ready-made study: default or papers.")] = "default",
    prices: Annotated[
        Path | None, Option(help="A price file or folder. For papers, a local copy of its files.")
    ] = None,
    symbols: Annotated[str, Option(help="As A,B. Without --prices they come from Yahoo.")] = "",
    agents: Annotated[str, Option(help="As dqn,pg. By default, all that suit the prices.")] = "",
    cost: Annotated[float | None, Option(help="Per purchase and sale. 0.00025 is 0.025%.")] = None,
    fill: Annotated[
        str | None, Option(help="next_average, next_open, next_close or close.")
    ] = None,
    test: Annotated[str | None, Option(help="1y, 10%, a number of bars, or a first date.")] = None,
    seeds: Annotated[int | None, Option(help="Agents trained for each run.")] = None,
    adjusted: Adjusted = False,
    start: Annotated[str | None, Option(help="The first date to keep.")] = None,
    end: Annotated[str | None, Option(help="The last date to keep.")] = None,
    encoding: Encoding = None,
    date_format: DateFormat = None,
    decimal: DecimalMark = None,
    column: Column = None,
) -> None:
    """Make a study folder, with git and DVC set up, ready for `dvc repro`."""
    from tapereader.scaffold.folder import create_study
    from tapereader.scaffold.study_params import Choices

    market: dict[str, object] = {
        "cost": cost,
        "fill": fill,
        "test": test,
        "adjusted": adjusted or None,
    }
    market |= {"start": start, "end": end, "encoding": encoding, "date_format": date_format}
    market |= {"decimal": decimal, "columns": headings(column) or None}
    given = {key: value for key, value in market.items() if value is not None}
    create_study(
        folder, Choices(study, prices, _listed(symbols), _listed(agents.lower()), seeds, given)
    )
    print(f"Made {folder / 'params.yaml'}. Next: cd {shlex.quote(str(folder))} && dvc repro")


def _listed(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]
