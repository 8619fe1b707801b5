"""What a market's rules and files make of trading and holding each asset, bar by bar."""

import numpy as np
import pandas as pd

from tapereader.errors import TapereaderError, about
from tapereader.features.volatility import MIN_RETURNS, bar_volatility, log_returns
from tapereader.params.markets import Rules
from tapereader.prices.dated import as_of
from tapereader.prices.findings import moment
from tapereader.prices.instruments import read_instruments
from tapereader.prices.intervals import DAY, SESSIONS_A_YEAR, YEAR
from tapereader.prices.panel import Panel
from tapereader.prices.rates import read_rates
from tapereader.prices.sessions import INTRADAY
from tapereader.prices.value_traded import value_traded

USUAL_BARS = 60
NEW_ASSET_VOLATILITY = 0.02
"""Daily. It stands in for the returns that an asset has yet to show."""
SESSION = pd.Timedelta(hours=6.5)
NAMED_SYMBOLS = 20


def refuse_unknown_costs(panel: Panel, rules: Rules, first: int) -> None:
    """Stop if what the rules charge or pay is not known for the bars from `first` on."""
    read_instruments(rules, panel.symbols)
    if not isinstance(rules.cash_rate, float | int):
        rates, begin = _dated_rates(panel, rules.cash_rate)
        if np.isnan(rates[first:-1]).any():
            raise TapereaderError(
                f"cash_rate: the rates begin on {moment(begin)}, and are needed from "
                f"{moment(panel.timestamps[first])}. Add an earlier rate, or set a later `start`."
            )
    if rules.capital and rules.impact:
        needed = panel.quoted.any(axis=0) & ~np.isin(panel.symbols, panel.untraded)
        lacking = np.array(panel.symbols)[needed & ~(panel.columns["volume"] > 0).any(axis=0)]
        if len(lacking):
            names = ", ".join(lacking[:NAMED_SYMBOLS]) + " and others" * (
                len(lacking) > NAMED_SYMBOLS
            )
            raise TapereaderError(
                f"Market impact at a `capital` needs each asset's volume, and there is none for "
                f"{names}. Give prices with volume, or remove `capital`."
            )


def cash_rates(panel: Panel, rules: Rules) -> np.ndarray | float:
    """Yearly: one number, or (bars, 1) with the rate in force at each close."""
    if isinstance(rules.cash_rate, float | int):
        return rules.cash_rate
    # Only bars that serve as history may lack one. `refuse_unknown_costs` sees to that.
    return np.nan_to_num(_dated_rates(panel, rules.cash_rate)[0])


def _dated_rates(panel: Panel, source: str | dict[str, float]) -> tuple[np.ndarray, pd.Timestamp]:
    """The rate at each bar or NaN, and the time of the first."""
    with about("cash_rate"):
        rows = read_rates(source)
        rates = as_of(rows, panel, None, are_bars=False, expire=False).to_numpy()
    begin = pd.Timestamp(rows.times.wall[0])
    # Intraday bars see a day's rate only from the next day, but the first is in force on its own.
    on_first_day = np.isnan(rates) & (panel.timestamps >= begin)[:, None]
    return np.where(on_first_day, rows.values.iloc[0, 0], rates), begin


def impact_rates(panel: Panel, rules: Rules) -> np.ndarray:
    """(bars, assets): the cost of a trade of all the capital, as a share of that trade."""
    assert rules.capital is not None
    participation = rules.capital / _usual_value(panel)
    # Until it shows some volume, an asset is as thin as the thinnest, and trades at most `capital`.
    thinnest = np.fmax.reduce(participation, axis=1, keepdims=True, initial=1.0)
    # One that only the benchmark holds may be an index, which has no volume and no impact.
    assumed = np.where(np.isin(panel.symbols, panel.untraded), 0.0, thinnest)
    participation = np.where(np.isnan(participation), assumed, participation)
    return rules.impact * _volatility(panel) * np.sqrt(participation)


def _usual_value(panel: Panel) -> np.ndarray:
    """The median value of the recent bars that had trades, times the share of bars that did."""
    value = pd.DataFrame(value_traded(panel))
    median = value.where(value > 0).rolling(USUAL_BARS, 1).median()
    share = (value > 0).where(value.notna()).astype(float).rolling(USUAL_BARS, 1).mean()
    return (median * share).ffill().to_numpy()


def _volatility(panel: Panel) -> np.ndarray:
    """Of a bar's return. A few quiet first bars must not make an asset free to trade."""
    returns = log_returns(np.log(panel.marks), panel.listed)
    own = bar_volatility(returns, least=1)
    trust = np.isfinite(own) * np.minimum(np.isfinite(returns).cumsum(axis=0) / MIN_RETURNS, 1)
    step = pd.Series(panel.instants).diff().bfill().fillna(DAY).cummin()
    days = np.where(step < INTRADAY, step / SESSION, np.maximum(SESSIONS_A_YEAR * (step / YEAR), 1))
    assumed = NEW_ASSET_VOLATILITY**2 * days[:, None]
    return np.sqrt(trust * np.nan_to_num(own) ** 2 + (1 - trust) * assumed)
