"""A long test period reduced to what a chart can show."""

from functools import cached_property

import numpy as np

from tapereader.evaluation.metrics import LARGEST_WEALTH, rounded
from tapereader.evaluation.results import Exposure, Holdings, Trades
from tapereader.market.market import Market
from tapereader.market.simulate import Account
from tapereader.prices.instruments import read_instruments

MAX_POINTS = 800
MAX_WEIGHT_POINTS = 260
MAX_ASSETS = 8
MAX_TRADES = 150
SMALLEST_TRADE = 1e-4


def significant(values: np.ndarray, figures: int = 6) -> np.ndarray:
    """Rounded, so that files are small and the last bits of a sum do not show."""
    finite = np.minimum(values, LARGEST_WEALTH)
    rounded = [float(f"{value:.{figures}g}") for value in finite.ravel().tolist()]
    return np.reshape(rounded, np.shape(values)) + 0.0


def evenly_spaced(count: int, most: int) -> np.ndarray:
    return np.linspace(0, count - 1, min(count, most)).round().astype(int)


def since_previous(reduce: np.ufunc, values: np.ndarray, points: np.ndarray) -> np.ndarray:
    """For each point, `values` reduced over the bars after the previous point, up to itself."""
    return reduce.reduceat(values, np.append(0, points[:-1] + 1))


def _held_most(weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The columns that a chart has colours for, and the rest."""
    ranked = np.argsort(-np.abs(weights).sum(axis=0).round(9), kind="stable")
    return np.sort(ranked[:MAX_ASSETS]), ranked[MAX_ASSETS:]


class Curves:
    """Bars are counted from the start of the test period."""

    def __init__(self, market: Market) -> None:
        self.market = market
        self.points = evenly_spaced(len(market.test), MAX_POINTS)
        self.marks = market.panel.marks[market.test.start :]

    def times(self, bars: np.ndarray) -> list[str]:
        timestamps = self.market.panel.timestamps[self.market.test.start + bars]
        return list(timestamps.strftime(self._time_format))

    def closes(self, symbol: str) -> np.ndarray:
        return significant(self.marks[self.points, self.market.panel.symbols.index(symbol)])

    def trades(self, account: Account) -> Trades:
        market = self.market
        tape = market.tape.at(slice(market.test.start, None))
        changes = account.changes
        asset = int(np.abs(changes).sum(axis=0).round(9).argmax())
        sizes = changes[:, asset].round(4)
        traded = np.flatnonzero(np.abs(sizes) >= SMALLEST_TRADE)
        # Shuffled first, so that equal trades are drawn from the whole period.
        shuffled = np.random.default_rng(0).permutation(traded)
        ranked = shuffled[np.argsort(-np.abs(sizes[shuffled]), kind="stable")]
        sides = [ranked[side * sizes[ranked] > 0][: MAX_TRADES // 2] for side in (1, -1)]
        bars = np.sort(np.concatenate(sides))
        return Trades(
            symbol=market.panel.symbols[asset],
            count=len(traded),
            times=self.times(bars + (market.rules.fill != "close")),
            prices=significant(self.marks[bars, asset] * tape.to_fill[bars, asset]),
            sizes=sizes[bars],
        )

    def weights(self, account: Account) -> Holdings:
        points = evenly_spaced(len(account.weights), MAX_WEIGHT_POINTS)
        bars = np.diff(points, prepend=-1)[:, None]
        means, sizes = (
            since_previous(np.add, own, points) / bars
            for own in (account.weights, np.abs(account.weights))
        )
        shown, rest = _held_most(means)
        longs, shorts = means[:, rest].clip(min=0), means[:, rest].clip(max=0)
        return Holdings(
            times=self.times(points),
            assets={self.market.panel.symbols[asset]: means[:, asset].round(3) for asset in shown},
            others=longs.sum(axis=1).round(3) if len(rest) else None,
            other_shorts=shorts.sum(axis=1).round(3) if shorts.any() else None,
            groups=self._by_group(means),
            gross=sizes.sum(axis=1).round(3),
            net=means.sum(axis=1).round(3),
        )

    def exposures(self, account: Account) -> dict[str, Exposure]:
        if not self._groups:
            return {}
        gross, net = np.abs(account.weights[1:]).mean(axis=0), account.weights[1:].mean(axis=0)
        return {
            group: Exposure(gross=rounded(gross[own].sum()), net=rounded(net[own].sum()))
            for group, own in self._groups.items()
        }

    def _by_group(self, weights: np.ndarray) -> dict[str, np.ndarray]:
        if not (names := list(self._groups)):
            return {}
        sums = np.column_stack([weights[:, own].sum(axis=1) for own in self._groups.values()])
        shown, rest = _held_most(sums)
        found = {names[group]: sums[:, group].round(3) for group in shown}
        return found | (
            {"all other groups": sums[:, rest].sum(axis=1).round(3)} if len(rest) else {}
        )

    @cached_property
    def _groups(self) -> dict[str, np.ndarray]:
        """Which assets each has. There are none unless `instruments` names some."""
        rules, symbols = self.market.rules, self.market.panel.symbols
        if rules.instruments is None:
            return {}
        stated = read_instruments(rules, symbols)["group"].to_numpy(str)
        if not any(stated):
            return {}
        stated = np.where(stated == "", "no group", stated)
        return {group: stated == group for group in np.unique(stated).tolist()}

    @cached_property
    def _time_format(self) -> str:
        timestamps = self.market.panel.timestamps
        if timestamps.is_normalized:
            return "%Y-%m-%d"
        return "%Y-%m-%d %H:%M:%S" if timestamps.second.any() else "%Y-%m-%d %H:%M"
