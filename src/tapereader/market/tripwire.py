"""Stop when an input knows more of a coming return than any market would allow.

Timestamps cannot show such a leak, so each input is correlated with the returns that could be
traded on it. What an asset's own last returns explain is taken out first: those are fair to use.
"""

import json
import shlex
from collections.abc import Iterator, Mapping
from dataclasses import replace
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from tapereader.errors import TapereaderError, suggest
from tapereader.features.correlation import Scores, by_asset, by_pair
from tapereader.features.files import columns_of, with_files
from tapereader.features.price_table import on_bars, price_table, shuffled
from tapereader.features.user_function import bind
from tapereader.market.overlap import FILL_LATER, closes_later, overlap
from tapereader.params.inputs import is_symbol
from tapereader.params.markets import FeatureParams, Rules
from tapereader.plugins.references import label
from tapereader.prices.panel import Panel, carry_forward

CLOSES, RANGE, VOLUME = "closes", "range", "volume"
"""The names in `accept_leaks` of other assets' closes, a bar's high and low, and its volume."""
FUNCTIONS = "functions"
"""And that of what a user's rules and features know from elsewhere."""
LIMIT = 0.3
"""The correlation past which an input is stopped. Stale closes reach 0.2 with no leak."""
CLEAR_OF = 0.15
"""It must also be too far above this for noise to have carried it there."""
MORE_FOR_RANGE = 0.2
"""Added to both for a bar's range, which reaches 0.3 on honest minute bars."""
FALSE_ALARMS = 0.001
"""The chance of such noise, in all of a market's correlations together."""
OWN_RETURNS = 5
PRICE_LAGS, COLUMN_LAGS = 3, 22
HORIZONS = (5, 10, 20, 60)
"""A column that leaks a long return says little of each bar in it, so sums are tried too."""
FEWEST_BARS, MOST_BARS, MOST_PRICES = 2500, 20_000, 1_000_000
"""The latest bars are read: as many as make this many prices, within these bounds."""


class _Trial(NamedTuple):
    """One input against one return. Arrays are (assets, assets), or (assets,) for own inputs."""

    name: str
    correlation: np.ndarray
    samples: np.ndarray
    lag: int
    horizon: int = 1
    is_column: bool = False


def refuse_leaks(panel: Panel, rules: Rules, features: FeatureParams) -> None:
    panel = with_files(panel, features)
    names = [CLOSES, RANGE, VOLUME, FUNCTIONS, *features.extra, *features.outside]
    names += columns_of(panel, features.outside)
    for name in (name for name in rules.accept_leaks if name not in names):
        raise TapereaderError(
            f"`accept_leaks` has '{name}', which is no input. {suggest(name, names)}"
        )
    if CLOSES not in rules.accept_leaks and (reason := overlap(panel, rules.fill)):
        raise TapereaderError(f"A leak from the future: {reason} {_accepting(CLOSES)}")
    for name, symbol in features.context.items():
        is_judged = is_symbol(symbol) and name not in rules.accept_leaks
        if is_judged and (reason := closes_later(symbol, panel, rules.fill)):
            raise TapereaderError(f"A leak from the future: {reason} {_accepting(name)}")
    for function in features.functions:
        refuse_outside_knowledge(function, {}, panel, rules)
    if found := _worst(panel, rules, features):
        raise TapereaderError(_finding(*found, panel, rules, features))


def refuse_outside_knowledge(
    reference: str, arguments: Mapping[str, Any], panel: Panel, rules: Rules, first: int = 0
) -> None:
    """Given shuffled prices, a user's function must not predict the real returns from `first` on.

    Cutting the prices short cannot find a leak through a global variable, an argument or a file.
    """
    if FUNCTIONS in rules.accept_leaks:
        return
    try:
        answer = on_bars(bind(reference, arguments)(price_table(shuffled(panel))), panel.dating)
    except TapereaderError:  # It may rightly insist on real prices.
        return
    if answer.shape[1] > 1 or answer.columns.isin(panel.symbols).any():
        answer = answer.reindex(columns=panel.symbols)
    values = np.broadcast_to(answer.replace([np.inf, -np.inf], np.nan).ffill(), panel.marks.shape)
    panel = replace(panel, columns=panel.columns | {FUNCTIONS: values})[first:]
    others = rules.model_copy(update={"accept_leaks": (CLOSES, RANGE)})
    if found := _worst(panel, others, FeatureParams(extra=(FUNCTIONS,))):
        trial, place = found
        raise TapereaderError(
            f"{label(reference)}: it looks ahead. Given shuffled prices, it still predicts the "
            f"real returns of {panel.symbols[place[-1]]}, with a correlation of "
            f"{trial.correlation[place]:.2f} that no market allows. So they reach it through a "
            f"global variable, an argument or a file. {_accepting(FUNCTIONS)}"
        )


def _worst(
    panel: Panel, rules: Rules, features: FeatureParams
) -> tuple[_Trial, tuple[np.intp, ...]] | None:
    """The trial that is furthest past its limit, if any is, and its assets."""
    panel = panel[-int(np.clip(MOST_PRICES // len(panel.symbols), FEWEST_BARS, MOST_BARS)) :]
    with threadpool_limits(1):  # The products are small, and threads would wait on each other.
        trials = list(_trials(panel, rules, features))
    if not trials:
        return None
    chance = FALSE_ALARMS / sum(trial.correlation.size for trial in trials)
    margin = NormalDist().inv_cdf(1 - chance / 2)
    excess = [_excess(trial, margin) for trial in trials]
    worst = max(range(len(trials)), key=lambda at: excess[at].max())
    if excess[worst].max() > 0:
        return trials[worst], np.unravel_index(excess[worst].argmax(), excess[worst].shape)
    return None


def _trials(panel: Panel, rules: Rules, features: FeatureParams) -> Iterator[_Trial]:
    accepted = {
        *rules.accept_leaks,
        *columns_of(panel, {*rules.accept_leaks} & {*features.outside}),
    }
    inputs = [each for each in _own_inputs(panel, features) if each[0] not in accepted]
    across = len(panel.symbols) > 1 and CLOSES not in rules.accept_leaks
    if not (inputs or across) or len(panel) <= COLUMN_LAGS:
        return
    latest = Scores.of(_change(np.log(panel.marks), panel.quoted))
    own_past = latest.lagged(OWN_RETURNS)
    coming = _tradable_returns(panel, rules)
    unexplained = Scores.of(coming).net_of(own_past)
    for lag in range(PRICE_LAGS * across):
        correlation, samples = by_pair(latest, unexplained, lag)
        np.fill_diagonal(correlation, 0)
        yield _Trial(CLOSES, correlation, samples, lag)
    summed = {}
    if any(is_column for *_, is_column in inputs):
        total = np.nancumsum(coming, axis=0)
        sums = {bars: _ahead(total, bars - 1) - total + coming for bars in HORIZONS}
        summed = {bars: Scores.of(each).net_of(own_past) for bars, each in sums.items()}
    for name, values, is_column in inputs:
        scores = Scores.of(values).net_of(own_past)
        for lag in range(COLUMN_LAGS if is_column else PRICE_LAGS):
            yield _Trial(name, *by_asset(scores, unexplained, lag), lag, is_column=is_column)
        for horizon, returns in summed.items() if is_column else ():
            correlation, samples = by_asset(scores, returns)
            yield _Trial(name, correlation, samples / horizon, 0, horizon, is_column)


def _own_inputs(panel: Panel, features: FeatureParams) -> Iterator[tuple[str, np.ndarray, bool]]:
    high, low, close, volume = (panel.columns[name] for name in ("high", "low", "close", "volume"))
    if set(features.prices) != {"close"} and (high > low).any():
        yield RANGE, np.log((high + low) / 2 / close), False
    if features.volume:
        yield VOLUME, _change(np.log(np.where(volume > 0, volume, np.nan)), panel.quoted), True
    for name in (*features.extra, *columns_of(panel, features.outside)):
        yield name, panel.columns[name], True
        yield name, _change(panel.columns[name], panel.quoted), True


def _tradable_returns(panel: Panel, rules: Rules) -> np.ndarray:
    """Row t has the log return from the fill of decision t to that asset's next fill."""
    price = np.where(panel.traded, np.log(panel.price(rules.fill.removeprefix("next_"))), np.nan)
    following = _ahead(carry_forward(price[::-1])[::-1], 1)
    return _ahead(following - price, int(rules.fill != "close"))


def _excess(trial: _Trial, margin: float) -> np.ndarray:
    """How far past the limit each correlation is, after Fisher's transformation."""
    more = MORE_FOR_RANGE * (trial.name == RANGE and not trial.is_column)
    noise = 1 / np.sqrt(np.maximum(trial.samples - 3 - OWN_RETURNS, 1e-3))
    limit = np.maximum(np.arctanh(LIMIT + more), np.arctanh(CLEAR_OF + more) + margin * noise)
    return np.arctanh(np.abs(trial.correlation).clip(max=0.999)) - limit


def _change(values: np.ndarray, quoted: np.ndarray) -> np.ndarray:
    return np.where(quoted, np.diff(carry_forward(values), axis=0, prepend=np.nan), np.nan)


def _ahead(values: np.ndarray, bars: int) -> np.ndarray:
    return np.pad(values, ((0, bars), (0, 0)), constant_values=np.nan)[bars:]


def _finding(
    trial: _Trial, place: tuple[np.intp, ...], panel: Panel, rules: Rules, features: FeatureParams
) -> str:
    source, traded = panel.symbols[place[0]], panel.symbols[place[-1]]
    has_opens = (panel.columns["high"] > panel.columns["low"]).any()
    lag = trial.lag + 1 + (rules.fill != "close")
    subject = f"the {'close' if trial.name == CLOSES else 'range (high and low)'} of {source}"
    when = f"{lag} bar{'s' * (lag > 1)} ahead"
    if trial.horizon > 1:
        when = f"over the next {trial.horizon} bars"
    if trial.name in columns_of(panel, features.outside):
        subject = f"the input '{trial.name}'"
        mend = "Date each of its values by when it was known."
        if not trial.lag and trial.horizon == 1 and rules.fill != "next_close":
            mend += f" If that is after this market's close, the fill is too early. {FILL_LATER}"
    elif trial.is_column:
        subject = f"the column '{trial.name}'"
        mend = "Date each of its values by the bar at whose close it was known."
    elif not trial.lag and (rules.fill == "close" or (rules.fill != "next_close" and has_opens)):
        mend = f"It is probably not known until after the fill. {FILL_LATER}"
    else:
        mend = "Some of these bars are probably dated too early. Check their dates."
    return (
        f"A leak from the future: {subject} predicts the return of {traded} {when}, with a "
        f"correlation of {trial.correlation[place]:.2f} that no market allows. {mend} "
        f"{_accepting(trial.name)}"
    )


def _accepting(name: str) -> str:
    flag, line = f"--accept-leak {shlex.quote(name)}", f"accept_leaks: [{json.dumps(name)}]"
    return f"If you know better, give {flag} or `{line}`."
