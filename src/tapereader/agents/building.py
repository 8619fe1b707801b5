"""From settings to the algorithm that they name, and the care that a user's own code needs."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import lru_cache

from tapereader.agents.algorithms.base import Algorithm
from tapereader.agents.networks.base import Spaces
from tapereader.errors import TapereaderError
from tapereader.params.agents import AgentParams, load_algorithm
from tapereader.plugins.blame import own_lines
from tapereader.plugins.loading import is_built_in, running
from tapereader.plugins.references import Reference, label


def algorithm_for(settings: AgentParams, spaces: Spaces) -> Algorithm:
    """Built-in ones are reused, and so compile once. A user's code may have changed since."""
    return (_build if users_plugins(settings) else _build_once)(settings, spaces)


def users_plugins(settings: AgentParams) -> list[str]:
    return [one for one in settings.plugins if not is_built_in(Reference.parse(one))]


def plugins_label(settings: AgentParams) -> str:
    return " with ".join(map(label, users_plugins(settings)))


@contextmanager
def running_plugins(settings: AgentParams) -> Iterator[None]:
    """Use an algorithm inside this, so that an error in a user's code shows their own lines."""
    if not (references := users_plugins(settings)):
        yield
        return
    subject = plugins_label(settings)
    with ExitStack() as stack:
        for reference in references:
            stack.enter_context(running(reference))
        try:
            with own_lines(subject):
                yield
        except TapereaderError:
            raise
        except Exception as error:  # Their code has returned, and what it gave could not be used.
            raise TapereaderError(
                f"{subject} gave something that could not be used. {type(error).__name__}: {error}"
            ) from error


def _build(settings: AgentParams, spaces: Spaces) -> Algorithm:
    kind = load_algorithm(settings.algorithm)
    # Checked again, because the class may have been edited since these settings were made.
    return kind(kind.Settings.parse(settings.model_dump(exclude_unset=True)), spaces)


_build_once = lru_cache(maxsize=4)(_build)
