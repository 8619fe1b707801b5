"""From a source's quotes to a panel with its outside inputs, in a study and out of one."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd

from tapereader.errors import about
from tapereader.features.context import closes_on, set_aside
from tapereader.features.files import as_columns, columns_of, with_files
from tapereader.params.markets import FeatureParams
from tapereader.params.sources import SourceParams
from tapereader.prices.findings import Findings, moment
from tapereader.prices.panel import Panel

_KIND = "input"
_NAMED = 5

type Check = Callable[[pd.DataFrame, SourceParams], tuple[pd.DataFrame, Findings]]


def make_panel(
    quotes: pd.DataFrame, source: SourceParams, features: FeatureParams, check: Check
) -> tuple[pd.DataFrame, Panel, Findings]:
    """The traded symbols' bars, as `check` gives them, their panel, and what was found."""
    traded, source, seen = set_aside(quotes, source)
    bars, findings = check(traded, source)
    panel = Panel.from_bars(bars)
    columns: dict[str, np.ndarray] = {}
    for name, entry in features.context.items():
        if entry in seen:
            with about(f"features.context: {name}"):
                closes = closes_on(panel, seen[entry], source.timezone)
                columns |= as_columns(name, {name: closes}, panel)
    panel = with_files(replace(panel, columns=panel.columns | columns), features, source)
    for column in columns_of(panel, features.outside):
        _note_gaps(column, panel, findings)
    return bars, panel, findings


def about_inputs(findings: Findings) -> Findings:
    return Findings(finding for finding in findings if finding.kind == _KIND)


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
