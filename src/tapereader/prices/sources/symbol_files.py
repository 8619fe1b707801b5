"""One symbol's files in the store, and their update from a vendor's reply.

Beside the CSV that studies read and users may correct lies the vendor's own version of it. The
difference between the two is the user's corrections. Bars that the vendor takes back or revises
are set aside in a third file.
"""

import datetime as dt
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from tapereader.errors import TapereaderError
from tapereader.prices.sources import history
from tapereader.prices.sources.history import COLUMNS, QUOTED
from tapereader.prices.sources.wording import forgetting
from tapereader.spreadsheet import escape
from tapereader.storage import replacing


@dataclass(frozen=True)
class SymbolFiles:
    symbol: str
    path: Path
    """Of the CSV, at VERSION/VENDOR/INTERVAL/NAME.csv."""

    def update(self, reply: pd.DataFrame, rolling: bool) -> None:
        """`reply` has a time zone if its bars have a time of day. No change, no write."""
        new, zone = history.tidy_reply(reply), reply.index.tz
        if not self.path.is_file():
            for version in self._vendor_versions():
                self._set_aside(history.replaced(version, new), zone)
            self._write(new, new)
            return
        table = _read(self.path, zone)
        stored = table[COLUMNS]
        versions = self._vendor_versions()
        old = min(versions, key=lambda one: _distance(stored, one), default=stored)
        new = history.merged(old, new, rolling)
        bars = history.corrected(stored, old, new)
        if len(versions) == 1 and new.equals(old) and not _distance(stored, bars):
            return
        self._set_aside(history.replaced(old, new), zone)
        if len(versions) > 1:
            self._write_vendor_version(old, self._fetched)
        self._write(bars.join(table.drop(columns=COLUMNS)), new)

    def last_bar(self) -> pd.Timestamp:
        return _read(self.path, None).index.max()

    @property
    def _fetched(self) -> Path:
        return self._beside("as-fetched").with_suffix(".parquet")

    @property
    def _pending(self) -> Path:
        return self._fetched.with_suffix(".pending")

    def _beside(self, kind: str) -> Path:
        root = self.path.parents[2]
        return root / kind / self.path.relative_to(root)

    def _vendor_versions(self) -> list[pd.DataFrame]:
        """None in a store of release 0.1. Two after a kill, of which the CSV came from one."""
        versions = []
        for path in filter(Path.is_file, (self._fetched, self._pending)):
            try:
                versions.append(pd.read_parquet(path)[COLUMNS])
            except ValueError, KeyError:
                raise TapereaderError(
                    f"{path} is damaged. Run {forgetting(path)}, and after the next refresh "
                    "make any corrections again."
                ) from None
        return versions

    def _write(self, bars: pd.DataFrame, fetched: pd.DataFrame) -> None:
        self._write_vendor_version(fetched, self._pending)
        _write_csv(self.path, self.symbol, bars)
        self._pending.replace(self._fetched)

    def _write_vendor_version(self, bars: pd.DataFrame, path: Path) -> None:
        with replacing(path) as draft:
            bars.rename_axis("timestamp").to_parquet(draft)

    def _set_aside(self, bars: pd.DataFrame, zone: dt.tzinfo | None) -> None:
        if bars.empty:
            return
        path = self._beside("replaced")
        if path.is_file():
            bars = pd.concat([_read(path, zone, unique=False), bars])
        bars = bars[~bars.reset_index().duplicated().to_numpy()]
        _write_csv(path, self.symbol, bars.sort_index(kind="stable"))


def _distance(stored: pd.DataFrame, other: pd.DataFrame) -> int:
    changed, deleted = history.differences(stored, other)
    return int(changed.sum(axis=None)) + len(deleted)


def _read(path: Path, zone: dt.tzinfo | None, unique: bool = True) -> pd.DataFrame:
    """Every one of `COLUMNS`, then any of the user's own. A time with no offset is in `zone`."""
    try:
        table = pd.read_csv(path, dtype=str, na_filter=False, index_col=False)
        times = pd.DatetimeIndex(pd.to_datetime(table.pop("timestamp"), format="ISO8601"))
        numbers = table.reindex(columns=COLUMNS).replace("", None).astype(float)
        if zone:
            local = times.tz_localize(zone, ambiguous=False, nonexistent="shift_forward")
            offsets = pd.Series(history.utc_offsets(local))
            numbers["utc_offset"] = numbers["utc_offset"].fillna(offsets)
        times -= pd.to_timedelta(numbers["utc_offset"].fillna(0).to_numpy(), unit="min")
    except (ValueError, KeyError, TypeError) as error:
        cause = str(error).splitlines()[0].partition(". ")[0]
        raise TapereaderError(
            f"{path} cannot be read ({cause}). It needs a `timestamp` written as YYYY-MM-DD, "
            f"and plain numbers. Mend it, or run {forgetting(path)} to download afresh."
        ) from None
    own = table.drop(columns=[*COLUMNS, "symbol"], errors="ignore")
    bars = numbers.join(own).set_axis(times.as_unit("us"))[times.notna()].sort_index(kind="stable")
    return bars[~bars.index.duplicated(keep="last")] if unique else bars


def _write_csv(path: Path, symbol: str, bars: pd.DataFrame) -> None:
    """Times are on the exchange's clock. A column that the vendor does not give is left out."""
    ahead = pd.to_timedelta(bars["utc_offset"].fillna(0).to_numpy(), unit="min")
    table = bars.set_axis((bars.index + ahead).rename("timestamp"))
    table = table.astype({"utc_offset": "Int64"})
    table = table.loc[:, table.columns.isin(QUOTED) | table.notna().any()]
    table.insert(0, "symbol", escape(symbol))
    with replacing(path) as draft:
        table.to_csv(draft, lineterminator="\n")
