"""Adjustment of all four prices for splits and dividends, by whatever a file offers.

An event rescales every earlier bar of its symbol by one factor, so no earlier return changes.
"""

import numpy as np
import pandas as pd

from tapereader.params.sources import SourceParams
from tapereader.prices.findings import Findings
from tapereader.prices.moves import SPIKE, on_days
from tapereader.prices.panel import PRICES
from tapereader.prices.sessions import previous_close

_EVIDENCE = ["adj_close", "adj_factor", "split", "past_split", "dividend", "reference"]
ROUNDING = 5e-4
CLEAR_SPLIT = np.log(1.2)
"""A smaller split can hide in a day's move, so a declared one is taken on trust."""


def adjust(bars: pd.DataFrame, settings: SourceParams, findings: Findings) -> pd.DataFrame:
    """Sorted bars, adjusted. `adjusted` comes out true for each whose source saw to splits."""
    given = {name: bars[name].to_numpy() for name in bars.columns.intersection(_EVIDENCE)}
    if "adj_factor" in given and "adj_close" not in given:
        latest = bars.groupby("symbol", observed=True)["adj_factor"].transform("last")
        given["adj_close"] = (bars["close"] * (bars["adj_factor"] / latest)).to_numpy()
    bars = _match_range_to_close(bars, findings)
    settled = bars["adjusted"].to_numpy()
    if "adj_close" in given:
        by_vendor = _anywhere(bars, ~np.isnan(given["adj_close"]))
        bars = _follow_adjusted_close(bars, given, by_vendor, findings)
        settled = settled | by_vendor
    # yfinance lists splits and dividends that its prices already allow for.
    if "past_split" in given:
        settled = settled | _anywhere(bars, ~np.isnan(given["past_split"]))
    if given.keys() & {"split", "dividend", "reference"} and not settings.adjusted:
        bars = _apply_recorded(bars, given, ~settled, findings)
    if settings.splits:
        bars = _apply_declared(bars, settings, findings)
    return bars.assign(adjusted=settled)


def _follow_adjusted_close(
    bars: pd.DataFrame, given: dict[str, np.ndarray], by_vendor: np.ndarray, findings: Findings
) -> pd.DataFrame:
    ratio = given["adj_close"] / bars["close"]
    if (holes := ratio.isna()).any():
        ratio = ratio.groupby(bars["symbol"], observed=True).ffill()
        ratio = ratio.groupby(bars["symbol"], observed=True).bfill().fillna(1)
    factor = ratio.to_numpy()
    _check_agreement(bars, factor, findings)
    volume = bars["volume"]
    if "split" in given:
        volume = volume * _later_product(
            bars, np.where(by_vendor, _shown(bars, given["split"], 0), 1)
        )
    close = np.where(holes, bars["close"] * factor, given["adj_close"])
    return _scaled(bars, factor, close).assign(volume=bars.get("adj_volume", volume).fillna(volume))


def _check_agreement(bars: pd.DataFrame, factor: np.ndarray, findings: Findings) -> None:
    """A spike in the raw prices alone leaves the adjusted ones whole, but is worth knowing of."""
    change = np.diff(np.log(factor), prepend=np.nan)
    change[np.isnan(previous_close(bars))] = 0
    leaps = np.sign(change) * (np.abs(change) > np.log(SPIKE))
    message = "a spike: the close and the adjusted close disagree here. The adjusted one is used."
    findings.flag("warning", "spike", bars[leaps * np.roll(leaps, -1) < 0], message)


def _apply_recorded(
    bars: pd.DataFrame, given: dict[str, np.ndarray], open_to_it: np.ndarray, findings: Findings
) -> pd.DataFrame:
    nothing, before = np.full(len(bars), np.nan), previous_close(bars)
    shares = np.where(open_to_it, _shown(bars, given.get("split", nothing), 0), 1)
    kept = 1 - np.nan_to_num(given.get("dividend", nothing) * shares / before)
    if not given.keys() & {"split", "dividend"}:
        kept = _kept_by_reference(bars, given["reference"] / before)
    kept = np.where(open_to_it, kept, 1)
    impossible = (kept <= 0) | (kept > 1)
    message = "the dividend is negative, or more than the share was worth. Mend the row."
    findings.flag("fatal", "dividend", bars[impossible], message)
    kept[impossible] = 1
    message = "earlier prices were adjusted for the split or dividend that the file records here."
    findings.flag("repaired", "adjusted", bars[(shares != 1) | (kept != 1)], message)
    return _before_events(bars, shares, kept)


def _kept_by_reference(bars: pd.DataFrame, ratio: np.ndarray) -> np.ndarray:
    """Chinese exchanges lower the previous close on an ex-date. A missing row looks the same."""
    days = bars["timestamp"].to_numpy().astype("datetime64[D]")
    apart = np.busday_count(np.roll(days, 1), days)
    is_event = ((apart == 1) & (ratio < 1 - ROUNDING)) | ((apart > 1) & (ratio < 0.8))
    return np.where(is_event & (ratio > 0), ratio, 1)


def _apply_declared(bars: pd.DataFrame, settings: SourceParams, findings: Findings) -> pd.DataFrame:
    ratios, before = np.ones(len(bars)), previous_close(bars)
    for split in settings.splits:
        # A split dated on a holiday takes effect at the next bar.
        later = np.flatnonzero(on_days(bars, split, findings, onward=True))
        if len(later) and not np.isnan(before[later[0]]):
            ratios[later[0]] *= split.ratio
    shares = _shown(bars, ratios, CLEAR_SPLIT)
    findings.flag(
        "fatal",
        "split_not_seen",
        bars.assign(ratio=ratios, before=before)[shares != ratios],
        lambda row: (
            f"a split of {row.ratio:g} for 1 is declared, but the price goes from "
            f"{row.before:g} to {row.open:g}. Date it by the first bar at the new price, "
            "or remove it from `splits` if the prices already allow for it."
        ),
    )
    message = "earlier prices were adjusted for the declared split."
    findings.flag("repaired", "adjusted", bars[shares != 1], message)
    return _before_events(bars, shares, np.ones(len(bars)))


def _shown(bars: pd.DataFrame, ratios: np.ndarray, trusted: float) -> np.ndarray:
    """The split ratios that the prices bear out, and 1 elsewhere."""
    claimed = np.log(np.where(ratios > 0, ratios, 1))
    seen = np.log(previous_close(bars) / bars["open"].to_numpy())
    is_shown = (np.abs(seen - claimed) < np.abs(seen)) | (np.abs(claimed) < trusted)
    return np.where(is_shown & (ratios > 0), ratios, 1)


def _before_events(bars: pd.DataFrame, shares: np.ndarray, kept: np.ndarray) -> pd.DataFrame:
    factor = _later_product(bars, kept / shares)
    volume = bars["volume"] * _later_product(bars, shares)
    return _scaled(bars, factor, bars["close"].to_numpy() * factor).assign(volume=volume)


def _scaled(bars: pd.DataFrame, factor: np.ndarray, close: np.ndarray) -> pd.DataFrame:
    """A price that equalled the close still does, whatever the rounding."""
    old = bars["close"].to_numpy()
    others = {name: np.where(bars[name] == old, close, bars[name] * factor) for name in PRICES[:3]}
    return bars.assign(**others, close=close)


def _later_product(bars: pd.DataFrame, values: np.ndarray) -> np.ndarray:
    """At each bar, the product of `values` over its symbol's later bars."""
    symbol = bars["symbol"].array.codes
    following = np.where(symbol == np.roll(symbol, -1), np.roll(values, -1), 1.0)
    following[-1] = 1
    return pd.Series(following[::-1]).groupby(symbol[::-1]).cumprod().to_numpy()[::-1]


def _anywhere(bars: pd.DataFrame, holds: np.ndarray) -> np.ndarray:
    symbol = bars["symbol"].array.codes
    return (np.bincount(symbol, holds) > 0)[symbol]


def _match_range_to_close(bars: pd.DataFrame, findings: Findings) -> pd.DataFrame:
    """Bring open, high and low into line where only the close was adjusted."""
    if bars["close"].between(bars["low"], bars["high"]).all():
        return bars
    most, least = (bars["close"] / bars[name] for name in ("low", "high"))
    below, above = most < 1 - ROUNDING, least > 1 + ROUNDING
    if below.sum() + above.sum() < 3:
        return bars
    # Adjustment is greatest at the start of a history, and is all to one side.
    by_symbol = pd.DataFrame({"below": below, "above": above}).groupby(
        bars["symbol"], observed=True
    )
    counts, seen = by_symbol.cumsum(), by_symbol.cumcount() + 1
    lead = (counts["below"] - counts["above"]).abs()
    affected = _anywhere(bars, ((lead >= 3) & (lead >= 0.25 * seen)).to_numpy())
    if not affected.any():
        return bars
    factor = np.ones(len(bars))
    for rows in bars.groupby("symbol", observed=True).indices.values():
        if affected[rows[0]]:
            factor[rows] = _running_factor(least.to_numpy()[rows], most.to_numpy()[rows])
    findings.flag(
        "warning",
        "only_close_adjusted",
        bars[affected].drop_duplicates("symbol"),
        "only the close was adjusted. Open, high and low were scaled to match, by an estimate.",
    )
    others = {name: bars[name] * factor for name in PRICES[:3]}
    return bars.assign(**others, adjusted=bars["adjusted"] | affected)


def _running_factor(least: np.ndarray, most: np.ndarray) -> list[float]:
    """The true close lay in its bar's range, which bounds the factor from both sides.

    The bounds narrow with each bar until a dividend or split contradicts them and they start
    afresh. No later bar is used.
    """
    factors, floor, ceiling = [], 0.0, np.inf
    for low, high in zip(least.tolist(), most.tolist(), strict=True):
        if low > ceiling or high < floor:
            floor, ceiling = low, high
        floor, ceiling = max(floor, low), min(ceiling, high)
        factors.append(1.0 if floor <= 1 <= ceiling else (floor + ceiling) / 2)
    return factors
