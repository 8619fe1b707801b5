"""What a search tells its user."""

from tapereader.evaluation.assess import Search
from tapereader.market.market import Market
from tapereader.tuning.search import Trial, changes


def opening(run: str, market: Market, done: int) -> str:
    bars = market.folds[0].validation
    first, last = market.panel.timestamps[[bars[0], bars[-1]]].date
    resuming = f" Resuming after trial {done - 1}." if done else ""
    return f"Scoring {run} on {len(bars):,} validation bars, {first} to {last}.{resuming}"


def trial_line(trials: list[Trial], trial: Trial, label: str = "Trial") -> str:
    sharpe, _, fault = trial.score
    changed = changes(trials[0].settings, trial.settings)
    settings = ", ".join(f"{name}: {value}" for name, value in changed.items())
    result = "failed" if sharpe is None else f"Sharpe {sharpe:z.2f}"
    line = f"{label} {trials.index(trial)}: {result} ({settings or 'the present settings'})"
    return f"{line} {fault}".rstrip()


def caution(summary: Search) -> str:
    chance, tried = summary.overfitting_probability, len(summary.validation_sharpes)
    counted = f"Trials that the deflated Sharpe ratio will count: {tried}."
    if chance is None:
        return f"There are too few trials or validation bars to judge overfitting.\n{counted}"
    return (
        f"Probability of backtest overfitting: {chance:.0%}. "
        f"Near 50% or above, the winner is no better than a trial picked at random.\n{counted}"
    )
