"""Whether a table's headings are assets. A field or a date must never pass for one."""

import re
import shlex
from collections.abc import Sequence

import numpy as np
import pandas as pd

from tapereader.errors import TapereaderError
from tapereader.prices.columns import CLOSES, VALUES, Fields, is_label, is_other_field, plain
from tapereader.prices.numbers import as_text, matches
from tapereader.prices.tables import Table

_TICKER = re.compile(r"[A-Z\d.^=/_-]+( [A-Z]{2})?( Equity| Index| Comdty| Curncy)?")
_SHORT_WORD = re.compile(r"[a-z\d.-]{1,5}")
_TICKERS_LIKE_PRICES = ("nav", "max", "min", "high", "low", "open", "bid", "ask", "prc", "ret")
_TICKERS_LIKE_TIMES = ("TIME", "DAY", "DT", "DATA", "UTC", "ID", "NO", "YEAR")
_TIMES = ("timestamp", "time", "utc_offset")
LONGEST_TICKER = 5
MOSTLY = 0.8
"""The share of unknown headings that must read like tickers."""
MANY_TICKERS = 3
"""With this many other headings for each one like NAV, their case no longer matters."""

MOST_FIELDS, FEWEST_ROWS, SAMPLE_ROWS = 16, 10, 1000
NEARLY_ALWAYS, NOW_AND_THEN = 0.98, 0.03
TOUCHING, NARROW_SPREAD, WIDE_SPREAD = 1.005, 1.002, 1.02
MOVING_AS_ONE, SMALLEST_VOLUME = 0.9, 1000
VOLUME_STEP = 0.15
"""A volume's usual change from one bar to the next is over this, and no price's is."""


def asset_columns(table: Table, fields: Fields, symbols: Sequence[str]) -> list[int]:
    """The columns of closes, if each is headed by its asset. LOW, NAV and DAY are tickers too."""
    header = table.header
    field_at = {at: field for field, positions in fields.items() for at in positions}
    for at in (*fields.get("symbol", ()), *fields.get("series", ())):
        if not _holds_symbols(table, at):
            del field_at[at]
    columns = [at for at in range(len(header)) if _may_be_asset(table, at, field_at.get(at))]
    known = [at for at in columns if at in field_at or is_other_field(header[at])]
    if not known or (len(columns) == 1 and known[0] not in field_at):
        return columns
    doubtful = [at for at in known if _may_be_ticker(table, at, field_at.get(at))]
    if any(field_at.get(at) in CLOSES for at in known if at not in doubtful):
        return []
    if any(header[at] in symbols for at in columns):
        return columns
    others = [header[at] for at in columns if at not in known and _holds(table, at, r"\d")]
    if doubtful != known or len(others) < len(known):
        return []

    like_prices = all(plain(header[at]) in _TICKERS_LIKE_PRICES for at in known)
    if _mostly(_TICKER, others) and all(header[at].isupper() for at in known):
        is_quote = {"bid_close", "ask_close"} <= fields.keys()
        needed = MANY_TICKERS * len(known) if is_quote else 1 if like_prices else 2
        return columns if len(others) >= needed else []
    if _mostly(_SHORT_WORD, others) and all(header[at].islower() for at in known):
        if len(others) >= MANY_TICKERS * len(known):
            return columns
        if "nav" in header:
            names = [header[at] for at in columns]
            raise TapereaderError(
                f"{table.name}: 'nav' may be the close, or an asset. {remedies('nav', names)}"
            )
    return []


def refuse_unnamed_fields(name: str, closes: dict[str, np.ndarray]) -> None:
    """Under unknown headings, only the numbers show that columns are one asset's fields."""
    if not 2 <= len(closes) <= MOST_FIELDS:
        return
    table = pd.DataFrame({heading: own[:SAMPLE_ROWS] for heading, own in closes.items()})
    table = table.where(np.isfinite(table) & (table > 0)).dropna(axis=1, how="all").dropna()
    if len(table) < FEWEST_ROWS or table.shape[1] < 2:
        return
    likeness = _like_high_and_low(table) or _like_volume(table)
    if not _mostly(_TICKER, list(table)):
        likeness = likeness or _like_bid_and_ask(table, WIDE_SPREAD)
    elif table.shape[1] == 2:  # Two funds of one index also move as one, but further apart.
        likeness = likeness or _like_bid_and_ask(table, NARROW_SPREAD)
    if likeness:
        raise TapereaderError(
            f"{name}: {likeness}, but the headings are not known. {remedies(None, list(table))}"
        )


def remedies(close: str | None, assets: Sequence[str]) -> str:
    """The two ways to say what columns hold, ready to paste where `close` is plain to see."""
    mend = (
        f"Name the close, as in --column {shlex.quote(f'close={close}')} or "
        f'`columns: {{close: "{close}"}}`.'
        if close
        else "Name the close, with --column close=HEADING or `columns: {close: HEADING}`."
    )
    if not assets:
        return mend
    listed = shlex.quote(",".join(assets))
    return f"{mend} If columns are assets, name those, as in --symbols {listed} or `symbols`."


def unknown_numbers(table: Table, fields: Fields) -> list[str]:
    """The headings that are not known, and stand over numbers."""
    known = {at for positions in fields.values() for at in positions}
    return [
        heading
        for at, heading in enumerate(table.header)
        if at not in known and not is_other_field(heading) and _may_be_asset(table, at, None)
        if _holds(table, at, r"^\W*\d")
    ]


def _may_be_asset(table: Table, at: int, field: str | None) -> bool:
    heading = table.header[at]
    if at and heading in _TICKERS_LIKE_TIMES:
        return _holds_prices(table, at)
    is_unnamed = not heading or heading.startswith("Unnamed: ") or heading == "index"
    return not (is_unnamed or field in _TIMES or is_label(heading) or at in table.dated)


def _may_be_ticker(table: Table, at: int, field: str | None) -> bool:
    word = plain(table.header[at])
    if field in VALUES:
        return word in _TICKERS_LIKE_PRICES
    return len(word) <= LONGEST_TICKER and _holds_prices(table, at)


def _holds_symbols(table: Table, at: int) -> bool:
    """Over prices, STOCK is an asset. Whole numbers may be prices or codes."""
    if table.header[at] in ("STOCK", "ASSET"):
        return _holds(table, at, r"\pL{2}|^\s*0\d") and not _holds_prices(table, at)
    return not _holds_prices(table, at)


def _holds_prices(table: Table, at: int) -> bool:
    return _holds(table, at, r"^\s*\d+[.,]\d+\s*$")


def _holds(table: Table, at: int, pattern: str) -> bool:
    column = table.cells[at]
    parts = (column.head(SAMPLE_ROWS), column.tail(SAMPLE_ROWS))
    return any(matches(as_text(part), pattern).any() for part in parts)


def _mostly(pattern: re.Pattern[str], headings: list[str]) -> bool:
    return sum(bool(pattern.fullmatch(heading)) for heading in headings) >= MOSTLY * len(headings)


def _share_within(table: pd.DataFrame, factor: float) -> np.ndarray:
    """For each two columns, how often the first is at most `factor` times the second."""
    values = table.to_numpy().T
    return (values[:, None] <= factor * values).mean(axis=2)


def _like_high_and_low(table: pd.DataFrame) -> str | None:
    at_least = _share_within(table, 1).T > NEARLY_ALWAYS
    touches = _share_within(table, TOUCHING) > NOW_AND_THEN
    for high, low in np.argwhere(at_least & ~at_least.T):
        between = at_least[high] & at_least[:, low] & touches[high] & touches[:, low]
        between &= ~at_least[:, high] & ~at_least[low]
        if between.sum() >= 2:
            names = table.columns
            return f"'{names[high]}' and '{names[low]}' look like one asset's high and low"
    return None


def _like_bid_and_ask(table: pd.DataFrame, spread: float) -> str | None:
    at_most = _share_within(table, 1) > NEARLY_ALWAYS
    near = _share_within(table, spread).T > NEARLY_ALWAYS
    together = np.log(table).diff().corr().to_numpy() > MOVING_AS_ONE
    for bid, ask in np.argwhere(at_most & ~at_most.T & near & together):
        return f"'{table.columns[bid]}' and '{table.columns[ask]}' look like one asset's quotes"
    return None


def _like_volume(table: pd.DataFrame) -> str | None:
    is_volume = (np.log(table).diff().abs().median() > VOLUME_STEP) & (table % 1 == 0).all()
    is_volume &= table.median() >= SMALLEST_VOLUME
    if is_volume.any() and not is_volume.all():
        return f"'{is_volume.idxmax()}' looks like a volume"
    return None
