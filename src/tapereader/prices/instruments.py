"""What a user states of each asset: its costs and its group."""

import pandas as pd

from tapereader.params.markets import Rules


def read_instruments(rules: Rules, symbols: tuple[str, ...]) -> pd.DataFrame:
    """A row for each symbol, with `cost`, `holding_cost` and `group`, defaults filled in."""
    table = pd.read_csv(str(rules.instruments), index_col="symbol")
    table = table.reindex(index=list(symbols), columns=["cost", "holding_cost", "group"])
    return table.astype({"group": object}).fillna(
        {"cost": rules.cost, "holding_cost": 0.0, "group": ""}
    )
