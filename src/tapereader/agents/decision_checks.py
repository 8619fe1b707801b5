"""What a user's policy decided on real prices is held to the same rules as a user's rule."""

from collections.abc import Callable

import numpy as np

from tapereader.errors import TapereaderError
from tapereader.features.look_ahead import choose_cuts
from tapereader.market.ledger import ROUNDING
from tapereader.market.market import Market
from tapereader.prices.findings import moment

TOLERANCE = 1e-6
"""Of a weight. Scores round differently in a shorter batch."""


def refuse_unfit_targets(by_seed: np.ndarray, market: Market) -> None:
    """`by_seed` is (seeds, test bars, assets)."""
    missing, weights = np.isnan(by_seed), np.nan_to_num(by_seed, posinf=np.inf, neginf=-np.inf)
    faults = {
        "are NaN for only some assets": missing.any(axis=2) & ~missing.all(axis=2),
    }
    if market.mandate.bounds is None:  # Otherwise the mandate brings them within its limits.
        faults["add up to more than 1"] = np.abs(weights).sum(axis=2) > 1 + ROUNDING
        if not market.allows_shorts:
            faults["are negative in a long-only market"] = (weights < 0).any(axis=2)
    faults["are infinite"] = np.isinf(weights).any(axis=2)
    for fault, found in faults.items():
        if found.any():
            raise TapereaderError(f"its weights for {_first(found, market)} {fault}.")


def refuse_look_ahead(
    by_seed: np.ndarray, market: Market, decide_until: Callable[[int], np.ndarray]
) -> None:
    """`decide_until(bar)` gives the same as `by_seed`, from prices that end with that bar."""
    for row in choose_cuts(np.hstack(list(by_seed)), first=0):
        again = decide_until(cut := market.test.start + row)
        changed = ~np.isclose(again, by_seed[:, : row + 1], 0, TOLERANCE, equal_nan=True)
        if changed.any():
            raise TapereaderError(
                "it looks ahead, or draws random numbers. Its weights for "
                f"{_first(changed.any(axis=2), market)} change when the prices after "
                f"{moment(market.panel.timestamps[cut])} are removed."
            )


def _first(found: np.ndarray, market: Market) -> str:
    """The time of the first test bar at which any seed's entry is true."""
    return moment(market.panel.timestamps[market.test.start + found.any(axis=0).argmax()])
