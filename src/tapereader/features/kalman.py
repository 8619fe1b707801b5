"""Paper 1's proposed noise filter."""

import numpy as np
import pandas as pd


def kalman_filter(levels: np.ndarray, variance_ratio: float) -> np.ndarray:
    """Filter (bars, assets) log prices as a random walk seen through noise, from the past alone.

    `variance_ratio` is the walk's variance over the noise's. This is the filter in its steady
    state, where the gain is constant and the estimate an exponential average.
    """
    predicted_variance = (variance_ratio + np.sqrt(variance_ratio**2 + 4 * variance_ratio)) / 2
    gain = predicted_variance / (predicted_variance + 1)
    return pd.DataFrame(levels).ewm(alpha=gain, adjust=False).mean().to_numpy()
