"""The one error that users are meant to see."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches


class TapereaderError(ValueError):
    """Bad input or a failed step. Commands print its message with no traceback."""


@contextmanager
def about(subject: str) -> Iterator[None]:
    """Name the subject of any error that the block raises."""
    try:
        yield
    except TapereaderError as error:
        raise TapereaderError(f"{subject}: {error}") from None


def suggest(name: object, known: Iterable[str]) -> str:
    """A sentence that offers the known name nearest to a wrong one."""
    by_lower_case = {choice.lower(): choice for choice in known}
    if not by_lower_case:
        return "There are none to choose from."
    nearest = get_close_matches(str(name).lower(), by_lower_case, n=1, cutoff=0)[0]
    choices = list(by_lower_case.values())
    listing = f" Choose from: {', '.join(choices)}." if 1 < len(choices) <= 15 else ""
    return f"Did you mean '{by_lower_case[nearest]}'?{listing}"
