"""Bounds on target weights, and whether they can hold together."""

from typing import NamedTuple, Self

from pydantic import Field, model_validator

from tapereader.params.base import Settings

MAX_GROSS = 100


class Bounds(NamedTuple):
    """`Limits`, with each default worked out for one market."""

    lowest: float
    highest: float
    gross: float
    net: float | None = None


class Limits(Settings):
    place = "a market's `limits`"

    min_weight: float | None = Field(None, ge=-MAX_GROSS, le=MAX_GROSS)
    """The least in any asset, as a share of wealth. Below 0, a portfolio may be short.
    If unset it is 0, but one asset with `shorts` may be as short as it may be long."""
    max_weight: float | None = Field(None, ge=0, le=MAX_GROSS)
    """The most in any asset. 0.15 is 15% of wealth."""
    gross: float = Field(1.0, gt=0, le=MAX_GROSS)
    """The most that longs and shorts may add up to. Above 1, the portfolio borrows."""
    net: float | None = Field(None, ge=-MAX_GROSS, le=MAX_GROSS)
    """What longs less shorts must come to: 1 is fully invested, and 0 is market-neutral."""

    @model_validator(mode="after")
    def _hold_together(self) -> Self:
        lowest, highest = self.min_weight, self.max_weight
        if lowest is not None and highest is not None and lowest > highest:
            raise ValueError(f"`min_weight: {lowest:g}` is above `max_weight: {highest:g}`.")
        if highest is not None and highest > self.gross and highest > 1:
            raise ValueError(
                f"`max_weight: {highest:g}` is {100 * highest:g}% of wealth, more than `gross: "
                f"{self.gross:g}` allows. For {highest:g}%, write {highest / 100:g}."
            )
        if self.net is not None and abs(self.net) > self.gross:
            raise ValueError(
                f"`net: {self.net:g}` needs a `gross` of at least {abs(self.net):g}, and it is "
                f"{self.gross:g}."
            )
        if self.net == 0 and (lowest or 0) >= 0:
            raise ValueError("`net: 0` needs short positions. Set a `min_weight` below 0.")
        return self

    def bounds(self, short_by_default: bool) -> Bounds:
        highest = min(self.gross, self.gross if self.max_weight is None else self.max_weight)
        if (lowest := self.min_weight) is None:
            lowest = -(highest or self.gross) if short_by_default else 0.0
        return Bounds(max(lowest, -self.gross), highest, self.gross, self.net)


def conflict(bounds: Bounds, assets: int) -> str | None:
    """Why no portfolio of so many assets, other than cash, is within the bounds."""
    lowest, highest, gross, net = bounds
    some = "1 asset" if assets == 1 else f"{assets} assets"
    least, most = round(assets * lowest, 9), round(assets * highest, 9)
    if lowest == highest == 0:
        return "`max_weight: 0` allows no long position, and `min_weight` no short one."
    if least > gross:
        return f"{some} at `min_weight: {lowest:g}` come to {least:g}, over `gross: {gross:g}`."
    if net is None:
        return None
    if most < net:
        return f"{some} at `max_weight: {highest:g}` come to {most:g}, short of `net: {net:g}`."
    if net <= 0 <= lowest:
        return f"`net: {net:g}` needs short positions. Set a `min_weight` below 0."
    if least > net:
        return f"{some} at `min_weight: {lowest:g}` come to {least:g}, over `net: {net:g}`."
    if net == 0 and (assets == 1 or highest == 0):
        return "`net: 0` needs one asset that is long and another that is short."
    return None
