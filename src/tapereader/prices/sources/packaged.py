"""Price files that ship inside other packages."""

from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from tapereader.errors import TapereaderError
from tapereader.params.sources import SourceParams

if TYPE_CHECKING:
    import pandas as pd


def packaged_quotes(
    package: str, names: Sequence[str], settings: SourceParams, extra: Sequence[str]
) -> "pd.DataFrame":
    """Read files from `package` without importing it, which would take seconds."""
    from tapereader.prices.reader import read_quotes

    spec = find_spec(package)
    if spec is None or spec.origin is None:
        raise TapereaderError(f"`source: {package}` needs the {package} package installed.")
    paths = [Path(spec.origin).parent / name for name in names]
    return read_quotes(settings, paths, extra, rename=str.upper).assign(adjusted=True)
