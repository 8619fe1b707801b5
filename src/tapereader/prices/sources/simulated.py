"""Simulated closes with a planted signal: a control on which a learner has to succeed."""

from collections.abc import Sequence
from itertools import accumulate
from typing import TYPE_CHECKING

from tapereader.errors import TapereaderError
from tapereader.params.sources import Simulation, Source, SourceParams
from tapereader.prices.limits import MAX_BARS

if TYPE_CHECKING:
    import numpy as np
    import pandas as pd

FIRST_DAY = "2000-01-03"
MAX_DAYS = 50_000
MINUTES = {
    "daily": range(1),
    "hourly": range(9 * 60 + 30, 16 * 60, 60),
    "minute": range(9 * 60 + 31, 16 * 60 + 1),
}
"""Those of the day at which bars are stamped."""


def quotes(settings: SourceParams, extra: Sequence[str]) -> pd.DataFrame:
    import pandas as pd

    from tapereader.prices.reader import frame_quotes

    plan = settings.simulation
    if plan.bars * plan.assets > MAX_BARS:
        raise TapereaderError(f"`simulation` asks for more than the limit of {MAX_BARS:,} bars.")
    names = [f"SIMULATED-{asset + 1:0{len(str(plan.assets))}}" for asset in range(plan.assets)]
    closes = pd.DataFrame(
        _closes(plan),
        index=pd.DatetimeIndex(_timestamps(settings), name="timestamp"),
        columns=names if plan.assets > 1 else ["SIMULATED"],
    )
    return frame_quotes(closes, settings, extra, name="simulation").assign(adjusted=True)


def _closes(plan: Simulation) -> np.ndarray:
    import numpy as np

    noise = np.random.default_rng(plan.seed).standard_normal((plan.bars, plan.assets))
    returns = [
        list(accumulate(shocks.tolist(), lambda last, shock: plan.phi * last + shock))
        for shocks in plan.volatility * noise.T
    ]
    levels = np.cumsum(returns, axis=1).T
    if np.abs(levels).max() > 200:
        raise TapereaderError("The simulated prices overflow. Lower `volatility` or `bars`.")
    return 100 * np.exp(levels)


def _timestamps(settings: SourceParams) -> np.ndarray:
    import numpy as np

    minutes = np.array(MINUTES[settings.interval], "timedelta64[m]")
    day, bar = np.divmod(np.arange(settings.simulation.bars), len(minutes))
    if day[-1] >= MAX_DAYS:
        raise TapereaderError(f"Simulate at most {MAX_DAYS:,} days, or set `interval: minute`.")
    days = np.busday_offset((settings.start or FIRST_DAY)[:10], day, roll="forward")
    return (days + minutes[bar]).astype("datetime64[us]")


SOURCE = Source(quotes=quotes, reads=("interval", "simulation"))
