"""Results as numbers and sentences for people."""

from typing import Any

from tapereader.evaluation.results import Interval, Judged, Outcome, Trading
from tapereader.report import terms
from tapereader.report.blocks import Cell, Row, Table
from tapereader.report.study import Scored, Study
from tapereader.report.terms import listed

DISGUISES = {
    "cash": "cash",
    "buy_and_hold": "buy-and-hold",
    "equal_weights": "equal weights",
    "benchmark": "the benchmark",
    "fixed_weights": "one fixed position",
}


def money(amount: float) -> str:
    return f"{amount:,.0f}" if abs(amount) < 1e9 else f"{amount:.2e}"


def number(value: float, sign: str = "") -> str:
    if value >= 10_000:
        return "over 10,000"
    return f"{value:{sign}z.2f}" if abs(value) < 1000 else f"{value:{sign},.0f}"


def percent(share: float) -> str:
    if share >= 100:
        return "over 10,000%"
    return f"{share:z.1%}" if abs(share) < 10 else f"{share:,.0%}"


def share(part: float) -> str:
    """A part that is neither none nor all is not rounded to either."""
    return percent(min(max(part, 0.001), 0.999) if 0 < part < 1 else part)


def rate(cost: float) -> str:
    return f"{100 * cost:.3g}%"


def span(interval: Interval | None) -> str:
    return f"{number(interval.low)} to {number(interval.high)}" if interval else ""


def count(amount: int, noun: str) -> str:
    return f"{amount:,} {noun}{'' if amount == 1 else 's'}"


def verdict(outcome: Outcome, aside: str = "") -> Cell:
    return Cell(outcome.replace("_", " "), aside, outcome=outcome)


def really(agent: Judged) -> str:
    return f"really {DISGUISES[agent.disguise]}" if agent.disguise else ""


def standing_cell(agent: Judged) -> Cell:
    asides = [really(agent), "unchecked" * agent.unchecked]
    return verdict(agent.verdict.outcome, ", ".join(filter(None, asides)))


def named(market: Scored[Any], name: str, aside: str = "") -> Cell:
    if isinstance(scores := market.scores, Trading) and label(scores, name) != name:
        aside = label(scores, name)
    return Cell(name, aside, market.looks[name].colour)


def benchmark(scores: Trading) -> str:
    return terms.benchmark(scores.passive, scores.passive_weights)


def rival(scores: Trading) -> str:
    """The benchmark, by its name in the tables where that says what it is."""
    return benchmark(scores) if scores.passive_weights else scores.passive


def label(scores: Trading, name: str) -> str:
    return rival(scores) if name == scores.passive else name


def role(scores: Trading, name: str) -> str:
    if name == scores.passive:
        return "benchmark"
    if name == scores.best_classic:
        return "best classic"
    return "hindsight" if scores.strategies[name].hindsight else ""


def standing(scores: Trading, name: str) -> str:
    """A verdict, or why there is none."""
    if name in scores.agents:
        return scores.agents[name].verdict.outcome
    if name == scores.passive:
        return "benchmark"
    return "hindsight" if scores.baselines[name].hindsight else "baseline"


def noun(*markets: Trading) -> str:
    """What to call those that have verdicts."""
    return (
        "agent" if all(one.learners.keys() == one.agents.keys() for one in markets) else "strategy"
    )


def featured(scores: Trading) -> list[str]:
    """The agents and the two baselines that they are judged against."""
    return list(dict.fromkeys([*scores.agents, scores.passive, scores.best_classic]))


def winners(scores: Trading) -> list[str]:
    return [name for name, agent in scores.agents.items() if agent.verdict.outcome == "beats"]


def study_answer(study: Study) -> list[str]:
    """A sentence for the real markets and one for the simulated, where there are any."""
    tried = [market for market in study.markets if market.scores.agents]
    sentences = []
    for simulated, kind in ((False, "real"), (True, "simulated")):
        markets = [market for market in tried if market.simulated == simulated]
        won = [market.name for market in markets if winners(market.scores)]
        if len(markets) == 1:
            where = f"the {kind} market"
        elif won:
            where = f"{len(won)} of the {len(markets)} {kind} markets: {listed(won)}"
        else:
            where = f"any of the {len(markets)} {kind} markets"
        if markets:
            one = noun(*(market.scores for market in markets))
            some = "An agent" if one == "agent" else "A strategy"
            who = f"{some} beats" if won else f"No {one} is shown to beat"
            passive = "passive " * all(market.scores.passive in terms.PASSIVE for market in markets)
            sentences.append(f"{who} the {passive}benchmark on {where}.")
    return sentences or ["No agent traded in this study."]


def market_answer(scores: Trading) -> str:
    outcomes = {agent.verdict.outcome for agent in scores.agents.values()}
    if not outcomes:
        return "No agent was trained here, so only baselines are scored."
    passive = benchmark(scores)
    if won := winners(scores):
        return f"{listed(won)} {'beats' if len(won) == 1 else 'beat'} {passive}."
    if outcomes == {"loses"}:
        who = listed(scores.agents) if len(scores.agents) == 1 else f"Every {noun(scores)}"
        return f"{who} loses to {passive}."
    return f"No evidence that any {noun(scores)} beats {passive}."


def setting(market: Scored[Trading]) -> str:
    scores, symbols = market.scores, market.scores.symbols
    assets = ", ".join(symbols) if len(symbols) <= 6 else count(len(symbols), "asset")
    return (
        f"{'Simulated prices' if market.simulated else assets}. Tested on "
        f"{count(scores.bars, 'bar')} from {scores.times[0][:10]} to {scores.times[-1][:10]}"
        + (f" in {len(scores.fold_starts)} walk-forward folds" * (len(scores.fold_starts) > 1))
        + f", paying {terms.cost_of_a_trade(*cost_range(market))} a trade"
        + ", plus market impact" * terms.has_impact(market.settings)
        + "."
    )


def cost_range(market: Scored[Trading]) -> tuple[float, float]:
    stated = market.scores.cost_range
    return (stated.low, stated.high) if stated else (market.settings.cost,) * 2


def stressed_cost(scores: Trading, cost: float) -> str:
    """One of `scores.costs`, or a cost between two of them."""
    return f"{cost:.3g}\N{MULTIPLICATION SIGN}" if scores.costs_differ else rate(cost)


def agent_answer(scores: Trading, name: str) -> str:
    """The verdict in one sentence."""
    agent, passive = scores.agents[name], rival(scores)
    outcome, evidence = agent.verdict.outcome, agent.verdict.evidence
    ours, theirs = (
        number(scores.strategies[one].metrics["sharpe"]) for one in (name, scores.passive)
    )
    ratios = f"Sharpe ratio after costs is {ours} against {theirs}"
    if not agent.traded.metrics["final_wealth"]:
        return f"{name} lost everything."
    if evidence is None:
        return f"The test is too short to judge {name}: its {ratios}."
    if outcome != "no_evidence":
        verb = "beats" if outcome == "beats" else "loses to"
        return f"{name} {verb} {passive}: its {ratios}, a gap unlikely to be luck."
    if not agent.traded.metrics["exposure"]:
        return f"{name} never left cash, so it shows no edge over {passive}."
    return f"{name} cannot be told apart from {passive}: its {ratios}."


def agent_caveats(scores: Trading, agent: Judged) -> str:
    notes = []
    if agent.unchecked:
        notes.append("Its weights were made elsewhere, so they were not checked for looking ahead.")
    if agent.disguise:
        notes.append(f"It is {really(agent)} in disguise.")
    if limited := agent.traded.metrics.get("limited"):
        notes.append(f"The limits changed {share(limited)} of its orders.")
    if agent.verdict.outcome == "beats" and agent.traded.metrics["sharpe"] < 0:
        notes.append("It still did worse than cash.")
    if scores.best_classic != scores.passive and agent.verdict.evidence:
        verbs = {"beats": "beats", "loses": "loses to", "no_evidence": "is not shown to beat"}
        verb = verbs[agent.against_classic.outcome]
        notes.append(f"It {verb} {scores.best_classic}, the best classic baseline.")
    if agent.verdict.outcome == "no_evidence" and agent.verdict.evidence:
        edge = number(agent.verdict.evidence.detectable)
        notes.append(f"Only an edge of {edge} or more would reliably show in this much data.")
    return " ".join(notes)


def market_table(market: Scored[Trading]) -> Table:
    scores = market.scores
    rows: list[Row] = []
    for name in featured(scores):
        figures, agent = scores.strategies[name].metrics, scores.agents.get(name)
        outcome = standing_cell(agent) if agent else Cell(role(scores, name))
        wealth, sharpe = money(figures["final_wealth"]), number(figures["sharpe"])
        rows.append([named(market, name), outcome, wealth, sharpe])
    return Table(["Strategy", "Verdict", "Wealth", "Sharpe"], rows, text_columns=2)
