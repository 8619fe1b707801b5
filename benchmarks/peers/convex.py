"""cvxportfolio's simulator, on the levered book. It is given all its data, so it downloads none."""

from tempfile import TemporaryDirectory

import cvxportfolio
import numpy as np
import pandas as pd

from benchmarks import inputs

OUR_YEAR, THEIR_YEAR = 365.25, 365.24
VOLATILITY_SPAN = 60


def wealth(cash_rate=0, borrow_rate=0, capital=None, on_closing_value=False, volume_scale=None):
    """The last two restate the inputs in our conventions. `volume_scale` is a file of factors."""
    closes, weights = inputs.levered_book()
    days = closes.index.to_series().diff().shift(-1).dt.days.fillna(1)
    returns = closes.pct_change().shift(-1).fillna(0)
    cash = (1 + cash_rate) ** (days / OUR_YEAR) - 1
    volumes, costs = closes * 0 + inputs.VALUE_TRADED, []
    if on_closing_value:
        fee = (1 + returns).mul(((1 + borrow_rate) ** (days / OUR_YEAR) - 1) / (1 + cash), axis=0)
        costs.append(cvxportfolio.HoldingCost(100 * ((1 + fee).pow(THEIR_YEAR / days, axis=0) - 1)))
    elif borrow_rate:
        costs.append(cvxportfolio.HoldingCost(short_fees=100.0 * borrow_rate))
    if capital:
        sigma = (np.log(closes).diff() ** 2).ewm(span=VOLATILITY_SPAN).mean().fillna(0) ** 0.5
        costs.append(cvxportfolio.TransactionCost(b=1.0, sigma=sigma))
    if volume_scale:
        volumes.loc[weights.index] *= np.load(volume_scale)[:, None]
    with TemporaryDirectory() as folder:
        simulator = cvxportfolio.MarketSimulator(
            returns=returns.assign(cash=cash),
            volumes=volumes,
            costs=costs,
            cash_key="cash",
            min_history=pd.Timedelta(0),
            base_location=folder,
        )
        policy = cvxportfolio.FixedWeights(weights.assign(cash=1 - weights.sum(axis=1)))
        value = simulator.backtest(policy, weights.index[0], initial_value=capital or 1e6).v
    return lambda: {"wealth": (value.loc[weights.index] / value.iloc[0]).tolist()}
