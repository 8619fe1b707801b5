"""What validation found, by file, symbol and row, kept to a length that a person will read."""

from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass
from typing import Any, Literal

import pandas as pd

from tapereader.errors import TapereaderError

Severity = Literal["fatal", "warning", "repaired"]
PER_SYMBOL: dict[Severity, int] = {"fatal": 20, "warning": 5, "repaired": 3}
PER_KIND: dict[Severity, int] = {"fatal": 100, "warning": 40, "repaired": 20}


@dataclass(frozen=True)
class Finding:
    severity: Severity
    kind: str
    file: str | None
    symbol: str | None
    row: int | None
    timestamp: str | None
    message: str

    def __str__(self) -> str:
        row = f"row {self.row}" if self.row is not None else None
        place = ", ".join(filter(None, (self.file, self.symbol, row, self.timestamp)))
        line = ": ".join(filter(None, (self.severity, place, self.message)))
        return "".join(letter if letter.isprintable() else "?" for letter in line)


class Findings(list[Finding]):
    def note(self, severity: Severity, kind: str, message: str, symbol: str | None = None) -> None:
        """Record something that concerns no one row."""
        self.append(Finding(severity, kind, None, symbol, None, None, message))

    def flag(
        self, severity: Severity, kind: str, rows: pd.DataFrame, message: str | Callable[[Any], str]
    ) -> None:
        """Record the first few of `rows` for each symbol, and count the rest."""
        if rows.empty:
            return
        by_symbol = rows.groupby("symbol", observed=True, dropna=False)
        shown = by_symbol.head(PER_SYMBOL[severity]).head(PER_KIND[severity])
        for row in shown.itertuples():
            text = message if isinstance(message, str) else message(row)
            symbol = row.symbol if isinstance(row.symbol, str) else None
            when = None if pd.isna(row.timestamp) else moment(row.timestamp)
            self.append(Finding(severity, kind, row.file, symbol, int(row.row), when, text))
        if more := len(rows) - len(shown):
            self.note(severity, kind, f"and {more:,} more of this kind ({kind.replace('_', ' ')}).")

    @property
    def fatal(self) -> list[Finding]:
        return [finding for finding in self if finding.severity == "fatal"]

    @property
    def first_of_each_kind(self) -> list[Finding]:
        return list({finding.kind: finding for finding in reversed(self)}.values())[::-1]

    def raise_if_fatal(self) -> None:
        if self.fatal:
            raise PricesRefused(self)

    def to_json(self) -> list[dict[str, Any]]:
        return [asdict(finding) for finding in self]


class PricesRefused(TapereaderError):
    """Prices that would falsify a result. `findings` has the harmless ones too."""

    def __init__(self, findings: Findings) -> None:
        super().__init__(f"The prices were refused.\n{listing(findings.fatal)}")
        self.findings = findings


def listing(findings: Iterable[Finding]) -> str:
    return "\n".join(f"  {finding}" for finding in findings)


def moment(timestamp: pd.Timestamp) -> str:
    return timestamp.isoformat().removesuffix("T00:00:00")
