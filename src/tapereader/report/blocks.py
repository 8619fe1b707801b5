"""What a section of the report is made of. All text is plain: each output escapes it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

Figure = dict[str, Any]
"""Plotly's `data` and `layout`. NumPy arrays in it are written to the page once each."""


class Cell(NamedTuple):
    text: str
    aside: str = ""
    """Small print, such as an interval."""
    colour: str = ""
    """Of a swatch before the text."""
    outcome: str = ""
    """Shows the text as a verdict of this kind."""


Row = Sequence[Cell | str]


@dataclass(frozen=True)
class Table:
    header: Sequence[str]
    rows: Sequence[Row]
    text_columns: int = 1
    """How many columns, from the left, hold words and not numbers."""

    @property
    def cells(self) -> list[list[Cell]]:
        return [[Cell(one) if isinstance(one, str) else one for one in row] for row in self.rows]


class Statement(NamedTuple):
    label: Cell
    text: str
    aside: str = ""


@dataclass(frozen=True)
class Section:
    title: str
    lead: str = ""
    """How to read it."""
    statements: Sequence[Statement] = ()
    views: dict[str, Figure] = field(default_factory=dict)
    """One chart, which the reader switches between these by name."""
    table: Table | None = None
    listing: str = ""
    """Text shown as typed, folded away until asked for."""
    half: bool = False
    """Whether it may share a row with another on a wide screen."""
