"""Price files that ship inside other packages."""

from collections.abc import Sequence
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from tapereader.errors import TapereaderError
from tapereader.params.sources import Source, SourceParams

if TYPE_CHECKING:
    import pandas as pd


def packaged(package: str, *names: str) -> Source:
    return Source(quotes=partial(_quotes, package, names), reads=("columns",), packages=(package,))


def _quotes(
    package: str, names: Sequence[str], settings: SourceParams, extra: Sequence[str]
) -> "pd.DataFrame":
    """Read files from `package` without importing it, which would take seconds."""
    from tapereader.prices.reader import read_quotes

    spec = find_spec(package)
    if spec is None or spec.origin is None:
        raise TapereaderError(f"`source: {package}` needs the {package} package installed.")
    paths = [Path(spec.origin).parent / name for name in names]
    return read_quotes(settings, paths, extra, rename=str.upper).assign(adjusted=True)
