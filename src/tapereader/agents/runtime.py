"""TensorFlow as `tf`, and its `Backend` as `TF`. Import them from here.

TensorFlow takes seconds to import, so that happens when either is first used. Reading params and
deciding with a model import an algorithm's file, and never use them.
"""

from typing import Any, cast

from tapereader.agents.backend import Backend


class _OnFirstUse:
    def __init__(self, name: str) -> None:
        self._name = name

    def __getattr__(self, attribute: str) -> Any:
        if attribute.startswith("_") and attribute != "__version__":
            raise AttributeError(attribute)  # Tools that inspect a module's names ask for these.
        from tapereader.agents.loop import tensorflow_setup

        return getattr(getattr(tensorflow_setup, self._name), attribute)


tf: Any = _OnFirstUse("tf")
TF = cast(Backend, _OnFirstUse("TF"))


def devices() -> list[str]:
    """The GPUs that TensorFlow can see, or else one device for each core."""
    from tapereader.agents.loop import tensorflow_setup

    return tensorflow_setup.DEVICES
