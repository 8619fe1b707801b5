"""How far a refresh got before a quota or an outage stopped it, so that the next one goes on."""

import time
from pathlib import Path
from typing import Self

from pydantic import BaseModel, Field, ValidationError

from tapereader.storage import write_text

FRESH_SECONDS = 12 * 3600
"""After this long, every symbol is due again."""


class Progress(BaseModel):
    """Of one vendor's bars of one length, over all markets."""

    started: float
    owed: list[str] = []
    """The symbols that were not reached."""
    fetched: dict[str, str] = {}
    """The symbols that were, each with the time of its last bar."""
    overdue: list[str] = Field([], exclude=True)
    """Those that a refresh too old to go on with did not reach."""

    @classmethod
    def load(cls, path: Path) -> Self:
        try:
            progress = cls.model_validate_json(path.read_bytes())
        except FileNotFoundError, ValidationError:
            return cls(started=time.time())
        is_fresh = 0 <= time.time() - progress.started < FRESH_SECONDS
        return progress if is_fresh else cls(started=time.time(), overdue=progress.owed)

    def save(self, path: Path) -> None:
        if self.owed:
            write_text(path, self.model_dump_json())
        else:
            path.unlink(missing_ok=True)

    def in_turn(self, symbols: list[str]) -> list[str]:
        """Those that are owed first, and those already fetched last."""
        first = {*self.owed, *self.overdue}
        return sorted(symbols, key=lambda symbol: (symbol in self.fetched, symbol not in first))

    def forget(self, symbols: set[str]) -> None:
        self.fetched = {name: last for name, last in self.fetched.items() if name not in symbols}

    def latest(self, symbols: list[str]) -> str:
        return max((self.fetched.get(symbol, "") for symbol in symbols), default="")
