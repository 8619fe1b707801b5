"""A user's rule or feature, as a function from the table of prices to a table of numbers."""

import inspect
from annotationlib import Format
from collections.abc import Callable, Mapping
from typing import Any

import pandas as pd

from tapereader.errors import TapereaderError, about
from tapereader.features.price_table import as_table
from tapereader.plugins.loading import load, running
from tapereader.plugins.references import label

type Function = Callable[[pd.DataFrame], pd.DataFrame]


def bind(reference: str, arguments: Mapping[str, Any] = {}) -> Function:
    function = load(reference)
    try:
        inspect.signature(function, annotation_format=Format.STRING).bind(None, **arguments)
    except (TypeError, ValueError) as error:
        given = ", ".join(["prices", *(f"{key}=..." for key in arguments)])
        raise TapereaderError(
            f"{label(reference)} cannot be called with ({given}): {error}."
        ) from None

    def call(prices: pd.DataFrame) -> pd.DataFrame:
        with running(reference):
            answer = function(prices.copy(deep=False), **arguments)  # It may write to its copy.
        with about(label(reference)):
            return as_table(answer, prices)

    return call
