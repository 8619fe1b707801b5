"""Ways to turn (bars, assets) scores into weights. No row depends on a later one."""

import numpy as np

from tapereader.baselines.universe import in_proportion

TRUSTED_CORRELATION = 0.25
"""Inverting a matrix magnifies its errors, so only this share of each correlation is hedged."""


def in_bands(scores: np.ndarray, bands: np.ndarray) -> np.ndarray:
    """From zero, each score is followed only as far as keeps it within its band.

    A chain of clips is itself a clip, so chains of twice the length are joined in each pass.
    """
    low, high = scores - bands, scores + bands
    for shift in 1 << np.arange(len(scores).bit_length()):
        later = low[shift:], high[shift:]
        low[shift:], high[shift:] = low[:-shift].clip(*later), high[:-shift].clip(*later)
    return np.clip(0.0, low, high)


def hedged(
    ratios: np.ndarray,
    known: np.ndarray,
    bars: np.ndarray,
    correlations: list[tuple[slice, np.ndarray]],
) -> np.ndarray:
    """Sharpe ratios at `bars` times the inverse of the correlations, by Woodbury's identity."""
    result = ratios.copy()
    for served, factors in correlations:
        rows = slice(*bars.searchsorted([served.start, served.stop]))
        if rows.start == rows.stop:
            continue
        common = factors * known[rows.start, :, None] * np.sqrt(TRUSTED_CORRELATION)
        own = 1 - np.square(common).sum(axis=1)
        scaled = common / own[:, None]
        inner = np.linalg.solve(np.eye(common.shape[1]) + common.T @ scaled, scaled.T)
        # Unlike a matrix product, this rounds a row the same however many rows follow it.
        exposures = np.einsum("ta,fa->tf", ratios[rows], inner)
        result[rows] = ratios[rows] / own - np.einsum("tf,af->ta", exposures, scaled)
    return result * known


def up_to_cap(amounts: np.ndarray, caps: np.ndarray | float, total: float) -> np.ndarray:
    """Rows that add up to `total` in proportion to `amounts`. What a cap cuts off goes to others."""
    capped = np.zeros(amounts.shape, bool)
    while True:
        fixed = np.where(capped, caps, 0.0)
        spare = np.maximum(total - fixed.sum(axis=1, keepdims=True), 0)
        weights = fixed + spare * in_proportion(amounts * ~capped)
        if not (over := weights > caps).any():
            return weights
        capped |= over


def hold_the_top(
    scores: np.ndarray, bands: np.ndarray, caps: np.ndarray, total: float, holds_cash: bool
) -> np.ndarray:
    """The best scores, each at its cap, as far as `total` goes. A trade must gain its band.

    A score is NaN for what cannot be held. Cash scores 0.
    """
    weights, held = np.zeros(scores.shape), np.zeros(scores.shape[1])
    least = 0.0 if holds_cash else -np.inf
    for row, (score, band) in enumerate(zip(scores, bands, strict=True)):
        merit = score + np.where(held > 0, band, -band)
        order = (-merit).argsort(kind="stable")
        sizes = (caps * (merit > least))[order]
        held = weights[row]
        held[order] = np.minimum((total - sizes.cumsum() + sizes).clip(0).round(12), sizes)
    return weights
