"""What the readers of `instruments` and `cash_rate` share."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import pandas as pd

from tapereader.errors import TapereaderError
from tapereader.prices.numbers import as_text, matches

_OPTION = re.compile(r"Give [^\n]*?--(?:encoding|date-format|decimal)\b.*")


def has_percent_sign(cells: pd.Series) -> np.ndarray:
    """`parse_numbers` has already divided these by 100."""
    return matches(as_text(cells), "[%\N{FULLWIDTH PERCENT SIGN}]")


@contextmanager
def without_spelling_options() -> Iterator[None]:
    """`encoding`, `date_format` and `decimal` speak of the prices, so they are no remedy here."""
    try:
        yield
    except TapereaderError as error:
        remedy = "Save it as UTF-8, with commas between cells and any dates as YYYY-MM-DD."
        raise TapereaderError(_OPTION.sub(remedy, str(error))) from None
