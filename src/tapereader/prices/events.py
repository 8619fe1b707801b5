"""The splits and payouts that a file's prices still need adjusting for.

A file may speak of one event in several columns, and its prices may or may not allow for it
already. Each account is checked against the fall that the prices show (see `falls`), which leaves
one fall to allow for at each bar.
"""

from typing import NamedTuple

import numpy as np

from tapereader.prices import factors, splits
from tapereader.prices.dividends import Payouts, listed_dividends
from tapereader.prices.evidence import Evidence
from tapereader.prices.falls import AGREEMENT, DECISIVE, Falls
from tapereader.prices.findings import Findings


class Events(NamedTuple):
    """At each bar, as the falls that they cause."""

    splits: np.ndarray
    payouts: np.ndarray
    stated_payouts: np.ndarray
    """By the adjusted close or the factor, or else by the column of dividends, unchecked."""
    vendor: factors.Stated

    @property
    def falls(self) -> np.ndarray:
        return self.splits + self.payouts


def find_events(evidence: Evidence, said_adjusted: bool, findings: Findings) -> Events:
    """The bars say which are `accepted`, and the fall that the user has `declared` at each."""
    evidence, vendor = factors.stated_by_file(evidence, said_adjusted, findings)
    bars = evidence.bars
    claims = splits.listed_splits(bars)
    applied, missed = _sort_splits(evidence, claims, vendor)
    message = "earlier prices were adjusted for the split that the file records here."
    findings.flag("repaired", "adjusted", bars[missed != 0], message)

    shown = applied + missed
    falls = Falls(evidence, shown)
    listed, allowed = listed_dividends(falls, np.exp(shown)), vendor.steps - applied
    paid = Payouts(
        falls,
        listed=listed,
        allowed=allowed,
        splits=claims,
        as_traded=vendor.lacks_dividends,
        settled=vendor.settled,
        findings=findings,
    ).paid()

    if (declared := bars["declared"].to_numpy()).any():
        declared = splits.borne_out(Falls(evidence, shown + paid), declared, findings)
        message = "earlier prices were adjusted for the declared split."
        findings.flag("repaired", "adjusted", bars[declared != 0], message)
    shares = shown + declared
    if claims.any() and evidence.hindsight:
        # These stop the run. They are applied only so that later checks do not report them again.
        shares += splits.misdated(Falls(evidence, shares + paid), claims, vendor.settled, findings)
    return Events(shares, paid, np.where(allowed == 0, listed, allowed), vendor)


def _sort_splits(
    evidence: Evidence, claims: np.ndarray, vendor: factors.Stated
) -> tuple[np.ndarray, np.ndarray]:
    """The listed splits that the vendor's factor allows for, and those still to be applied."""
    if not claims.any():
        return claims, claims
    falls = Falls(evidence)
    shown = splits.is_nearer(falls.at_open, claims)
    beyond_dividend = vendor.steps - np.nan_to_num(listed_dividends(falls))
    in_factor = splits.is_nearer(vendor.steps, claims) & (np.abs(beyond_dividend) > AGREEMENT)
    applied = in_factor & (shown | (np.abs(claims) < splits.CLEAR_SPLIT))
    # Prices that are said to be adjusted must show a split beyond doubt before it is applied.
    beyond_doubt = (Falls(evidence, vendor.steps).odds(claims) > DECISIVE) & ~vendor.settled
    missed = ~applied & np.where(vendor.lacks_splits, shown, beyond_doubt)
    return np.where(applied, claims, 0), np.where(missed, claims, 0)
