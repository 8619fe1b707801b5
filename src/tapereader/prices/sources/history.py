"""One symbol's stored bars, and how a vendor's new reply joins them."""

from pathlib import Path

import numpy as np
import pandas as pd

from tapereader.errors import TapereaderError
from tapereader.prices.panel import PRICES
from tapereader.prices.sources.download import TryAgain
from tapereader.spreadsheet import escape
from tapereader.storage import replacing

COLUMNS = [*PRICES, "adj_close", "volume", "split"]
NOISE = 1e-5
"""Vendors round the same price differently from one request to the next."""
WITHDRAWN_BARS = 5
"""A vendor may take back this many daily bars. More is a shortened reply."""
_BASIS_BARS = 50
_SMALLEST_SPLIT = 0.02


def read_history(path: Path) -> pd.DataFrame:
    try:
        table = pd.read_csv(path, index_col="timestamp")
        bars = table[COLUMNS].astype(float)
        return bars.set_axis(pd.DatetimeIndex(bars.index).as_unit("us"))
    except (ValueError, KeyError):
        raise TapereaderError(f"{path} was altered. Move it away to download afresh.") from None


def write_history(path: Path, symbol: str, bars: pd.DataFrame) -> None:
    table = bars.rename_axis("timestamp")
    table.insert(0, "symbol", escape(symbol))
    with replacing(path) as draft:
        table.to_csv(draft, lineterminator="\n")


def tidy_reply(reply: pd.DataFrame) -> pd.DataFrame:
    bars = reply.reindex(columns=COLUMNS).astype(float).dropna(subset="close")
    if bars.empty:
        raise TryAgain("the reply held no finished bars.")
    bars = bars.set_axis(pd.DatetimeIndex(bars.index).as_unit("us"))
    return bars[~bars.index.duplicated(keep="last")].sort_index()


def merged(old: pd.DataFrame | None, new: pd.DataFrame, rolling: bool) -> pd.DataFrame:
    """`old` itself if nothing really changed. With `rolling`, replies cover only recent bars.

    A dividend or a split rescales a vendor's whole history. Stored values that agree with the
    reply up to that one factor are kept, so that its rounding never alters an old return.
    """
    if old is None or old.empty:
        return new
    shared = old.index.intersection(new.index)
    lost = old.index.difference(new.index)
    if (
        not rolling
        and len(lost)
        and (len(lost) > WITHDRAWN_BARS or new.index[-1] < old.index[-1] or shared.empty)
    ):
        raise TryAgain(f"the reply lacks {len(lost):,} of the {len(old):,} stored bars.")
    if (blank := old.columns[old.notna().any() & new.isna().all()]).size:
        raise TryAgain(f"the reply lacks {', '.join(blank)}.")

    # Where Yahoo leaves out the adjusted close, yfinance puts the close in its place.
    if new["adj_close"].equals(new["close"]) and not np.allclose(
        old["adj_close"], old["close"], equal_nan=True
    ):
        raise TryAgain("the reply lacks adj_close.")

    first = shared[:_BASIS_BARS]
    ratio = (new.loc[first] / old.loc[first]).replace([0, np.inf], np.nan).median().fillna(1)
    ratio[list(PRICES)] = ratio["close"]
    ratio["split"] = 1
    rescaled = old * ratio.mask((ratio - 1).abs() < (_SMALLEST_SPLIT if rolling else NOISE), 1)
    both = new.combine_first(rescaled)[COLUMNS]
    kept = rescaled.reindex(both.index)
    both = both.mask(np.isclose(kept, both, rtol=NOISE, atol=0), kept)
    return old if both.equals(old) else both
