"""A study's params beside its results, as every part of the report wants them."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

from tapereader.evaluation.results import CartPole, Finding, Results, Trading
from tapereader.params.markets import MarketParams
from tapereader.params.study import Params
from tapereader.report.palette import Look, choose_looks, with_benchmark
from tapereader.signals.records import MarketSignals


@dataclass(frozen=True)
class Scored[Scores: Trading | CartPole]:
    """One market."""

    name: str
    settings: MarketParams
    scores: Scores
    findings: list[Finding]
    looks: dict[str, Look]
    signals: MarketSignals | None = None

    @property
    def simulated(self) -> bool:
        return self.settings.source == "simulated"

    @property
    def title(self) -> str:
        return f"{self.name} (simulated)" if self.simulated else self.name


@dataclass(frozen=True)
class Study:
    params: Params
    markets: list[Scored[Trading]]
    cartpoles: list[Scored[CartPole]]

    @classmethod
    def of(
        cls, params: Params, results: Mapping[str, Results], signals: Mapping[str, MarketSignals]
    ) -> Self:
        study, looks = cls(params, [], []), choose_looks(params)
        for name, settings in params.markets.items():
            scores, findings = results[name].scores, results[name].findings
            if isinstance(scores, Trading):
                own, published = (
                    with_benchmark(looks, scores.passive, scores.agents),
                    signals.get(name),
                )
                study.markets.append(Scored(name, settings, scores, findings, own, published))
            elif scores.agents:
                study.cartpoles.append(Scored(name, settings, scores, findings, looks))
        return study

    def only(self, name: str) -> Self:
        runs = self.params.runs_on(name)
        markets = [market for market in self.markets if market.name == name]
        return type(self)(self.params.model_copy(update={"runs": runs}), markets, [])
