"""`tapereader.compare`: any strategies, judged side by side on one market."""

from collections.abc import Iterable, Mapping
from numbers import Number
from typing import Any

from tapereader.agents.suitability import refuse_unsuited
from tapereader.agents.training_set import TrainingSet
from tapereader.api.agent import Agent
from tapereader.api.entries import Entry, Given, entry_of
from tapereader.api.progress import progress_bar
from tapereader.api.result import MarketResult, Result
from tapereader.api.training import fit
from tapereader.baselines import benchmark
from tapereader.errors import TapereaderError, about
from tapereader.evaluation.judge import judge
from tapereader.evaluation.results import Results
from tapereader.market.market import Market
from tapereader.market.opening import Prices, market_settings, prepare
from tapereader.params.study import Params
from tapereader.report.study import Study
from tapereader.signals.positions import next_positions
from tapereader.signals.records import Forward
from tapereader.strategies.kinds import Trained, warn
from tapereader.strategies.strategy import Entrant

MARKET = "prices"
"""What the report calls the market."""


def compare(
    prices: Prices,
    strategies: Mapping[str, Given] | Iterable[Given] | Given,
    *,
    progress: bool = True,
    **keywords: Any,
) -> Result:
    """Give each strategy a verdict on the test period, corrected for the others.

    A strategy is a function from prices to weights, a table or file of weights, a baseline's or an
    algorithm's name, a trained agent, or a dict as under `agents` in params.yaml. `keywords` are
    any keys of a market. Only the benchmark is scored beside them, unless `baselines` names more.
    """
    entries = _entries(strategies)
    settings = market_settings(prices, {"baselines": ()} | keywords)
    market, findings = prepare(prices, settings)
    warn(findings)
    params = Params.of(
        {MARKET: settings}, {MARKET: {n: one.settings for n, one in entries.items()}}
    )

    # Whatever can be refused is, before the first long training.
    benchmark.refuse_unfit(market, params.agents)
    untrained = {name: own for name, own in params.learners.items() if entries[name].made is None}
    for name, own in untrained.items():
        with about(name):
            refuse_unsuited(own, TrainingSet.of(market))
    entrants = _enter(
        {n: one for n, one in entries.items() if n not in untrained},
        market,
        settings.timezone,
        progress,
    )
    agents = {name: one.made for name, one in entries.items() if isinstance(one.made, Agent)}
    for name, own in untrained.items():
        with about(name):
            agents[name] = Agent.of(fit(own, market, name, progress), market, settings)
            entrants[name] = Trained(agents[name].model).enter(market)

    scores, decisions = judge(market, settings, {name: entrants[name] for name in entries})
    results = Results.model_validate({"scores": scores, "findings": findings.to_json()})
    signals = next_positions(scores, market.panel, settings, Forward())
    study = Study.of(
        params, {MARKET: results}, {MARKET: signals.model_copy(update={"live": False})}
    )
    return Result(study, {MARKET: MarketResult(market, decisions, lambda: agents)})


def _entries(strategies: Any) -> dict[str, Entry]:
    if not isinstance(strategies, Mapping):
        listed = strategies if isinstance(strategies, list | tuple) else [strategies]
        strategies = {_name_of(given): given for given in listed}
        if len(strategies) < len(listed):
            raise TapereaderError("Two strategies have one name. Give a dict that names each.")
    elif isinstance(strategies.get("algorithm"), str | type) or (
        strategies.keys() & {"algorithm", "rule"}
        and any(isinstance(one, Number) for one in strategies.values())
    ):  # One strategy's own table.
        strategies = {_name_of(strategies): strategies}
    if not strategies:
        raise TapereaderError('There is nothing to compare. Give, for example, {"mine": my_rule}.')
    entries = {}
    for name, given in strategies.items():
        if not isinstance(name, str) or not name.strip():
            raise TapereaderError(f"A strategy's name is text, not {name!r}.")
        with about(name):
            entries[name] = entry_of(given)
    return entries


def _name_of(given: Any) -> str:
    if isinstance(given, Agent):
        return given.model.settings.algorithm
    if isinstance(given, Mapping):
        return _name_of(given.get("algorithm", given.get("rule")))
    if callable(given):
        return getattr(given, "__name__", "rule").strip("<>")
    return given if isinstance(given, str) else "weights"


def _enter(
    entries: dict[str, Entry], market: Market, timezone: str | None, progress: bool
) -> dict[str, Entrant]:
    """The decisions of strategies that need no training."""
    entrants = {}
    with progress_bar("Deciding", progress, after_seconds=1) as advance:
        for name, entry in entries.items():
            with about(name):
                entrants[name] = entry.strategy(timezone).enter(market)
            advance(1 / len(entries))
    return entrants
