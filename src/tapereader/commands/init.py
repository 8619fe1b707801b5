"""`tapereader init`: a new study."""

import shlex
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from tapereader.commands.price_options import AcceptLeak, listed, reads_prices, typed


@reads_prices
def init(
    source: dict[str, Any],
    folder: Annotated[Path, Argument(help="Where to make it.")],
    study: Annotated[
        str, Option(help="A ready-made study: default, papers, futures or etfs.")
    ] = "default",
    prices: Annotated[
        Path | None,
        Option(
            help="A price file or folder. For papers, a local copy of its files. For futures, a "
            "folder with closes.csv, instruments.csv and perhaps carry.csv."
        ),
    ] = None,
    agents: Annotated[str, Option(help="As dqn,pg. By default, all that suit the prices.")] = "",
    cost: Annotated[float | None, Option(help="Per purchase and sale. 0.00025 is 0.025%.")] = None,
    fill: Annotated[
        str | None, Option(help="next_average, next_open, next_close or close.")
    ] = None,
    test: Annotated[str | None, Option(help="1y, 10%, a number of bars, or a first date.")] = None,
    seeds: Annotated[int | None, Option(help="Agents trained for each run.")] = None,
    accept_leak: AcceptLeak = None,
) -> None:
    """Make a study folder, with git and DVC set up, ready for `dvc repro`.

    Without --prices, the --symbols come from Yahoo.
    """
    from tapereader.scaffold.choices import Choices
    from tapereader.scaffold.folder import create_study

    symbols = source.pop("symbols", [])
    market = typed(cost=cost, fill=fill, test=test, accept_leaks=accept_leak) | source
    create_study(folder, Choices(study, prices, symbols, listed(agents.lower()), seeds, market))
    print(f"Made {folder / 'params.yaml'}. Next: cd {shlex.quote(str(folder))} && dvc repro")
