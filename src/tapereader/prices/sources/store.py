"""Downloaded prices: one plain CSV a symbol, replaced whole or not at all.

A file's place is `v1/VENDOR/INTERVAL/SYMBOL.csv`. Any change to the layout or the columns takes
a new version, and has to go on reading this one, because old minute bars cannot be fetched again.
"""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import quote

from tapereader.errors import TapereaderError
from tapereader.params.sources import SourceParams
from tapereader.prices.sources.download import TryAgain, with_retries

if TYPE_CHECKING:
    import pandas as pd

VERSION = "v1"

Fetch = Callable[[str, str], "pd.DataFrame"]
"""From a symbol and an interval to finished bars, by wall time, under the reader's headings."""


def vendor_files(settings: SourceParams, store: Path, refresh: bool, fetch: Fetch) -> list[Path]:
    """One file for each symbol. A symbol that fails does not hold up the others."""
    folder = store / VERSION / settings.source / settings.interval
    files = {
        name.upper(): folder / f"{quote(name.upper(), safe='')}.csv" for name in settings.symbols
    }
    failures = []
    for symbol, path in files.items():
        if path.is_file() and not refresh:
            continue
        try:
            _update(path, symbol, settings.interval, fetch)
        except (TapereaderError, OSError) as error:
            kept = " The stored prices are unchanged." if path.is_file() else ""
            failures.append(f"{symbol} could not be fetched from {settings.source}: {error}{kept}")
            if isinstance(error, TryAgain | OSError) and len(failures) >= 3:
                break
    if failures:
        raise TapereaderError("\n".join(failures))
    return list(files.values())


def _update(path: Path, symbol: str, interval: str, fetch: Fetch) -> None:
    from filelock import FileLock

    from tapereader.prices.sources.history import merged, read_history, tidy_reply, write_history

    path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(path.with_name(".lock")):
        old = read_history(path) if path.is_file() else None
        rolling = interval == "minute"
        new = with_retries(lambda: merged(old, tidy_reply(fetch(symbol, interval)), rolling))
        if new is not old:
            write_history(path, symbol, new)
