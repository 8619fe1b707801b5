"""Deep reinforcement-learning traders, and an honest verdict on whether they beat simple ones."""

from importlib import import_module
from typing import Any

import gymnasium

_HOMES = {
    "backtest": "tapereader.api.backtest",
    "compare": "tapereader.api.compare",
    "train": "tapereader.api.training",
    "load_agent": "tapereader.api.agent",
    "load_study": "tapereader.api.study",
    "read_prices": "tapereader.prices.api",
}
__all__ = list(_HOMES)

# The environments check their own order of calls, so Gymnasium's wrappers would only slow them.
for _name, _entry in {
    "SingleAsset": "single_asset_env:SingleAssetEnv",
    "Portfolio": "portfolio_env:PortfolioEnv",
}.items():
    gymnasium.register(
        f"tapereader/{_name}-v0",
        f"tapereader.market.{_entry}",
        order_enforce=False,
        disable_env_checker=True,
    )


def __dir__() -> list[str]:
    return __all__


def __getattr__(name: str) -> Any:
    """Import a public function on first use, which keeps start-up quick."""
    if name not in _HOMES:
        raise AttributeError(f"module 'tapereader' has no attribute '{name}'")
    return getattr(import_module(_HOMES[name]), name)
