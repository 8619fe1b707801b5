"""Ways to turn (bars, assets) scores into weights. No row depends on a later one."""

import numpy as np

from tapereader.baselines.universe import in_proportion
from tapereader.params.limits import Bounds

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


def spread(ratios: np.ndarray, sizes: np.ndarray, bounds: Bounds, holds_cash: bool) -> np.ndarray:
    """Sharpe ratios times `sizes`, which are one over volatility, scaled to fill the bounds."""
    lowest, highest, gross, net = bounds
    weights = ratios * sizes
    if net is not None and lowest < 0 < highest:
        # Mean-variance weights that must sum to zero take one amount off every expected return.
        weights -= in_proportion(np.square(sizes)) * weights.sum(axis=1, keepdims=True)
    if lowest >= 0:
        weights = weights.clip(0)
    if not holds_cash:
        weights = np.where(weights.any(axis=1, keepdims=True), weights, sizes)
    if net is None:
        caps = np.where(weights > 0, highest, max(-lowest, 0))
        return np.sign(weights) * _up_to_cap(np.abs(weights), caps, gross)
    sides = [
        sign * _up_to_cap((sign * weights).clip(0), cap, total)
        for sign, total, cap in _sides(bounds, net)
    ]
    return np.sum(sides, axis=0)


def top_at_cap(
    scores: np.ndarray, bands: np.ndarray, bounds: Bounds, holds_cash: bool
) -> np.ndarray:
    """The best longs and shorts, each as large as the bounds allow."""
    assets = scores.shape[1]
    if bounds.net is None:
        caps = np.repeat([bounds.highest, max(-bounds.lowest, 0)], assets)
        both = np.hstack([scores, -scores]), np.hstack([bands, bands])
        weights = _hold_the_top(*both, caps, bounds.gross, holds_cash)
        return weights[:, :assets] - weights[:, assets:]
    sides = [
        sign * _hold_the_top(sign * scores, bands, np.full(assets, cap), total, holds_cash=False)
        for sign, total, cap in _sides(bounds, bounds.net)
    ]
    return np.sum(sides, axis=0)


def _sides(bounds: Bounds, net: float) -> list[tuple[int, float, float]]:
    """Of the longs and the shorts: the sign, what they must add up to, and the cap."""
    lowest, highest, gross, _ = bounds
    if lowest >= 0 or highest <= 0:
        return [(1, net, highest) if lowest >= 0 else (-1, -net, -lowest)]
    return [(1, (gross + net) / 2, highest), (-1, (gross - net) / 2, -lowest)]


def _up_to_cap(amounts: np.ndarray, caps: np.ndarray | float, total: float) -> np.ndarray:
    """Rows that add up to `total` in proportion. What a cap cuts off goes to the others."""
    capped = np.zeros(amounts.shape, bool)
    while True:
        fixed = np.where(capped, caps, 0.0)
        spare = np.maximum(total - fixed.sum(axis=1, keepdims=True), 0)
        weights = fixed + spare * in_proportion(amounts * ~capped)
        if not (over := weights > caps).any():
            return weights
        capped |= over


def _hold_the_top(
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
