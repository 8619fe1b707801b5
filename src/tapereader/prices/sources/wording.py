"""What a user can do about a stored file that holds up a refresh."""

import shlex
from pathlib import Path

from tapereader.prices.sources.download import IncompleteReply, NotFound


def forgetting(path: Path) -> str:
    """A file that is merely deleted comes back from the study's spare copy."""
    return f"`tapereader records forget {shlex.quote(str(path))}`"


def remedy(error: Exception, path: Path) -> str:
    # Only daily bars can all be fetched again.
    if isinstance(error, IncompleteReply) and path.parent.name == "daily":
        return f" If that lasts, run {forgetting(path)} to take the vendor's history as it is."
    if isinstance(error, NotFound):
        return (
            " They will serve once the market's other symbols are a week ahead, or once its "
            "`end` is past."
        )
    return ""
