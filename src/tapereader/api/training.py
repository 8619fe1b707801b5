"""`tapereader.train`."""

from collections.abc import Mapping
from typing import Any

from tapereader.agents.model import Model
from tapereader.agents.training_set import TrainingSet
from tapereader.api.agent import Agent
from tapereader.api.progress import progress_bar
from tapereader.baselines import benchmark
from tapereader.market.market import Market
from tapereader.market.opening import Prices, market_settings, prepare
from tapereader.params.agents import AgentParams, choose_settings
from tapereader.params.base import explained
from tapereader.params.idle import refuse_idle
from tapereader.params.markets import MarketParams
from tapereader.strategies.kinds import warn


def train(
    prices: Prices,
    algorithm: str | type | Mapping[str, Any],
    *,
    progress: bool = True,
    **keywords: Any,
) -> Agent:
    """Train on the bars before `test`, as a study would.

    `algorithm` is a name, or a dict as under `agents` in params.yaml. `keywords` are any keys of a
    market, or of the algorithm.
    """
    table = dict(algorithm) if isinstance(algorithm, Mapping) else {"algorithm": algorithm}
    own = type(algorithm_settings(table)).model_fields.keys() - MarketParams.model_fields.keys()
    learner = algorithm_settings(table | {key: keywords.pop(key) for key in own & keywords.keys()})
    settings = market_settings(prices, keywords)
    market, findings = prepare(prices, settings)
    warn(findings)
    benchmark.refuse_unfit(market)
    return Agent.of(fit(learner, market, learner.algorithm, progress), market, settings)


def algorithm_settings(table: Mapping[str, Any]) -> AgentParams:
    with explained():
        settings = choose_settings(dict(table))
    refuse_idle(settings)
    return settings


def fit(settings: AgentParams, market: Market, title: str, progress: bool) -> Model:
    from tapereader.agents.training import train  # TensorFlow takes seconds to import.

    with progress_bar(f"Training {title}", progress) as advance:
        return train(settings, TrainingSet.of(market), advance)
