"""Splits that a file lists or a user declares, against the falls that the prices show."""

import numpy as np
import pandas as pd

from tapereader.params.sources import SourceParams
from tapereader.prices import remedies
from tapereader.prices.falls import DECISIVE, Falls, around, listed
from tapereader.prices.findings import Findings
from tapereader.prices.moves import on_days
from tapereader.prices.sessions import symbol_starts

CLEAR_SPLIT = np.log(1.2)
"""A smaller split can hide in a day's move, so a declared one is taken on trust."""
MISDATED_BARS = 10
"""Yahoo's prices change scale up to about this far from the split's own date."""
MISDATED_MISS = 1 / 3
"""The share of a split by which a move nearby may miss it, and still be that split."""


def listed_splits(bars: pd.DataFrame) -> np.ndarray:
    """The fall that each split in the file claims."""
    ratio = listed(bars, "split")
    ratio = np.where((ratio > 0) & (ratio != 1), ratio, listed(bars, "past_split"))
    return np.log(np.where((ratio > 0) & ~symbol_starts(bars), ratio, 1))


def is_nearer(seen: np.ndarray, claim: np.ndarray) -> np.ndarray:
    """Whether what is `seen` is nearer to `claim` than to nothing."""
    return np.abs(seen - claim) < np.abs(seen)


def declared_splits(bars: pd.DataFrame, settings: SourceParams, findings: Findings) -> np.ndarray:
    """The fall that each of the user's splits claims."""
    claims, firsts = np.zeros(len(bars)), symbol_starts(bars)
    for split in settings.splits:
        # A split dated on a holiday takes effect at the next bar.
        later = np.flatnonzero(on_days(bars, split, findings, onward=True))
        if len(later) and not firsts[later[0]]:
            claims[later[0]] += np.log(split.ratio)
    return claims


def borne_out(falls: Falls, declared: np.ndarray, findings: Findings) -> np.ndarray:
    """The declared splits, but for those that the prices contradict."""
    shown = is_nearer(falls.at_open, declared) | is_nearer(falls.at_close, declared)
    shown |= np.abs(declared) < CLEAR_SPLIT
    findings.flag(
        "fatal",
        "split_not_seen",
        falls.bars.assign(ratio=np.exp(declared), move=np.expm1(-falls.at_open))[~shown],
        lambda row: (
            f"a split of {row.ratio:g} for 1 is declared, but the price moves by {row.move:+.0%}. "
            "Date it by the first bar at the new price, or take it out of `--split` or `splits` "
            "if the prices already allow for it."
        ),
    )
    return np.where(shown, declared, 0)


def misdated(
    falls: Falls, claims: np.ndarray, settled: np.ndarray, findings: Findings
) -> np.ndarray:
    """Report where adjusted prices still jump by the ratio of a split nearby, up or down."""
    bars = falls.bars
    jumps, split_at = np.zeros(len(bars)), np.zeros(len(bars), int)
    for at in np.flatnonzero(np.abs(claims) > CLEAR_SPLIT).tolist():
        near, claim = around(bars, at, MISDATED_BARS), abs(claims[at])
        seen = falls.at_close[near]
        miss = np.abs(np.abs(seen) - claim)
        fits = (miss < MISDATED_MISS * claim) & (np.abs(seen) - miss > DECISIVE * falls.usual[near])
        jumps[near[fits]], split_at[near[fits]] = np.sign(seen[fits]) * claim, at
    jumps[settled] = 0
    rows = bars.assign(
        ratio=np.exp(jumps),
        move=np.expm1(-falls.at_close),
        listed=np.exp(claims[split_at]),
        dated=bars["timestamp"].to_numpy()[split_at],
    )
    findings.flag(
        "fatal",
        "misdated_split",
        rows[jumps != 0],
        lambda row: (
            f"the price moves by {row.move:+.0%}, which fits the {remedies.terms(row.listed)} "
            f"split that the file lists on {row.dated.date()}: the vendor applied it to the wrong "
            f"bars. To mend that, add {remedies.split(row.symbol, row.timestamp, row.ratio)}. If "
            f"the move is real, add {remedies.accept(row)}."
        ),
    )
    return jumps
