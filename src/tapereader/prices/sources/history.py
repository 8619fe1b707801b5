"""How a vendor's new reply joins one symbol's earlier bars, and the user's corrections to them.

Daily bars are indexed by their date. Bars with a time of day are indexed in UTC, and `utc_offset`
has the minutes by which their exchange's clock was ahead of it.
"""

import numpy as np
import pandas as pd

from tapereader.prices.panel import PRICES
from tapereader.prices.sources.download import IncompleteReply

QUOTED = [*PRICES, "adj_close", "volume", "split"]
"""Every stored file has these. A `split` is one that the prices do not allow for."""
_ACTIONS = ["dividend", "capital_gain", "stock_splits"]
"""`stock_splits` are Yahoo's, which its prices already allow for."""
COLUMNS = [*QUOTED, *_ACTIONS, "utc_offset"]
_PER_SHARE = [*PRICES, "dividend", "capital_gain"]
_RESCALED = ["close", "adj_close", "volume"]

NOISE = 1e-5
"""Vendors round the same price differently from one request to the next."""
WITHDRAWN_BARS = 5
"""A vendor may take back this many bars at once. More is a reply with a part missing."""
_BASIS_BARS = 50
_NEARBY_BARS = 5
_SMALLEST_SPLIT = 0.02


def tidy_reply(reply: pd.DataFrame) -> pd.DataFrame:
    bars = reply.reindex(columns=COLUMNS).astype(float)
    if not (priced := bars["close"].notna()).any():
        raise IncompleteReply("the reply held no finished bars.")
    # A row with no prices stays only for its action, which the reader moves to the next bar.
    bars = bars[priced | (bars[_ACTIONS] > 0).any(axis=1)]
    times = pd.DatetimeIndex(bars.index).as_unit("us")
    if times.tz:
        bars["utc_offset"], times = utc_offsets(times), times.tz_convert(None)
    bars = bars.set_axis(times)
    return bars[~bars.index.duplicated(keep="last")].sort_index()


def utc_offsets(times: pd.DatetimeIndex) -> pd.Index:
    return (times.tz_localize(None) - times.tz_convert(None)) / pd.Timedelta(minutes=1)


def merged(old: pd.DataFrame, new: pd.DataFrame, rolling: bool) -> pd.DataFrame:
    """The vendor's history as it now stands. With `rolling`, replies cover only recent bars.

    A dividend or a split rescales a vendor's whole history. Old values that agree with the reply
    up to that one factor are kept, so that its rounding never alters an old return.
    """
    if old.empty:
        return new
    _refuse_incomplete(old, new, rolling)
    least = _SMALLEST_SPLIT if rolling else NOISE
    basis = _ratios(old, new).head(_BASIS_BARS).median().to_frame().T
    rescaled = old * _factors(basis, least).iloc[0]

    # Yahoo writes 0 for a price that it lacks, and yfinance can fill those in for two years only.
    earlier, prices = rescaled.reindex(new.index), list(PRICES)
    new = new.copy()
    new[prices] = new[prices].mask((new[prices] == 0) & earlier[prices].notna())
    new = new.mask(new.isna() | _agree(earlier, new), earlier)

    lost = old.index.difference(new.index)
    inside = lost[(lost > new.index[0]) & (lost < new.index[-1])]
    withdrawn = inside if rolling else lost[lost < new.index[-1]]
    kept = lost.difference(withdrawn) if len(withdrawn) <= WITHDRAWN_BARS else lost
    before, later = kept[kept < new.index[0]], kept[kept > new.index[0]]
    carried = old.loc[later] * _nearby_factors(old, new, least).loc[later]
    return pd.concat([rescaled.loc[before], new, carried]).sort_index()


def replaced(old: pd.DataFrame, new: pd.DataFrame) -> pd.DataFrame:
    """The bars of `old` that `new` lacks, or gives other prices than a split would."""
    prices = list(PRICES)
    expected = (old * _nearby_factors(old, new))[prices]
    same = _agree(expected, new.reindex(old.index)[prices]) | expected.isna()
    return old[~same.all(axis=1)]


def differences(stored: pd.DataFrame, fetched: pd.DataFrame) -> tuple[pd.DataFrame, pd.Index]:
    """Which cells the user has changed or added, and the times of the bars that they deleted."""
    changed = ~_agree(stored, fetched.reindex(stored.index))
    return changed, fetched.index.difference(stored.index)


def corrected(stored: pd.DataFrame, old: pd.DataFrame, new: pd.DataFrame) -> pd.DataFrame:
    """`new`, with whatever the user did to `old` to make `stored`."""
    changed, deleted = differences(stored, old)
    at_the_end = deleted[deleted > stored.index.max()] if len(stored) else deleted
    if len(at_the_end) > WITHDRAWN_BARS or stored.empty:  # The file was cut short, not corrected.
        deleted = deleted.difference(at_the_end)
    # Only untouched cells show how history was rescaled: the vendor may have mended the others.
    own = stored * _nearby_factors(stored.mask(changed), new)
    bars = pd.concat([new, own[changed.any(axis=1) & ~own.index.isin(new.index)]]).sort_index()
    bars = bars.mask(changed.reindex(bars.index, fill_value=False), own.reindex(bars.index))
    return bars.drop(deleted, errors="ignore")


def _refuse_incomplete(old: pd.DataFrame, new: pd.DataFrame, rolling: bool) -> None:
    lost = len(old.index.difference(new.index))
    if not rolling and (lost > WITHDRAWN_BARS or lost == len(old)):
        raise IncompleteReply(f"the reply lacks {lost:,} of the {len(old):,} stored bars.")
    if blank := [name for name in QUOTED if old[name].notna().any() and new[name].isna().all()]:
        raise IncompleteReply(f"the reply lacks {', '.join(blank)}.")
    # Where Yahoo leaves out the adjusted close, yfinance puts the close in its place.
    if new["adj_close"].equals(new["close"]) and not np.allclose(
        old["adj_close"].fillna(old["close"]), old["close"], equal_nan=True
    ):
        raise IncompleteReply("the reply lacks adj_close.")


def _agree(one: pd.DataFrame, other: pd.DataFrame) -> pd.DataFrame:
    close = np.isclose(one, other, rtol=NOISE, atol=0, equal_nan=True)
    return pd.DataFrame(close, one.index, one.columns)


def _ratios(old: pd.DataFrame, new: pd.DataFrame) -> pd.DataFrame:
    shared = old.index.intersection(new.index)
    ratios = new.loc[shared, _RESCALED] / old.loc[shared, _RESCALED]
    return ratios.where((ratios > 0) & (ratios < np.inf))


def _factors(ratios: pd.DataFrame, least: float) -> pd.DataFrame:
    """What each column is multiplied by. A ratio within `least` of 1 is no rescaling."""
    ratios = ratios.where((ratios - 1).abs() >= least, 1.0)
    per_share = dict.fromkeys(_PER_SHARE, ratios["close"])
    return ratios.assign(**per_share).reindex(columns=COLUMNS, fill_value=1.0)


def _nearby_factors(old: pd.DataFrame, new: pd.DataFrame, least: float = NOISE) -> pd.DataFrame:
    """For each bar of `old`, the factors by which the bars around it changed."""

    def usual(ratios: pd.Series) -> pd.Series:
        medians = ratios.dropna().rolling(_NEARBY_BARS, center=True, min_periods=1).median()
        return medians.reindex(old.index).bfill().ffill()

    ratios = _ratios(old, new)
    return _factors(pd.DataFrame({name: usual(ratios[name]) for name in _RESCALED}), least)
