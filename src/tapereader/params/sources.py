"""Where a market's prices come from, and what the user knows about them."""

from typing import Literal, Self

from pydantic import Field, model_validator

from tapereader.params.base import Date, Settings


class Simulation(Settings):
    """Log returns `r[t] = phi * r[t-1] + volatility * noise`, independent across assets."""

    bars: int = Field(8000, ge=100, le=5_000_000)
    """How many bars to simulate."""
    assets: int = Field(1, ge=1, le=2000)
    """How many assets to simulate."""
    phi: float = Field(0.3, gt=-1, lt=1)
    """The planted signal. 0 is a random walk."""
    volatility: float = Field(0.01, gt=0, le=0.2)
    """Standard deviation of one bar's noise."""
    seed: int = Field(0, ge=0)
    """Seed of the noise."""


class SourceParams(Settings):
    source: Literal["file", "url", "yahoo", "tiingo", "arch", "skfolio", "simulated", "cartpole"]
    """Where prices come from."""
    path: str | None = None
    """A price file or a folder of them, for `source: file`."""
    symbols: tuple[str, ...] = ()
    """The assets to keep; all of them if empty. One is a single-asset market."""
    start: Date | None = None
    """The first date kept."""
    end: Date | None = None
    """The last date kept, whole."""
    interval: Literal["daily", "minute"] = "daily"
    """The bars to ask a vendor for, or to simulate."""
    simulation: Simulation = Field(default_factory=Simulation)
    """The series, for `source: simulated`."""
    adjusted: bool = False
    """States that the prices are already adjusted for splits."""

    @model_validator(mode="after")
    def _source_is_complete(self) -> Self:
        if self.source == "file" and not self.path:
            raise ValueError("`source: file` needs a `path`.")
        return self
