"""The one error that users are meant to see."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import SequenceMatcher, get_close_matches

ALIKE = 0.75
"""The share of their letters that two names must have in common, in order."""
ALIKE_AFTER_A_SLIP = 0.6
"""The same for one wrong, missing or swapped letter, which is much of a short name."""
FEW, TOO_MANY_TO_LIST = 15, 60


class TapereaderError(ValueError):
    """Bad input or a failed step. Commands print its message with no traceback."""


@contextmanager
def about(subject: str) -> Iterator[None]:
    """Name the subject of any error that the block raises."""
    try:
        yield
    except TapereaderError as error:
        if str(error).startswith((f"{subject}: ", f"{subject} failed")):
            raise
        raise TapereaderError(f"{subject}: {error}") from error.__cause__


def suggest(name: object, known: Iterable[str]) -> str:
    """A sentence that offers a known name near to a wrong one, and the choices if they are few."""
    choices = list(dict.fromkeys(known))
    if not choices:
        return "There are none to choose from."
    listing = f"Choose from: {', '.join(choices)}."
    if (near := nearest(name, choices)) is not None:
        return f"Did you mean '{near}'?" + (f" {listing}" if 1 < len(choices) <= FEW else "")
    if len(choices) <= TOO_MANY_TO_LIST:
        return listing
    return f"None of the {len(choices):,} to choose from is like it."


def nearest(name: object, known: Iterable[str]) -> str | None:
    """The known name of which `name` may be a misspelling or a part, if there is one."""
    typed, by_lower_case = str(name).lower(), {choice.lower(): choice for choice in known}
    for choice in get_close_matches(typed, by_lower_case, len(by_lower_case) or 1, cutoff=0):
        likeness = SequenceMatcher(None, choice, typed).ratio()
        ours, theirs = Counter(typed), Counter(choice)
        is_slip = (ours - theirs).total() <= 1 and (theirs - ours).total() <= 1
        is_part = typed in re.split(r"[\W_]+", choice)
        if likeness >= (ALIKE_AFTER_A_SLIP if is_slip else ALIKE) or is_part:
            return by_lower_case[choice]
    return None
