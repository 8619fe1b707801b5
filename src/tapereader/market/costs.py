"""What a market's rules and files make of trading and holding each asset, bar by bar."""

from pathlib import Path

import numpy as np
import pandas as pd

from tapereader.errors import TapereaderError
from tapereader.features.volatility import bar_volatility, log_returns
from tapereader.params.markets import Rules
from tapereader.prices.dated import read_dated
from tapereader.prices.panel import Panel

USUAL_BARS = 60


def cash_rates(panel: Panel, rules: Rules) -> np.ndarray | float:
    """Yearly: one number, or (bars, 1) with the rate in force at each close."""
    if isinstance(rules.cash_rate, str):
        return np.nan_to_num(read_dated(Path(rules.cash_rate), panel).to_numpy())
    return rules.cash_rate


def impact_rates(panel: Panel, rules: Rules) -> np.ndarray:
    """(bars, assets): the cost of a trade of all the capital, as a share of that trade."""
    assert rules.capital is not None
    value = panel.columns["volume"] * panel.columns["close"]
    if not (value > 0).any(axis=0).all():
        raise TapereaderError("`capital` needs each asset's volume, and these prices lack it.")
    usual = pd.DataFrame(np.where(value > 0, value, np.nan)).rolling(USUAL_BARS, 1).median().ffill()
    volatility = bar_volatility(log_returns(np.log(panel.marks), panel.listed), least=1)
    return np.nan_to_num(rules.impact * volatility * np.sqrt(rules.capital / usual.to_numpy()))
