"""A progress bar that works alike in a terminal and in a notebook."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from tqdm import tqdm


@contextmanager
def progress_bar(
    title: str, shown: bool, after_seconds: float = 0
) -> Iterator[Callable[[float], object]]:
    """Yields a function that takes each finished share of the work."""
    layout = "{desc} {percentage:3.0f}% {bar} {elapsed}"
    with tqdm(
        desc=title, total=1, bar_format=layout, delay=after_seconds, leave=False, disable=not shown
    ) as bar:
        yield lambda share: bar.update(min(share, 1 - bar.n))
