"""What `compare` and `load_study` return."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from tapereader.api.agent import Agent
from tapereader.baselines.benchmark import market_of
from tapereader.errors import TapereaderError, suggest
from tapereader.evaluation.metrics import LARGEST_WEALTH, STARTING_WEALTH, returns
from tapereader.market.market import Market
from tapereader.report import answers, records, wording
from tapereader.report.study import Study
from tapereader.storage import typed_path, write_text


@dataclass(frozen=True)
class MarketResult:
    market: Market
    decisions: dict[str, np.ndarray]
    agents: Callable[[], dict[str, Agent]]

    @property
    def times(self) -> pd.DatetimeIndex:
        return self.market.panel.dating[self.market.test.start :]

    def frames(self) -> dict[str, pd.DataFrame]:
        return {
            name: pd.DataFrame(own, self.times, list(market_of(name, self.market).panel.symbols))
            for name, own in self.decisions.items()
        }

    @cached_property
    def growth(self) -> dict[str, np.ndarray]:
        return {
            name: market_of(name, self.market).simulate(own).wealth
            for name, own in self.decisions.items()
        }

    def wealth(self) -> pd.DataFrame:
        return (STARTING_WEALTH * pd.DataFrame(self.growth, self.times)).clip(upper=LARGEST_WEALTH)

    def returns(self) -> pd.DataFrame:
        return pd.DataFrame(
            {name: returns(own) for name, own in self.growth.items()}, self.times[1:]
        )


class Result:
    """Verdicts, figures and dated series for the strategies on one market or several.

    With several, the market's name comes before the strategy's everywhere, and `result[market]`
    is that market's own result.
    """

    def __init__(self, study: Study, markets: dict[str, MarketResult]) -> None:
        self._study, self._markets = study, markets

    @property
    def markets(self) -> list[str]:
        """Those that have prices."""
        return list(self._markets)

    def __getitem__(self, market: str) -> Result:
        if market not in self._markets:
            raise TapereaderError(f"There is no market '{market}'. {suggest(market, self.markets)}")
        return Result(self._study.only(market), {market: self._markets[market]})

    @cached_property
    def table(self) -> pd.DataFrame:
        """A row for each strategy and baseline: its `verdict`, and the keys of metrics.json."""
        figures, tables = records.metrics(self._study), {}
        for market in self._study.markets:
            own = figures[market.name]
            table = pd.json_normalize(list(own.values())).set_axis(pd.Index(own, name="strategy"))
            verdicts = [wording.standing(market.scores, name) for name in own]
            table = table.drop(columns="verdict", errors="ignore")
            table.insert(0, "verdict", verdicts)
            tables[market.name] = table
        table = self._joined(tables, axis=0)
        flags = table.columns.intersection(["benchmark", "hindsight", "simulated", "unchecked"])
        return table.assign(**{flag: table[flag].notna() for flag in flags})

    @cached_property
    def decisions(self) -> dict[str, Any]:
        """Each strategy's target weights, dated by the deciding close. A row of NaN is no order."""
        return self._each(MarketResult.frames)

    @cached_property
    def wealth(self) -> pd.DataFrame:
        """At each close, from 10,000 and after costs."""
        return self._joined({name: own.wealth() for name, own in self._markets.items()}, axis=1)

    @cached_property
    def returns(self) -> pd.DataFrame:
        """Simple returns after costs, each dated by the close that ends it."""
        return self._joined({name: own.returns() for name, own in self._markets.items()}, axis=1)

    @cached_property
    def agents(self) -> dict[str, Any]:
        """The trained agents, as `tapereader.train` returns them."""
        return self._each(lambda market: market.agents())

    def report(self, path: str | PathLike[str] = "report.html") -> Path:
        """Write the full report: one page that needs nothing else to open."""
        from tapereader.report import page

        write_text(file := typed_path(str(path)), page.render(self._study))
        return file

    def __repr__(self) -> str:
        return answers.plain_text(self._study)

    def _repr_html_(self) -> str:
        from tapereader.report import notebook

        return notebook.render(self._study)

    def _each(self, part: Callable[[MarketResult], dict[str, Any]]) -> dict[str, Any]:
        parts = {name: part(own) for name, own in self._markets.items()}
        return parts[self.markets[0]] if len(parts) == 1 else parts

    def _joined(self, tables: dict[str, pd.DataFrame], axis: int) -> pd.DataFrame:
        if len(tables) == 1:
            return tables[self.markets[0]]
        if axis:  # Markets may keep different clocks.
            tables = {name: table.tz_localize(None) for name, table in tables.items()}
        return pd.concat(tables, axis=axis, names=["market", "strategy"], sort=bool(axis))
