"""The `tapereader` command. Each command imports what it needs when it runs, so help is quick."""

import sys

import typer

from tapereader.commands import (
    backtest,
    init,
    opening,
    prices,
    records,
    refresh,
    serve,
    signal,
    stage,
    tune,
    upgrade,
)
from tapereader.errors import TapereaderError

app = typer.Typer(
    help="Train reinforcement-learning traders and find out whether they beat simple strategies.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.callback()(opening.open_study)
app.command()(init.init)
app.command()(prices.prices)
app.command()(backtest.backtest)
app.command()(signal.signal)
app.command()(tune.tune)
app.command()(refresh.refresh)
app.command()(serve.serve)
app.add_typer(records.app, name="records")
app.command()(upgrade.upgrade)
app.command(hidden=True)(stage.stage)


def main() -> None:
    try:
        app()
    except (TapereaderError, OSError) as error:
        sys.exit(f"Error: {error}")
