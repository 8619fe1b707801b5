"""What to hold next, and how the signals that were published before have fared."""

from tapereader.evaluation.results import Trading
from tapereader.report import wording
from tapereader.report.blocks import Cell, Row, Section, Table
from tapereader.report.study import Scored
from tapereader.report.wording import count, money, number, percent
from tapereader.signals.records import ForwardScore
from tapereader.signals.wording import position


def next_positions(market: Scored[Trading]) -> Section | None:
    if market.signals is None or market.simulated:
        return None
    scores, rows = market.scores, []
    for name in wording.featured(scores):
        agent = scores.agents.get(name)
        standing = wording.verdict(agent.verdict.outcome) if agent else wording.role(scores, name)
        held = position(market.signals.signals[name], market.signals.futures)
        rows.append((wording.named(market, name), standing, held))
    lead = (
        f"Chosen at the close of {market.signals.as_of}, the last bar of these prices, for the bar "
        "after it. In a study, reports/signals.csv has every weight."
    )
    return Section("Next positions", lead, table=Table(["Strategy", "Verdict", "Hold"], rows, 3))


def forward_record(market: Scored[Trading]) -> Section | None:
    if market.signals is None:
        return None
    forward = market.signals.forward
    lead = (
        "Signals that were published before the prices that they are scored on existed, so this "
        "record cannot have been overfitted. Each trades, with costs, at the first bar that began "
        f"after it was published. Small print is {wording.rival(market.scores)} over the same bars."
    )
    if not forward.scores:
        lead = (
            "Nothing to score yet. `tapereader refresh` and `tapereader serve` log each signal "
            "that they publish, and it is scored here once a later bar has come."
        )
    if forward.unscorable:
        left_out = count(forward.unscorable, "signal")
        lead += f" Left out: {left_out} in symbols that this market no longer has."
    if not (forward.scores or forward.unscorable or market.signals.live):
        return None
    rows = [_record_row(market, name, score) for name, score in forward.scores.items()]
    header = ["Strategy", "Since", "Bars", "Signals on time", "Wealth", "Sharpe", "Worst drawdown"]
    return Section("Forward record", lead, table=Table(header, rows, 2) if rows else None)


def _record_row(market: Scored[Trading], name: str, score: ForwardScore) -> Row:
    own, passive = score.metrics, score.passive_metrics
    return [
        wording.named(market, name) if name in market.scores.strategies else Cell(name, "dropped"),
        score.since,
        f"{score.bars:,}",
        Cell(f"{score.on_time:,}", f"and {score.late:,} late" * bool(score.late)),
        Cell(money(own["final_wealth"]), money(passive["final_wealth"])),
        Cell(number(own["sharpe"]), number(passive["sharpe"])),
        Cell(percent(own["max_drawdown"]), percent(passive["max_drawdown"])),
    ]
