"""A correlation matrix from a short or ragged sample, and its leading factors."""

import numpy as np

MAX_INTENSITY = 0.95
"""Even where most correlations are noise, two funds on one index must stay alike."""
MAX_EXPLAINED = 0.9999
"""Of an asset's variance. No portfolio is taken to be free of risk."""
LEAST_OVERLAP = 5


def shrunk_correlation(returns: np.ndarray, overlap: int = 1) -> np.ndarray:
    """From (samples, assets) with NaN for gaps, where a sample shares bars with `overlap` others.

    Each pair is measured where both have data, and shrunk toward the mean of all pairs. Shrinking
    toward zero would understate the risk of a long-only book.
    """
    assets = returns.shape[1]
    if assets < 2:
        return np.eye(assets)
    present, values = (~np.isnan(returns)).astype(float), np.nan_to_num(returns)
    shared, squares = present.T @ present, np.square(values).T @ present
    sample = values.T @ values / np.maximum(np.sqrt(squares * squares.T), np.finfo(float).tiny)
    pairs = shared * (shared >= LEAST_OVERLAP) * (1 - np.eye(assets))
    mean = (sample * pairs).sum() / max(pairs.sum(), 1)
    intensity = _intensity(values[::overlap])
    # A correlation r from n samples has the variance (1 - r^2)^2 / n, and is shrunk in proportion.
    noise = np.square(1 - np.square(sample)) * len(returns) / np.maximum(shared, 1)
    kept = (pairs > 0) * (1 - intensity) / (1 - intensity + intensity * noise)
    shrunk = mean + kept * (sample - mean)
    np.fill_diagonal(shrunk, 1)
    return shrunk


def as_factors(correlation: np.ndarray, most: int) -> np.ndarray:
    """(assets, factors) whose products give the correlations: exactly, for up to `most` assets.

    It is probabilistic PCA (Tipping and Bishop, 1999). Correlations that were measured on
    different bars may contradict each other, and this also mends that.
    """
    from scipy.linalg import eigh

    assets = len(correlation)
    if not assets:
        return correlation
    values, vectors = eigh(correlation, subset_by_index=(max(assets - most, 0), assets - 1))
    rest = max(assets - values.sum(), 0) / (assets - most) if assets > most else 0.0
    factors = (vectors * np.sqrt((values - rest).clip(0)))[:, ::-1]
    explained = np.square(factors).sum(axis=1, keepdims=True)
    return factors * np.sqrt(MAX_EXPLAINED / np.maximum(explained, MAX_EXPLAINED))


def _intensity(returns: np.ndarray) -> float:
    """Ledoit and Wolf's (2004), of what is left when the average asset's return is taken out."""
    from sklearn.covariance import ledoit_wolf_shrinkage

    scaled = returns / np.maximum(np.linalg.norm(returns, axis=0), np.finfo(float).tiny)
    apart = scaled - scaled.mean(axis=1, keepdims=True)
    return float(np.clip(ledoit_wolf_shrinkage(apart, assume_centered=True), 0, MAX_INTENSITY))
