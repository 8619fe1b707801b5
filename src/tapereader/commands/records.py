"""`tapereader records`: downloads, the forward log and tuning trials."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Typer

if TYPE_CHECKING:
    from tapereader.params.study import Params

app = Typer(
    help="Look after what cannot be computed again: downloads, the forward log and trials.",
    no_args_is_help=True,
    rich_markup_mode=None,
)


@app.command()
def sync(folder: Annotated[Path, Argument(help="A backup, or another copy of the study.")]) -> None:
    """Merge the records both ways with a folder. Neither side loses any."""
    from tapereader.records import carrying

    with _settled() as params:
        carrying.sync(folder, params, print)


@app.command()
def restore() -> None:
    """Put back what git or DVC removed. Every other command in a study does that too."""
    with _settled():
        print("The records are whole.")


@app.command()
def rename(
    old: Annotated[str, Argument(help="The name that it had.")],
    new: Annotated[str, Argument(help="Its name in params.yaml.")],
) -> None:
    """Give a market the records of its former name, if that was not recognised."""
    from tapereader.records import keeping, names

    with _settled() as params:
        keeping.settle(params, print)
        names.rename(old, new, params.markets)


@app.command()
def forget(path: Annotated[Path, Argument(help="A record, or a folder of them.")]) -> None:
    """Set a record aside, so that it is no longer used or restored."""
    from tapereader.records import copies, keeping

    with _settled() as params:
        print(f"Files set aside in {copies.aside()}: {keeping.forget(path, params):,}.")


@contextmanager
def _settled() -> Iterator[Params]:
    """Afterwards and not before, since a sync may bring word of a market's former name."""
    from tapereader.flows.locks import study_lock
    from tapereader.params.study import load_params
    from tapereader.records import keeping

    params = load_params()
    with study_lock(print):
        yield params
        keeping.settle(params, print)
