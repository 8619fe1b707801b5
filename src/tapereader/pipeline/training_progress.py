"""The progress bar of a `train` stage."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

from rich.progress import Progress


@contextmanager
def training_progress(run: str, seeds: int) -> Iterator[Callable[[float], None]]:
    """Yields what to call with each finished share of the work. Import TensorFlow inside it."""
    # TensorFlow imports Keras if it can. Nothing here uses it, and it costs a second a run.
    sys.modules.setdefault("keras", None)  # type: ignore[arg-type]
    with Progress() as progress:
        bar = progress.add_task(f"{run}, {seeds} seeds", total=1)
        yield partial(progress.advance, bar)
        progress.update(bar, completed=1)
