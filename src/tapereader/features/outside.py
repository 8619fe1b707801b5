"""From a source's quotes to a panel with its outside inputs, in a study and out of one."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from tapereader.errors import about
from tapereader.features.context import closes_on, set_aside
from tapereader.features.files import as_columns, columns_of, with_files
from tapereader.params.markets import FeatureParams
from tapereader.params.sources import SourceParams
from tapereader.prices.benchmark import on_bars_of
from tapereader.prices.findings import Findings, moment
from tapereader.prices.panel import Panel
from tapereader.prices.quotes import EXTRA

_KIND = "input"
_NAMED = 5

type Check = Callable[..., tuple[pd.DataFrame, Findings]]
"""From quotes and their source's settings to bars."""


def make_panel(
    quotes: pd.DataFrame, source: SourceParams, features: FeatureParams, check: Check, **needs: Any
) -> tuple[pd.DataFrame, Panel, Findings]:
    """The traded symbols' bars, as `check` gives them, their panel, and what was found.

    `needs` are passed to `check` for the traded symbols, and not for the benchmark's.
    """
    traded, settings, seen = set_aside(quotes, source)
    bars, findings = check(traded, settings, **needs)
    panel = Panel.from_bars(bars)
    if held := [seen[symbol] for symbol in source.benchmark_symbols]:
        with about("benchmark"):
            panel = _with_benchmark(panel, pd.concat(held), source.of_benchmark(), check, findings)
    columns: dict[str, np.ndarray] = {}
    for name, entry in features.context.items():
        if entry in seen:
            with about(f"features.context: {name}"):
                closes = closes_on(panel, seen[entry], source.timezone)
                columns |= as_columns(name, {name: closes}, panel)
    panel = with_files(replace(panel, columns=panel.columns | columns), features, settings)
    for column in columns_of(panel, features.outside):
        _note_gaps(column, panel, findings)
    return bars, panel, findings


def about_inputs(findings: Findings) -> Findings:
    return Findings(finding for finding in findings if finding.kind == _KIND)


def _with_benchmark(
    panel: Panel, quotes: pd.DataFrame, source: SourceParams, check: Check, findings: Findings
) -> Panel:
    """Its prices are checked apart, so that they change nothing in the market's."""
    quotes = quotes.drop(columns=[name for name in quotes if name.startswith(EXTRA)])
    quotes = quotes.assign(symbol=quotes["symbol"].cat.remove_unused_categories())
    source = source.model_copy(update={"symbols": tuple(quotes["symbol"].cat.categories)})
    bars, found = check(quotes.reset_index(drop=True), source)
    findings += [finding for finding in found if finding not in findings]
    own = on_bars_of(panel, Panel.from_bars(bars))
    for asset in np.flatnonzero(~own.listed[-1] & own.quoted.any(axis=0)):
        last = moment(own.timestamps[own.quoted[:, asset]][-1])
        message = f"its prices end at {last}, so the benchmark holds cash in its place from then."
        findings.note("warning", _KIND, message, own.symbols[asset])
    return replace(panel, benchmark=own)


def _note_gaps(column: str, panel: Panel, findings: Findings) -> None:
    known = ~np.isnan(panel.columns[column])
    if len(bars := np.flatnonzero(known.any(axis=1))) and not known[-1].any():
        message = (
            f"the input '{column}' is out of date, so it is unknown after "
            f"{moment(panel.timestamps[bars[-1]])}. Bring it up to date."
        )
        findings.note("warning", _KIND, message)
    if len(lacking := np.array(panel.symbols)[~known.any(axis=0)]):
        names = ", ".join(lacking[:_NAMED]) + " and others" * (len(lacking) > _NAMED)
        findings.note("warning", _KIND, f"the input '{column}' has no value for {names}.")
