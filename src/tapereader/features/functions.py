"""The features that a user's own functions compute."""

import numpy as np

from tapereader.errors import TapereaderError, suggest
from tapereader.features.look_ahead import call_honestly
from tapereader.plugins.references import label
from tapereader.prices.panel import Panel, carry_forward


def own_feature(reference: str, panel: Panel) -> np.ndarray:
    """(bars, assets). A single column is shown beside every asset."""
    table = call_honestly(reference, panel).replace([np.inf, -np.inf], np.nan)
    strangers = [name for name in table.columns if name not in panel.symbols]
    if table.shape[1] == 1:
        table = table.iloc[:, [0] * len(panel.symbols)].set_axis(panel.symbols, axis=1)
    elif strangers:
        raise TapereaderError(
            f"{label(reference)} returned a column '{strangers[0]}', which is no symbol. "
            f"{suggest(strangers[0], panel.symbols)} Each function gives one feature."
        )
    values = table.reindex(columns=panel.symbols).to_numpy()
    if np.isnan(values).all():
        raise TapereaderError(f"{label(reference)} has no value for any bar.")
    return np.where(panel.listed, carry_forward(values), np.nan)
