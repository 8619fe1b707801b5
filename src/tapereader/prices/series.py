"""Files that hold one symbol's months, days or years are one series."""

import shlex
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import pandas as pd

from tapereader.errors import TapereaderError
from tapereader.prices.names import first_word, series_name, without_interval

CONFLICTING = 0.1
"""Where more than this share of their bars conflict, files hold different assets."""


class Piece(NamedTuple):
    """The quotes of a table that names no symbol, and so took `symbol` from its file."""

    symbol: str
    file: str
    folder: str
    quotes: pd.DataFrame


def series_symbols(pieces: Sequence[Piece]) -> list[str]:
    """Each piece's symbol. Names lose their periods once some series has several pieces."""
    names = [series_name(piece.file, piece.folder) or piece.symbol for piece in pieces]
    groups = _grouped(pieces, names)
    # Futures are named by their expiry, and tickers such as 2020 and MAR read like periods.
    apart = {
        name
        for name, own in groups.items()
        if (_conflict(own) if len(own) > 1 else name not in own[0].symbol.casefold())
    }
    symbols = [piece.symbol for piece in pieces]
    if any(len(own) > 1 for name, own in groups.items() if name not in apart):
        bare = {name: without_interval(name) for name in names}
        if len(set(bare.values())) < len(bare):
            bare = {name: name for name in bare}
        symbols = [
            symbol if name.casefold() in apart else bare[name]
            for symbol, name in zip(symbols, names, strict=True)
        ]
    kept = [piece for piece, symbol in zip(pieces, symbols, strict=True) if symbol == piece.symbol]
    for own in _grouped(kept, [first_word(piece.symbol) for piece in kept]).values():
        _refuse_succession(own)
    return symbols


def _grouped(pieces: Sequence[Piece], names: Sequence[str]) -> dict[str, list[Piece]]:
    groups: dict[str, list[Piece]] = {}
    for piece, name in zip(pieces, names, strict=True):
        groups.setdefault(name.casefold(), []).append(piece)
    return groups


def _conflict(pieces: list[Piece]) -> bool:
    if _follow_each_other(pieces):
        return False
    bars = pd.concat(piece.quotes[["timestamp", "close"]] for piece in pieces).dropna()
    conflicts = bars.drop_duplicates()["timestamp"].duplicated().sum()
    return conflicts > max(len(pieces), CONFLICTING * min(len(piece.quotes) for piece in pieces))


def _follow_each_other(pieces: list[Piece]) -> bool:
    times = [piece.quotes["timestamp"] for piece in pieces]
    spans = sorted((own.min(), own.max()) for own in times)
    return all(end <= start for (_, end), (start, _) in pairwise(spans))


def _refuse_succession(pieces: list[Piece]) -> None:
    """`AAPL_old` and `AAPL_new` would be two assets that never trade together."""
    symbols = sorted({piece.symbol for piece in pieces})
    if len(symbols) > 1 and _follow_each_other(pieces):
        raise TapereaderError(
            f"{pieces[0].file} and {pieces[-1].file} follow each other in time, like parts of one "
            f"series. If they are, give --symbols {shlex.quote(first_word(symbols[0]))}. If they "
            f"are different assets, give --symbols {shlex.quote(','.join(symbols))}."
        )
