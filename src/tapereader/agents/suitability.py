"""Refuse, before training, an agent that cannot learn on a market or would not fit in memory."""

from itertools import pairwise

from tapereader.agents.training_set import TrainingSet, rewarded
from tapereader.errors import TapereaderError
from tapereader.features.windows import window_size
from tapereader.params.agents import AgentParams, DDPGParams, QParams, TrajectoryParams

MAX_VALUES = 100_000_000
"""Numbers that one seed may hold while it trains. The defaults on 500 assets need a third."""
MAX_TOTAL_VALUES = 2_000_000_000
"""Numbers that all the seeds and folds of a run may hold together: 8 GB."""
SEEDS_AT_ONCE = 10
"""Two threads' groups. Fixed, so that the same params are accepted on every machine."""


def refuse_unsuited(settings: AgentParams, prices: TrainingSet | None) -> None:
    assets, inputs, folds = 1, 4, 1
    if prices:
        assets, inputs = len(prices.symbols), window_size(prices.channels, prices.features)
        folds, bars = len(prices.folds), len(rewarded(prices.folds[0].train))
        if isinstance(settings, TrajectoryParams) and settings.horizon >= bars:
            raise TapereaderError(f"{settings.algorithm} needs a `horizon` under its {bars} bars.")
    if isinstance(settings, QParams) and assets > 1:
        raise TapereaderError(
            f"{settings.algorithm} trades one asset, and this market has {assets}. "
            "Name one in `symbols`, or use a portfolio agent such as pg."
        )
    weights, values = _values_held(settings, assets, inputs)
    if values > MAX_VALUES:
        raise TapereaderError(
            f"Each seed of {settings.algorithm} would hold about {values:,} numbers, over the "
            f"limit of {MAX_VALUES:,}. Use a smaller network, batch or replay, or fewer lanes."
        )
    # Every seed's weights are kept for each fold, and copied once when the model is put together.
    total = 2 * settings.seeds * folds * weights + min(settings.seeds, SEEDS_AT_ONCE) * values
    if total > MAX_TOTAL_VALUES:
        over_folds = f" in {folds} folds" if folds > 1 else ""
        raise TapereaderError(
            f"{settings.seeds:,} seeds of {settings.algorithm}{over_folds} would hold about "
            f"{total:,} numbers, over the limit of {MAX_TOTAL_VALUES:,}. Use fewer seeds or folds, "
            "or a smaller network."
        )


def _values_held(settings: AgentParams, assets: int, inputs: int) -> tuple[int, int]:
    """One seed's weights, and roughly all it holds: five copies, a batch's activations, replay."""
    if isinstance(settings, QParams):
        widths, rows = [inputs, *settings.hidden], settings.batch_size + settings.lanes
        other = 6 * min(settings.replay_size, settings.steps * settings.lanes)
    elif isinstance(settings, DDPGParams):
        widths = [inputs, *[settings.width] * (2 + 2 * (settings.blocks + settings.critic_blocks))]
        rows = (settings.batch_size + settings.lanes) * assets
        other = 2 * assets * min(settings.replay_size, settings.steps * settings.lanes)
        other += 10 * rows * settings.alternatives
    else:
        assert isinstance(settings, TrajectoryParams)
        widths = [inputs, *[settings.width] * (1 + 2 * settings.blocks)]
        rows = settings.lanes * settings.horizon * assets
        other = 10 * rows * getattr(settings, "samples", 1)
    weights = sum(a * b for a, b in pairwise(widths)) + assets * inputs
    return weights, 5 * weights + rows * sum(widths) + other
