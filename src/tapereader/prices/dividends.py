"""Dividends: what a file lists, what its adjusted close allows for, and what the prices show."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from tapereader.prices import remedies
from tapereader.prices.falls import AGREEMENT, CENT, DECISIVE, MATERIAL, Falls, around, listed
from tapereader.prices.findings import Findings, Severity

LEAST_STEP = 1e-5
"""An adjusted close that never steps by this much on an ex-date is a copy of the close."""
NOISE_MULTIPLE = 8
"""A rounded adjusted close wobbles from bar to bar by up to this many times its mean step down."""
UNIT_RATIO = 100
"""Yahoo mixes pounds with pence, and rand with cents."""
TINY = 0.001
"""A dividend below this share of the price may be written in the larger unit."""
ONE_DIVIDENDS_SAY = 2
"""The most log odds that one such dividend gives, so that no crash on an ex-date is erased."""
LIKELY = np.log(100)
"""The log odds at which they are taken to be in the larger unit."""
SAME_EVENT_BARS = 5
"""An adjusted close may allow for a dividend this far from the date that the file lists."""
REPEAT_DAYS, REPEAT_MISS, LEAST_REPEAT = np.timedelta64(14, "D"), 0.1, 0.01
"""A dividend this soon after another, this near to it in size and at least so large repeats it."""
NOTABLE, LARGE = 0.03, 0.1
"""From here up, payouts must show in the prices: together, and each on its own."""
UNSEEN_SHARE, BEYOND_CHANCE = 1 / 4, 5
"""A payout is unseen if prices fall by less than this share of it, and by so many moves less."""
ELSEWHERE_BARS, ELSEWHERE_SHARE, ELSEWHERE_MOVES = 20, 0.4, 3
"""A fall this near, by this share of an unseen payout and by so many usual moves, may be it."""


def listed_dividends(falls: Falls, shares: np.ndarray | float = 1) -> np.ndarray:
    """The fall that each dividend claims, or NaN if none could. It is paid on `shares`."""
    if not {"dividend", "capital_gain"} & set(falls.bars):
        return np.zeros(len(falls.bars))
    dividend, gain = listed(falls.bars, "dividend"), listed(falls.bars, "capital_gain")
    # Yahoo's dividend includes a fund's capital gain, unless it is too small to.
    cash = np.where(dividend < gain, dividend + gain, dividend)
    share = np.nan_to_num(cash * shares / falls.before)
    return -np.log1p(-np.where((share >= 0) & (share < 1), share, np.nan))


@dataclass
class Payouts:
    """A file's two accounts of its payouts, each as the fall that it claims at each bar."""

    falls: Falls
    """What the prices show, splits aside."""
    listed: np.ndarray
    """By the column of dividends."""
    allowed: np.ndarray
    """By the adjusted close or the factor."""
    splits: np.ndarray
    as_traded: np.ndarray
    """Where the prices are presumed not to allow for dividends, if no adjusted close says so."""
    settled: np.ndarray
    """Where the user or the exchange has said what happened, so that nothing is in doubt."""
    findings: Findings

    def paid(self) -> np.ndarray:
        """The payout to adjust for at each bar."""
        paid = self.allowed
        if self.listed.any():
            paid = self._in_one_unit(self._without_repeats(self._reconciled()))
        return self._seen(paid)

    @cached_property
    def _rounding(self) -> np.ndarray:
        """How far a step of the adjusted close may be out."""
        bars, evidence = self.falls.bars, self.falls.evidence
        # Rounding goes both ways, and a payout only one, so the steps down measure it.
        wobble = NOISE_MULTIPLE * evidence.nearby_mean(np.clip(-self.allowed, 0, NOTABLE))
        adjusted = listed(bars, "adj_close")
        in_cents = ~evidence.anywhere(adjusted != adjusted.round(2)) & (adjusted > 0)
        return AGREEMENT + np.maximum(wobble, np.where(in_cents, 2 * CENT / adjusted, 0))

    def _reconciled(self) -> np.ndarray:
        """Where the two accounts differ, the listed dividend counts unless the prices are against.

        An adjusted close is worked out from dividends, so it is the more likely to be wrong.
        """
        falls, allowed = self.falls, self.allowed
        close_enough = (np.abs(self.listed - allowed) < AGREEMENT) & (allowed > LEAST_STEP)
        if (close_enough | (self.listed == 0)).all():
            return allowed
        dividend = np.nan_to_num(self.listed)
        is_working = falls.evidence.anywhere(
            (allowed > self._rounding) | ((dividend > 0) & (allowed > LEAST_STEP))
        )
        presumed = self.as_traded | is_working
        differs = (dividend > 0) & ~(is_working & self._agree())
        omitted = differs & (np.abs(allowed) < self._rounding + dividend / UNIT_RATIO)
        odds = np.where(
            omitted,
            falls.weigh(falls.odds_that_it_shows(dividend), omitted),
            falls.weigh(falls.odds(dividend, allowed), differs & ~omitted),
        )
        needed = np.where(omitted, np.where(presumed, -DECISIVE, DECISIVE), 0)
        counts = differs & np.where(self.settled, self.as_traded, odds > needed)
        self._check_possible(self.as_traded & ~is_working)

        overruled = differs & ~counts & ~self.settled
        unsure = overruled & (odds > -DECISIVE) & (np.abs(dividend - allowed) > MATERIAL)
        unsure &= is_working | self._has_two_closes()
        self._flag("repaired", "adjusted", counts & self.as_traded, dividend, _applied)
        self._flag("repaired", "dividend", counts & ~self.as_traded, dividend, _corrected)
        self._flag("repaired", "dividend", overruled & presumed & ~unsure, dividend, _left_out)
        self._flag("fatal", "dividend", unsure, dividend, _undecided)
        return np.where(counts, dividend, allowed)

    def _agree(self) -> np.ndarray:
        """Whether the adjusted close allows for a dividend in any of the ways that vendors do."""
        falls = self.falls
        share = -np.expm1(-self.listed)
        reinvested = np.log1p(share * np.exp(falls.at_close))
        per_old_share = -np.log1p(-share * np.exp(-self.splits))
        readings = (self.listed, reinvested, per_old_share)
        agree = np.any([np.abs(each - self.allowed) < self._rounding for each in readings], axis=0)
        unlisted = np.where(self.listed == 0, self.allowed, 0)
        elsewhere = falls.evidence.nearby_sum(unlisted, SAME_EVENT_BARS) > self.listed / 2
        return agree | elsewhere | falls.coarse

    def _has_two_closes(self) -> np.ndarray:
        """Yahoo's whole bars. Elsewhere, two equal closes are one adjusted column read twice."""
        bars = self.falls.bars
        if not {"adj_close", "past_split"} <= set(bars):
            return np.zeros(len(bars), bool)
        return (bars["adj_close"].notna() & (bars["high"] > bars["low"])).to_numpy()

    def _check_possible(self, needed: np.ndarray) -> None:
        self.findings.flag(
            "fatal",
            "dividend",
            self.falls.bars[np.isnan(self.listed) & needed & ~self.settled],
            lambda row: (
                "the dividend is negative, or more than the share was worth. Mend the row, or "
                f"take the price's move as it is, with no dividend: {remedies.accept(row)}."
            ),
        )

    def _without_repeats(self, paid: np.ndarray) -> np.ndarray:
        """Of a dividend that is listed twice within days, drop the one that prices do not show."""
        if not self.falls.evidence.hindsight:  # Only later bars tell a repeat from a weekly payer.
            return paid
        bars = self.falls.bars
        at = np.flatnonzero((self.listed > LEAST_REPEAT) & (paid > LEAST_REPEAT))
        symbol, when = bars["symbol"].array.codes[at], bars["timestamp"].to_numpy()[at]
        soon = (np.diff(symbol) == 0) & (np.diff(when) <= REPEAT_DAYS)
        # Three in a row are a fund that pays every week.
        pairs = soon & ~np.append(False, soon[:-1]) & ~np.append(soon[1:], False)
        pairs &= np.abs(np.diff(np.log(paid[at]))) < REPEAT_MISS
        if not pairs.any():
            return paid
        first, second = at[:-1][pairs], at[1:][pairs]
        odds = self.falls.odds_that_it_shows(paid)
        repeat = np.zeros(len(bars), bool)
        repeat[np.where(odds[first] < odds[second], first, second)] = True
        repeat &= (odds < 0) & ~self.settled
        self._flag("repaired", "dividend", repeat, paid, _repeated)
        return np.where(repeat, 0, paid)

    def _in_one_unit(self, paid: np.ndarray) -> np.ndarray:
        """Enlarge tiny dividends, if the prices keep falling by a hundred times as much."""
        tiny = (self.listed > 0) & (self.listed < TINY) & (paid < TINY)
        if not (tiny & ~self.settled).any():
            return paid
        larger = -np.log1p(UNIT_RATIO * np.expm1(-np.where(tiny, self.listed, 0)))
        odds = self.falls.odds_that_it_shows(larger).clip(None, ONE_DIVIDENDS_SAY)
        is_likely = self.falls.evidence.of_symbol(np.where(tiny, odds, 0)) > LIKELY
        enlarged = tiny & is_likely & ~self.settled
        self._flag("repaired", "dividend", enlarged, larger, _enlarged)
        return np.where(enlarged, larger, paid)

    def _seen(self, paid: np.ndarray) -> np.ndarray:
        """Leave out a payout that would make a large gain out of a price that never fell."""
        notable = np.abs(paid) > NOTABLE
        if not (notable & ~self.settled).any():
            return paid
        falls, size, way = self.falls, np.abs(paid), np.sign(paid)
        notable &= (size > self._rounding) & falls.telling
        deepest = np.maximum(way * falls.at_open, way * falls.at_close)
        alone = (size > LARGE) & (size - deepest > BEYOND_CHANCE * falls.usual)
        together = falls.weigh(falls.odds_that_it_shows(paid), notable) < -DECISIVE
        unseen = notable & (deepest < UNSEEN_SHARE * size) & (alone | together) & ~self.settled

        kept, misdated = np.where(unseen, 0, paid), np.zeros(len(paid), bool)
        for at in np.flatnonzero(unseen).tolist():
            near = around(falls.bars, at, ELSEWHERE_BARS)
            unexplained = np.nan_to_num(way[at] * (falls.at_close[near] - kept[near]))
            least = max(ELSEWHERE_SHARE * size[at], ELSEWHERE_MOVES * falls.usual[at])
            misdated[at] = (unexplained > least).any()
        self._flag("repaired", "dividend", unseen & ~misdated, paid, _unseen)
        self._flag("fatal", "dividend", misdated, paid, _misdated)
        return kept

    def _flag(
        self,
        severity: Severity,
        kind: str,
        where: np.ndarray,
        claims: np.ndarray,
        message: Callable[[Any], str],
    ) -> None:
        rows = self.falls.bars[where].assign(
            claim=claims[where],
            allowed=self.allowed[where],
            move=np.expm1(-self.falls.at_close[where]),
        )
        self.findings.flag(severity, kind, rows, message)


def _share(claim: float) -> str:
    return f"{-100 * np.expm1(-claim):.3g}%" if abs(claim) > LEAST_STEP else "none"


def _accounts(row: Any) -> str:
    return (
        f"the file lists a dividend of {_share(row.claim)} of the price, the adjusted prices allow "
        f"for {_share(row.allowed)}, and the close moves by {row.move:+.1%}"
    )


def _applied(row: Any) -> str:
    return "earlier prices were adjusted for the dividend that the file records here."


def _corrected(row: Any) -> str:
    return f"{_accounts(row)}. Earlier prices were adjusted for the listed dividend."


def _left_out(row: Any) -> str:
    return (
        f"the prices do not show the listed dividend of {_share(row.claim)}, so it is wrong or "
        "they already allow for it. It was not applied."
    )


def _undecided(row: Any) -> str:
    remedy = remedies.split(row.symbol, row.timestamp, np.exp(row.claim - row.allowed))
    return (
        f"{_accounts(row)}, which cannot tell the two apart. If the dividend is right, add "
        f"{remedy}. If the adjusted close is, add {remedies.accept(row)}."
    )


def _repeated(row: Any) -> str:
    return (
        f"a dividend of {_share(row.claim)} is listed twice within days, and the price does not "
        "fall here. This one was left out."
    )


def _enlarged(row: Any) -> str:
    return (
        f"the prices fall by about {UNIT_RATIO} times the listed dividends, which seem to be in "
        f"another unit. This one was taken as {_share(row.claim)} of the price."
    )


def _no_fall(row: Any) -> str:
    return (
        f"the file allows for a dividend or split of {_share(row.claim)} of the price, but the "
        f"close moves by {row.move:+.1%}"
    )


def _unseen(row: Any) -> str:
    return f"{_no_fall(row)}. It was left out; to keep it, add {remedies.accept(row)}."


def _misdated(row: Any) -> str:
    remedy = remedies.split(row.symbol, row.timestamp, np.exp(-row.claim))
    return (
        f"{_no_fall(row)}, and by more on a day nearby, so its date or its size is wrong. Mend the "
        f"file, or undo it with {remedy}. If it is right, add {remedies.accept(row)}."
    )
